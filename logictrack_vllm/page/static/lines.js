// One line of a trace: a premise, a step, a rewind, or a claim of a finished chain.

import { html } from "./dom.js";
import { asSentence, counted, groundsOf, isProved, nameOf, said, toneOf } from "./words.js";

const KEYWORDS = /(\b(?:forall|exists|and|or|not|xor)\b|<->|->)/;
const MAX_OPEN_FACTS = 8;

export function badge(status, label = nameOf(status)) {
  return html("span", { class: `badge ${toneOf(status)}` }, label);
}

export function givenLine(given, clash = []) {
  return line(
    "given",
    given.id ?? (given.text.endsWith("?") ? "Asked" : "Claim"),
    heading(
      given.text,
      given.reviewed && badge("not_audited", "reviewed"),
      given.read_by === "model" && given.source === null && badge("conditional", "assumed"),
      given.read_by === "model" && given.source && badge("not_audited", "read by the model"),
      clash.includes(given.id) && badge("inconsistent", "clashes"),
      !given.formula && !given.read_by && given.reason && badge("untranslatable", "not translated"),
    ),
    translation(given),
    given.typed && remark(`Typed as “${given.typed}”`),
    reason(given),
  );
}

export function stepLine(step) {
  const grounds = groundsOf(step);
  return line(
    `step ${toneOf(step.status)}`,
    step.id,
    heading(
      said(step),
      badge(step.status),
      step.read_by === "model" && badge("not_audited", "read by the model"),
    ),
    translation(step),
    step.quoted.map((each) => restsOn("Quoting", each)),
    step.assumptions.map((each) => restsOn("Assuming", each)),
    reason(step),
    scenarios(step),
    remark(
      grounds.length && `${isProved(step) ? "From" : "Cites"} ${grounds.join(", ")}`,
      step.hinted && "after a hint",
      step.forced && "kept because retries ran out, and not trusted",
    ),
  );
}

export function rejectedLine(rejected) {
  const fate = rejected.rewound ? "rewound" : "dropped";
  return line(
    `rejected ${toneOf(rejected.status)}`,
    html("span", { "aria-hidden": true }, rejected.rewound ? "↺" : "–"),
    heading(
      html("s", {}, said(rejected)),
      badge(rejected.status, `${fate}: ${nameOf(rejected.status)}`),
    ),
    rejected.status !== "redundant" && [
      translation(rejected),
      rejected.assumptions.map((each) => restsOn("Assuming", each)),
      reason(rejected),
    ],
    scenario("Counterexample", rejected.counterexample),
    remark(
      rejected.reused_tokens &&
        `${counted(rejected.reused_tokens, "token")} reused from the cache, ` +
          `${rejected.recomputed_tokens} computed`,
      rejected.hinted && "after a hint",
    ),
  );
}

export function findingLine(finding) {
  const isKnown = finding.status === "redundant";
  const isPlain = finding.kind === "holds" || finding.kind === "unread";
  return line(
    `finding ${toneOf(finding.status)}`,
    String(finding.number),
    heading(finding.sentence, isKnown ? badge("verified", "known") : badge(finding.status)),
    !isKnown && [translation(finding), reason(finding)],
    remark(
      `Read as ${isPlain ? "" : `${finding.kind}: `}“${finding.text}”`,
      finding.uses.length && `from ${finding.uses.join(", ")}`,
      finding.step && `as ${finding.step}`,
    ),
  );
}

/** For a step or a trace: facts that fit the premises, with its statement true and false. */
export function scenarios({ example, counterexample }) {
  if (!example.length) return scenario("Counterexample", counterexample);
  return [scenario("Could be true", example), scenario("Could be false", counterexample)];
}

function scenario(title, facts) {
  if (!facts.length) return null;
  const list = html("ul", { class: "facts" }, facts.map((fact) => html("li", {}, formula(fact))));
  return facts.length > MAX_OPEN_FACTS
    ? html("details", {}, html("summary", {}, `${title}: ${counted(facts.length, "fact")}`), list)
    : html("div", { class: "scenario" }, html("span", {}, title), list);
}

function line(kind, label, ...content) {
  return html(
    "li",
    { class: `line ${kind}` },
    html("span", { class: "label" }, label),
    html("div", { class: "content" }, content),
  );
}

function heading(text, ...badges) {
  return html("p", { class: "heading" }, html("span", { class: "text" }, text), badges);
}

function translation(sentence) {
  if (!sentence.formula) return null;
  // A plain step is often its own read-back, which is then not worth saying twice.
  const reading = sentence.english && sentence.english !== sentence.text && [
    html("span", { class: "unseen" }, " which reads "),
    html("span", { class: "english" }, sentence.english),
  ];
  return html("p", { class: "translation" }, formula(sentence.formula), reading);
}

function formula(text) {
  const parts = text.split(KEYWORDS);
  return html("code", {}, parts.map((part, index) => (index % 2 ? html("b", {}, part) : part)));
}

function restsOn(how, sentence) {
  return html(
    "div",
    { class: `rests-on ${how === "Assuming" ? "wary" : "plain"}` },
    html("p", {}, html("strong", {}, how, sentence.id && ` ${sentence.id}`, ": "), sentence.text),
    translation(sentence),
    reason(sentence),
  );
}

function reason(sentence) {
  return sentence.reason && html("p", { class: "reason" }, asSentence(sentence.reason));
}

function remark(...parts) {
  const text = parts.filter(Boolean).join(" · ");
  return text && html("p", { class: "remark" }, text);
}
