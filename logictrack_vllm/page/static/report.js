// The report: a list of saved traces to filter. A trace is drawn only once it is opened.

import { byId, html, replace } from "./dom.js";
import { badge } from "./lines.js";
import { TraceView } from "./view.js";
import { answerOf, counted, nameOf, questionOf, statusOf } from "./words.js";

const PAGE = 100;

const { source, entries, unreadable } = JSON.parse(byId("saved").textContent);
let wanted = null;
let matching = entries;

function entryRow({ line, labels, trace }) {
  const title = questionOf(trace) ?? trace.reason ?? "No question";
  const details = html(
    "details",
    {},
    html(
      "summary",
      {},
      html("span", { class: "title" }, title),
      html("span", { class: "outcome" }, answerOf(trace)),
      badge(statusOf(trace)),
      html("span", { class: "remark" }, [`Line ${line}`, ...labels].join(" · ")),
    ),
  );
  const open = () => {
    const view = new TraceView();
    view.finish(trace);
    details.append(view.element);
  };
  details.addEventListener("toggle", open, { once: true });
  details.open = entries.length === 1;
  return html("li", {}, details);
}

function searchable({ labels, trace }) {
  const asked = trace.claim ?? trace.quantity ?? [];
  const sentences = [trace.premises, asked, trace.options, trace.steps, trace.rejected];
  const texts = sentences.flat().map((each) => each.text);
  return [...labels, trace.question, trace.reason, ...texts].join("\n").toLowerCase();
}

function applyFilters() {
  const query = byId("search").value.trim().toLowerCase();
  matching = entries
    .filter((entry) => !wanted || statusOf(entry.trace) === wanted)
    .filter((entry) => !query || (entry.words ??= searchable(entry)).includes(query));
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

function statusButton(status, number) {
  const label = `${status ? nameOf(status) : "all"} ${number.toLocaleString("en")}`;
  const button = html("button", { type: "button", "aria-pressed": status === wanted }, label);
  button.addEventListener("click", () => {
    wanted = status;
    for (const each of byId("statuses").children) each.setAttribute("aria-pressed", each === button);
    applyFilters();
  });
  return button;
}

function statusButtons() {
  const numbers = new Map([[null, entries.length]]);
  for (const { trace } of entries) {
    numbers.set(statusOf(trace), (numbers.get(statusOf(trace)) ?? 0) + 1);
  }
  return [...numbers].sort(([, one], [, other]) => other - one).map((each) => statusButton(...each));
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
byId("filters").hidden = entries.length === 1;
replace(byId("statuses"), statusButtons());
replace(byId("unreadable"), unreadable.length && unreadableLines());
byId("search").addEventListener("input", applyFilters);
byId("more").addEventListener("click", () => showMore().querySelector("summary").focus());
showMore();
