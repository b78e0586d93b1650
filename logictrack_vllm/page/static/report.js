// The report: a list of saved traces to filter. A trace is drawn only once it is opened.

import { button, byId, html, replace } from "./dom.js";
import { badge } from "./lines.js";
import { TraceView } from "./view.js";
import {
  counted,
  dotted,
  headline,
  isRule,
  nameOf,
  originOf,
  questionOf,
  standingOf,
  statusOf,
} from "./words.js";

const PAGE = 100;
const MAX_FACTS = 3;

const { source, entries, unreadable } = JSON.parse(byId("saved").textContent);
const repeats = Map.groupBy(entries.flatMap(factsOf), (fact) => fact);
let chosen = entries;
let matching = entries;

function factsOf({ logictrack: trace }) {
  const facts = trace.premises.filter((each) => !isRule(each));
  return [...new Set(facts.map((each) => each.source ?? each.text))];
}

/** Many rows ask the same question, so each shows the facts that fewest others have. */
function ownFacts(entry) {
  const facts = factsOf(entry).filter((fact) => !titleOf(entry).includes(fact));
  const rarity = (one, other) => repeats.get(one).length - repeats.get(other).length;
  const rarest = facts.toSorted(rarity).slice(0, MAX_FACTS);
  return facts.filter((fact) => rarest.includes(fact)).join(" ");
}

function titleOf({ message, logictrack: trace }) {
  return String(message ?? questionOf(trace) ?? trace.reason ?? "No question");
}

function summaryOf(entry) {
  const { line, id, logictrack: trace } = entry;
  return html(
    "summary",
    {},
    html("span", { class: "title" }, titleOf(entry)),
    html("span", { class: "outcome" }, headline(trace)),
    badge(standingOf(trace)),
    html("span", { class: "facts" }, ownFacts(entry)),
    html(
      "span",
      { class: "remark" },
      dotted(line && `Line ${line}`, `${id ?? ""}`, originOf(entry)),
    ),
  );
}

function viewOf(entry) {
  const view = new TraceView();
  view.unfolded = !entry.logictrack.rules;
  view.finish(entry);
  return view.element;
}

function entryRow(entry) {
  const details = html("details", {}, summaryOf(entry));
  details.addEventListener("toggle", () => details.append(viewOf(entry)), { once: true });
  details.open = entries.length === 1;
  return html("li", {}, details);
}

function plainly(text) {
  return text.toLowerCase().replace(/\s+/g, " ").trim();
}

/** Taken from the row and its view themselves, so that nothing shown can be missed. */
function wordsOf(entry) {
  return (entry.words ??= plainly(`${summaryOf(entry).textContent} ${viewOf(entry).textContent}`));
}

/** Thousands take seconds, which the first search would otherwise spend with the page frozen. */
async function readAhead() {
  for (const [index, entry] of entries.entries()) {
    if (index % 20 === 0) await new Promise((resolve) => setTimeout(resolve));
    wordsOf(entry);
  }
}

function applyFilters() {
  const query = plainly(byId("search").value);
  matching = chosen.filter((entry) => !query || wordsOf(entry).includes(query));
  replace(byId("entries"));
  showMore();
}

/** Returns the first row that it adds. */
function showMore() {
  const list = byId("entries");
  const rows = matching.slice(list.children.length, list.children.length + PAGE).map(entryRow);
  list.append(...rows);
  byId("more").hidden = list.children.length === matching.length;
  byId("count").textContent = matching.length
    ? `Showing ${list.children.length.toLocaleString("en")} of ${counted(matching.length, "trace")}`
    : "No trace matches.";
  return rows[0];
}

function statusButton([name, group]) {
  const choose = ({ target }) => {
    chosen = group;
    for (const each of byId("statuses").children)
      each.setAttribute("aria-pressed", each === target);
    applyFilters();
  };
  const label = `${nameOf(name)} ${group.length.toLocaleString("en")}`;
  return button(label, choose, { "aria-pressed": group === chosen });
}

function statusButtons() {
  const status = (entry) => statusOf(entry.logictrack);
  const groups = [...Map.groupBy(entries, status)].sort(([, a], [, b]) => b.length - a.length);
  const doubtful = entries.filter((entry) => status(entry) !== "verified");
  return [["all", entries], ["not verified", doubtful], ...groups].map(statusButton);
}

function unreadableLines() {
  const items = unreadable.map(({ line, reason }) => html("li", {}, `Line ${line}: ${reason}`));
  return html(
    "details",
    { class: "card failure wary" },
    html("summary", {}, `${counted(unreadable.length, "line")} could not be read`),
    html("ul", { class: "notes" }, items),
  );
}

byId("source").textContent = `${counted(entries.length, "trace")} from ${source}`;
document.body.classList.toggle("lone", entries.length === 1);
replace(byId("statuses"), statusButtons());
replace(byId("unreadable"), unreadable.length && unreadableLines());
byId("search").addEventListener("input", applyFilters);
byId("more").addEventListener("click", () => showMore().querySelector("summary").focus());
showMore();
readAhead();
