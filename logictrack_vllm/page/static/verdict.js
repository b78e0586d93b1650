// The answer with its status, and the notes that qualify it.

import { html } from "./dom.js";
import { badge, scenarios } from "./lines.js";
import { answerOf, asSentence, counted, meaningOf, nameOf, questionOf, statusOf } from "./words.js";

const WITHHELD =
  "This server shows an answer and its steps only when they are verified, and these were not.";

export function verdict(trace) {
  const status = statusOf(trace);
  const question = questionOf(trace);
  const changed = trace.first_answer && trace.first_answer !== trace.answer;
  const sentences = [
    trace.withheld && WITHHELD,
    meaningOf(trace),
    trace.reason && asSentence(trace.reason),
    trace.budget && `The budget of ${trace.budget} ran out.`,
    changed && `The model first answered ${trace.first_answer}.`,
  ];
  return [
    question && html("p", { class: "question" }, question),
    html("h2", {}, html("span", { class: "answer" }, answerOf(trace)), " ", badge(status)),
    html("p", {}, sentences.filter(Boolean).join(" ")),
    scenarios(trace),
    html("p", { class: "remark" }, provenance(trace).filter(Boolean).join(" · ")),
  ];
}

export function spokenVerdict(trace) {
  return `${asSentence(answerOf(trace))} Status: ${nameOf(statusOf(trace))}.`;
}

function provenance(trace) {
  const rewinds = trace.rejected.filter((each) => each.rewound).length;
  return [
    !trace.withheld && [counted(trace.steps.length, "step"), counted(rewinds, "rewind")],
    trace.second_opinion && `second opinion ${trace.second_opinion}`,
    `method ${trace.method}`,
    `${trace.search} search`,
    trace.rules && `rule set ${trace.rules.name}`,
    Object.values(trace.adapters),
  ].flat();
}

/** `skipped`, `proposals` and `reflection_error` are in the audit of a finished chain. */
export function notes(trace) {
  const aside = (each) => [`“${each.text}” `, html("span", { class: "quiet" }, each.reason)];
  const proposal = (each) =>
    aside({ text: each.text, reason: `for ${each.step}, ${each.outcome}` });
  const lists = {
    "Doubts": trace.doubts.map(asSentence),
    "Symbols that look alike": trace.similar_symbols.map((pair) => pair.join(" and ")),
    "Set aside, not premises": trace.set_aside.map(aside),
    "Skipped in the chain": trace.skipped?.map(aside),
    "Proposed premises": trace.proposals?.map(proposal),
    "No reflection": trace.reflection_error && [asSentence(trace.reflection_error)],
  };
  return Object.entries(lists)
    .filter(([, items]) => items?.length)
    .map(([title, items]) => [
      html("h3", {}, title),
      html("ul", { class: "notes" }, items.map((item) => html("li", {}, item))),
    ]);
}
