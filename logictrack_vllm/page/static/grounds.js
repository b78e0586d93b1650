// What an answer under a rule set rests on: the policy's own words, and the user's.

import { html } from "./dom.js";
import { badge, remark } from "./lines.js";
import { isRule } from "./words.js";

export function grounds(trace) {
  const used = usedBy(trace);
  const rules = used.filter(isRule);
  const facts = (used.length ? used : trace.premises).filter((each) => !isRule(each));
  const [ofRules, ofFacts] = titles(trace, used);
  return [part(ofRules, rules, quotedRule), part(ofFacts, facts, understood)];
}

/** A rule as the policy words it. */
export function quotation({ section, source, text }) {
  return html(
    "figure",
    { class: "quotation" },
    section && html("figcaption", {}, section),
    html("blockquote", {}, source ?? text),
  );
}

function usedBy({ premises, clash, solver_uses }) {
  const ids = clash.length ? clash : solver_uses;
  return premises.filter((each) => ids.includes(each.id));
}

function titles(trace, used) {
  if (trace.clash.length) return ["The rules that clash", "Your facts that clash"];
  if (!used.length) return [null, "What you have said"];
  const decided = trace.answer === trace.solver_answer ? "that decided it" : "that the solver used";
  return [`The rules ${decided}`, "Your facts that it used"];
}

function part(title, premises, show) {
  if (!premises.length) return null;
  // One sentence or table can be the source of several premises, and is quoted once.
  const groups = [...Map.groupBy(premises, (each) => each.source ?? each.text).values()];
  const items = groups.map((group) => html("li", {}, show(group)));
  return html("div", {}, html("h3", {}, title), html("ul", {}, items));
}

function quotedRule(rules) {
  const reworded = rules.filter(({ source, text }) => source && source !== text);
  return [quotation(rules[0]), reworded.map((each) => remark(`Applied as: ${each.text}`))];
}

function understood(facts) {
  const [{ source, text, read_by }] = facts;
  const isAssumed = read_by === "model" && source === null;
  const mark = ({ formula }) =>
    isAssumed
      ? badge({ name: "assumed", tone: "wary" })
      : !formula && !read_by && badge({ name: "not understood", tone: "wary" });
  return [
    facts.map((each) => html("p", {}, each.text, " ", mark(each))),
    source && source !== text && remark(`You wrote: “${source}”`),
  ];
}
