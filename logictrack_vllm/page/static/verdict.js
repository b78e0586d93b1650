// The answer with its status, and the notes that qualify it.

import { html, listed } from "./dom.js";
import { badge, namedIn, prose, remark, scenarios } from "./lines.js";
import { answerName, asSentence, headline, meaningOf, originOf, standingOf } from "./words.js";

export function verdict(record) {
  const trace = record.logictrack;
  const questions = trace.missing ?? [];
  const changed = trace.first_answer && trace.first_answer !== trace.answer;
  const sentences = [
    meaningOf(trace),
    trace.budget && `The budget of ${trace.budget} ran out.`,
    changed && `The model first answered “${answerName(trace, trace.first_answer)}”.`,
  ];
  return [
    html(
      "h2",
      {},
      html("span", { class: "answer" }, headline(trace)),
      " ",
      badge(standingOf(trace)),
    ),
    html("p", {}, sentences.filter(Boolean).join(" ")),
    questions.length
      ? html(
          "ul",
          { class: "questions" },
          questions.map((each) => html("li", {}, each)),
        )
      : [
          trace.reason && html("p", { class: "reason" }, prose(trace.reason)),
          namedIn(trace.reason, trace),
          scenarios(trace, "answer"),
        ],
    remark(originOf(record), trace.rules && `SHA-256 ${trace.rules.sha256}`),
  ];
}

export function spokenVerdict(trace) {
  const status = `Status: ${standingOf(trace).name}.`;
  return [asSentence(headline(trace)), status, ...(trace.missing ?? [])].join(" ");
}

/** `skipped`, `proposals` and `reflection_error` are in the audit of a finished chain. */
export function notes(trace) {
  const aside = (each) => [`“${each.text}” `, html("span", { class: "quiet" }, each.reason)];
  const proposal = (each) =>
    aside({ text: each.text, reason: `for ${each.step}, ${each.outcome}` });
  return [
    listed("Doubts", trace.doubts.map(prose)),
    listed(
      "Symbols that look alike",
      trace.similar_symbols.map((pair) => pair.join(" and ")),
    ),
    listed("Set aside, not premises", trace.set_aside.filter((each) => !each.section).map(aside)),
    listed("Skipped in the chain", trace.skipped?.map(aside)),
    listed("Proposed premises", trace.proposals?.map(proposal)),
    listed("No reflection", trace.reflection_error && [prose(trace.reflection_error)]),
  ];
}
