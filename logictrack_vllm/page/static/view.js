// The view of one answer. The live page feeds it events and then the trace; a report, only that.

import { html, replace } from "./dom.js";
import { proofGraph } from "./graph.js";
import { grounds } from "./grounds.js";
import { findingLine, givenLine, namedIn, rejectedLine, scenarios, stepLine } from "./lines.js";
import { notes, verdict } from "./verdict.js";
import { counted, dotted, groundsOf, isRule, standingOf } from "./words.js";

const MAX_UNFOLDED = 8;

export class TraceView {
  #verdict = html("section", { "aria-label": "Verdict" });
  #grounds = html("section", { class: "card pair grounds", "aria-label": "Grounds" });
  #summary = html("span", { class: "quiet" });
  #problem = html("section", { class: "card", "aria-label": "Premises" });
  #notes = html("section", { class: "card", "aria-label": "Notes" });
  #chain = html("section", { class: "card", "aria-label": "The chain" });
  #reasoning = html("section", { class: "card", "aria-label": "Reasoning" });
  #proof = html("section", { class: "card proof", "aria-label": "Proof" });
  #arrived = html("ol", { class: "timeline arriving" });

  #workings = html(
    "details",
    { class: "workings" },
    html("summary", {}, "How it was checked ", this.#summary),
    html(
      "div",
      { class: "columns" },
      html("div", { class: "column left" }, this.#problem, this.#notes),
      html("div", { class: "column right" }, this.#chain, this.#reasoning),
      this.#proof,
    ),
  );

  element = html("article", { class: "trace" }, this.#verdict, this.#grounds, this.#workings);

  /** Whether the formulas, steps and proof are in sight. */
  set unfolded(open) {
    this.#workings.open = open;
  }

  /** Stands where the verdict will, with the latest news, since a phone has the steps off screen. */
  working(title, news) {
    this.#banner("plain working", html("h2", {}, title), html("p", { class: "remark" }, news));
  }

  /** The end of an answer that has no trace. */
  cutShort(title, detail) {
    this.#banner("plain", html("h2", {}, title), html("p", {}, detail));
  }

  problem({ premises, claim, quantity, options, ...rest }) {
    const goals = claim || quantity ? [claim ?? quantity] : options;
    replace(
      this.#problem,
      premises.length && [html("h3", {}, "Premises"), premiseList(premises, rest)],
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
  finish(record) {
    const trace = record.logictrack;
    const titled = (title, lines) =>
      lines?.length && [html("h3", {}, title), html("ol", { class: "timeline" }, lines)];
    this.#banner(standingOf(trace).tone, verdict(record));
    replace(this.#grounds, trace.rules && grounds(trace));
    this.#summary.textContent = effort(trace);
    this.problem(trace);
    replace(this.#notes, notes(trace));
    const findings = trace.claims?.filter((each) => each.status !== "not_audited");
    replace(this.#chain, titled("The chain, claim by claim", findings?.map(findingLine)));
    replace(this.#reasoning, titled("Reasoning", timeline(trace)));
    const graph = proofGraph(trace);
    replace(this.#proof, graph && [html("h3", {}, "Proof"), graph]);
    const [left, right] = [".left .line:not(.folded *)", ".right .line"].map(
      (lines) => this.element.querySelectorAll(lines).length,
    );
    this.element.classList.toggle("under-rules", Boolean(trace.rules));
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

function effort(trace) {
  const rewinds = trace.rejected.filter((each) => each.rewound).length;
  return dotted(
    !trace.withheld && [counted(trace.steps.length, "step"), counted(rewinds, "rewind")],
    trace.second_opinion && `second opinion ${trace.second_opinion}`,
    `method ${trace.method}`,
    `${trace.search} search`,
    trace.adapters.translator,
  );
}

function givenList(givens, clash) {
  return html(
    "ol",
    {},
    givens.map((each) => givenLine(each, clash)),
  );
}

/** Rules that played no part are folded away. So is a long list on a phone, if nothing is amiss. */
function premiseList(premises, { clash = [], solver_uses = [], steps = [] }) {
  const folded = (summary, list) =>
    html("details", { class: "folded" }, html("summary", {}, summary), givenList(list));
  const used = new Set([...clash, ...solver_uses, ...steps.flatMap(groundsOf)]);
  const isIdle = (each) => isRule(each) && !used.has(each.id) && !each.reason;
  const [idle, shown] = [premises.filter(isIdle), premises.filter((each) => !isIdle(each))];
  const isAmiss = clash.length || shown.some((each) => each.reason);
  const isLong = shown.length > MAX_UNFOLDED && matchMedia("(max-width: 55rem)").matches;
  return [
    isLong && !isAmiss ? folded(counted(shown.length, "premise"), shown) : givenList(shown, clash),
    idle.length && folded(counted(idle.length, "other rule"), idle),
  ];
}

/** Each step comes after the attempts that it replaced. The sort is stable. */
function timeline(trace) {
  const told = (line, key) => [namedIn(line.reason, trace), scenarios(trace, key)];
  return [
    ...trace.rejected.map((each, i) => [
      each.position,
      rejectedLine(each, told(each, `R${i + 1}`)),
    ]),
    ...trace.steps.map((each, i) => [i + 1, stepLine(each, told(each, each.id))]),
  ]
    .sort(([one], [other]) => one - other)
    .map(([, line]) => line);
}
