// What an answer under a rule set rests on: the policy's own words, and the user's.

import { html } from "./dom.js";
import { badge, remark } from "./lines.js";
import { isRule } from "./words.js";

/** The server's reason for setting aside a rule or a conclusion in a message. */
const NOT_A_FACT = "only the policy may say that";

export function grounds(trace) {
  const used = usedBy(trace);
  // A trace of version 1 has no `source`.
  const rules = used.filter(isRule).map((each) => ({ ...each, source: each.source ?? each.text }));
  const isOpen = trace.missing_for.length || !used.length;
  const facts = (isOpen ? trace.premises : used).filter((each) => !isRule(each));
  // On its own, a claim would read as the answer.
  const claim = trace.claim && {
    ...trace.claim,
    text: `Whether this is so: “${trace.claim.text}”`,
  };
  const asked = !trace.conclusion && (claim ?? trace.quantity);
  const refused = trace.set_aside.filter((each) => each.reason === NOT_A_FACT);
  const sections = new Set(rules.map((each) => each.section));
  const unruled = trace.set_aside.filter(
    (each) => each.section && (sections.has(each.section) || !sections.size),
  );
  const [ofRules, ofFacts] = titles(trace, isOpen);
  return [
    part(ofRules, quotedRules(rules)),
    part(ofFacts, bySource(facts, understood)),
    part(
      "The policy also says this, beyond its rules",
      unruled.map(({ section, text }) => html("li", {}, quotation({ section, source: text }))),
    ),
    asked?.formula && part("What you asked", bySource([asked], understood)),
    part(
      `Not used: ${NOT_A_FACT}`,
      refused.map((each) => html("li", {}, `“${each.text}”`)),
    ),
  ];
}

/** List items, each a passage of the policy with the rules that came from it. */
export function quotedRules(rules) {
  return bySource(rules, (group) => {
    const reworded = group.filter(({ source, text }) => source !== text);
    return [quotation(group[0]), reworded.map((each) => remark(`Applied as: ${each.text}`))];
  });
}

/** A rule as the policy words it. One that was added in review has only a `correction`. */
export function quotation({ section, source, correction }) {
  return html(
    "figure",
    { class: "quotation" },
    section && html("figcaption", {}, section),
    source && html("blockquote", {}, source),
    correction && remark(`${source ? "Corrected" : "Added"} in review: ${correction}`),
  );
}

/** The closure is the model's proof, which counts only if the answer follows. */
function usedBy({ status, premises, clash, missing_for, closure, solver_uses }) {
  const follows = status === "verified" || status === "conditional";
  const ids = [clash, missing_for, follows ? closure : [], solver_uses].find((each) => each.length);
  return premises.filter((each) => ids?.includes(each.id));
}

function titles(trace, isOpen) {
  if (trace.clash.length) return ["The rules that clash", "Your facts that clash"];
  if (isOpen) return ["The rules that would decide it", "What you have said"];
  const decided = trace.answer === trace.solver_answer ? "that decided it" : "that the solver used";
  return [`The rules ${decided}`, "Your facts that it used"];
}

function part(title, items) {
  return items.length && html("div", {}, html("h3", {}, title), html("ul", {}, items));
}

/** One sentence or table can be the source of several premises, and is quoted once. */
function bySource(premises, show) {
  const origin = (each) => [each.section, each.source, each.correction].join("\n");
  return [...Map.groupBy(premises, origin).values()].map((group) => html("li", {}, show(group)));
}

function understood(facts) {
  const [{ source, text, formula, read_by }] = facts;
  const isAssumed = read_by === "model" && source === null;
  const mark = isAssumed ? "assumed" : !read_by && !formula && "not understood";
  return [
    facts.map((each) => html("p", {}, each.text, " ", mark && badge({ name: mark, tone: "wary" }))),
    source && source !== text && remark(`You wrote: “${source}”`),
  ];
}
