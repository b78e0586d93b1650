// One line of a trace: a premise, a step, a rewind, or a claim of a finished chain.

import { html } from "./dom.js";
import {
  asSentence,
  counted,
  dotted,
  groundsOf,
  isProved,
  isRule,
  said,
  standingOf,
} from "./words.js";

const KEYWORDS = /(\b(?:forall|exists|and|or|not|xor)\b|<->|->)/;

export function badge({ name, tone = "plain" }) {
  return html("span", { class: `badge ${tone}` }, name);
}

export function givenLine(given, clash = []) {
  const isRead = given.read_by === "model";
  return line(
    "given",
    given.id ?? (given.text.endsWith("?") ? "Asked" : "Claim"),
    heading(
      given.text,
      given.read_by === "client"
        ? badge({ name: "formula from the client" })
        : given.reviewed && badge({ name: "reviewed" }),
      isRead && given.source === null && badge({ name: "assumed", tone: "wary" }),
      isRead && given.source && badge({ name: "read by the model" }),
      clash.includes(given.id) && badge({ name: "clashes", tone: "bad" }),
      !given.formula &&
        !given.read_by &&
        given.reason &&
        badge({ name: "not translated", tone: "wary" }),
    ),
    translation(given),
    remark(given.section, given.typed && `${isRule(given) ? "From" : "Typed as"} “${given.typed}”`),
    reason(given),
  );
}

/** `told` is what only the whole trace can add: scenarios, and the lines that a reason names. */
export function stepLine(step, told) {
  const grounds = groundsOf(step);
  const standing = standingOf(step);
  const isRead = step.read_by === "model";
  return line(
    `step ${standing.tone} ${isRead ? "interpreted" : ""}`,
    step.id,
    heading(said(step), badge(standing), isRead && badge({ name: "read by the model" })),
    translation(step),
    step.quoted.map((each) => restsOn("Quoting", each)),
    step.assumptions.map((each) => restsOn("Assuming", each)),
    reason(step),
    told,
    remark(
      grounds.length && `${isProved(step) ? "From" : "Cites"} ${grounds.join(", ")}`,
      step.hinted && "after a hint",
      step.forced && "kept because retries ran out, and not trusted",
    ),
  );
}

export function rejectedLine(rejected, told) {
  const { name, tone } = standingOf(rejected);
  return line(
    `rejected ${tone}`,
    html("span", { "aria-hidden": true }, rejected.rewound ? "↺" : "–"),
    heading(
      html("s", {}, said(rejected)),
      badge({ name: `${rejected.rewound ? "rewound" : "dropped"}: ${name}`, tone }),
    ),
    rejected.status !== "redundant" && [
      translation(rejected),
      rejected.assumptions.map((each) => restsOn("Assuming", each)),
      reason(rejected),
      told,
    ],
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
  const isPlain = ["holds", "inferred", "unread"].includes(finding.kind);
  const standing = standingOf(finding);
  return line(
    `finding ${standing.tone}`,
    String(finding.number),
    heading(finding.sentence, badge(isKnown ? { name: "known", tone: "good" } : standing)),
    !isKnown && [translation(finding), reason(finding)],
    remark(
      `Read as ${isPlain ? "" : `${finding.kind}: `}“${finding.text}”`,
      finding.uses.length && `from ${finding.uses.join(", ")}`,
      finding.step && `as ${finding.step}`,
    ),
  );
}

/** The trace's scenarios under one key, in English. */
export function scenarios(trace, key) {
  return trace.scenarios?.[key]?.map((each) => html("p", { class: "scenario" }, each));
}

/** A reason names lines by their ids, which mean nothing to a reader. */
export function namedIn(reason, trace) {
  const ids = new Set(reason?.match(/\b[PS]\d+\b/g));
  return [...trace.premises, ...trace.steps]
    .filter((each) => ids.has(each.id) && !reason.includes(each.text))
    .map((each) => remark(`${each.id}: ${said(each)}`));
}

export function formula(text) {
  const parts = text.split(KEYWORDS);
  return html(
    "code",
    {},
    parts.map((part, index) => (index % 2 ? html("b", {}, part) : part)),
  );
}

/** A message from the server, which puts commands and keys in backticks. */
export function prose(clause) {
  const parts = asSentence(clause).split(/`([^`]+)`/);
  return parts.map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

export function remark(...parts) {
  const text = dotted(...parts);
  return text && html("p", { class: "remark" }, text);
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
  const reading =
    sentence.english !== sentence.text &&
    sentence.english &&
    html(
      "span",
      { class: "english" },
      html("span", { class: "unseen" }, " which reads "),
      sentence.english,
    );
  return html("p", { class: "translation" }, formula(sentence.formula), reading);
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
  return sentence.reason && html("p", { class: "reason" }, prose(sentence.reason));
}
