// The view of one answer. The live page feeds it events and then the trace; a report, only that.

import { html, replace } from "./dom.js";
import { proofGraph } from "./graph.js";
import { findingLine, givenLine, rejectedLine, stepLine } from "./lines.js";
import { notes, verdict } from "./verdict.js";
import { counted, statusOf, toneOf } from "./words.js";

const MAX_UNFOLDED = 8;

export class TraceView {
  #verdict = html("section", { "aria-label": "Verdict" });
  #problem = html("section", { class: "card", "aria-label": "Premises" });
  #notes = html("section", { class: "card", "aria-label": "Notes" });
  #chain = html("section", { class: "card", "aria-label": "The chain" });
  #reasoning = html("section", { class: "card", "aria-label": "Reasoning" });
  #proof = html("section", { class: "card proof", "aria-label": "Proof" });
  #arrived = html("ol", { class: "timeline arriving" });

  element = html(
    "article",
    { class: "trace" },
    this.#verdict,
    html("div", { class: "column left" }, this.#problem, this.#notes),
    html("div", { class: "column right" }, this.#chain, this.#reasoning),
    this.#proof,
  );

  /** Stands where the verdict will, with the latest news, since a phone has the steps off screen. */
  working(title, news) {
    this.#banner("plain working", html("h2", {}, title), html("p", { class: "remark" }, news));
  }

  /** The end of an answer that has no trace. */
  cutShort(title, detail) {
    this.#banner("plain", html("h2", {}, title), html("p", {}, detail));
  }

  problem({ premises, claim, quantity, options, clash }) {
    const goals = claim || quantity ? [claim ?? quantity] : options;
    replace(
      this.#problem,
      premises.length && [html("h3", {}, "Premises"), premiseList(premises, clash)],
      goals.length && [html("h3", {}, "To decide"), givenList(goals)],
    );
  }

  step(step) {
    this.#arrive(stepLine(step));
  }

  rejected(rejected) {
    this.#arrive(rejectedLine(rejected));
  }

  /** The trace has the last word: a line that was rewound may have been kept after all. */
  finish(trace) {
    const titled = (title, lines) =>
      lines?.length && [html("h3", {}, title), html("ol", { class: "timeline" }, lines)];
    this.#banner(toneOf(statusOf(trace)), verdict(trace));
    this.problem(trace);
    replace(this.#notes, notes(trace));
    const findings = trace.claims?.filter((each) => each.status !== "not_audited");
    replace(this.#chain, titled("The chain, claim by claim", findings?.map(findingLine)));
    replace(this.#reasoning, titled("Reasoning", timeline(trace)));
    const graph = proofGraph(trace);
    replace(this.#proof, graph && [html("h3", {}, "Proof"), graph]);
    const [left, right] = [".left .line", ".right .line"].map(
      (lines) => this.element.querySelectorAll(lines).length,
    );
    this.element.classList.toggle("proof-left", left < right);
  }

  #banner(kind, ...content) {
    this.#verdict.className = `card verdict ${kind}`;
    replace(this.#verdict, content);
  }

  #arrive(line) {
    if (!this.#arrived.parentNode) {
      replace(this.#reasoning, html("h3", {}, "Reasoning"), this.#arrived);
    }
    this.#arrived.append(line);
  }
}

function givenList(givens, clash) {
  return html("ol", {}, givens.map((each) => givenLine(each, clash)));
}

/** On a narrow screen, a long list with nothing amiss is folded to keep the steps in sight. */
function premiseList(premises, clash = []) {
  const list = givenList(premises, clash);
  const isAmiss = clash.length || premises.some((each) => each.reason);
  const isNarrow = matchMedia("(max-width: 55rem)").matches;
  if (premises.length <= MAX_UNFOLDED || isAmiss || !isNarrow) return list;
  const summary = html("summary", {}, counted(premises.length, "premise"));
  return html("details", { class: "folded" }, summary, list);
}

/** Each step comes after the attempts that it replaced. The sort is stable. */
function timeline(trace) {
  return [
    ...trace.rejected.map((each) => [each.position, rejectedLine(each)]),
    ...trace.steps.map((each, index) => [index + 1, stepLine(each)]),
  ]
    .sort(([one], [other]) => one - other)
    .map(([, line]) => line);
}
