// What each status is called, what it means, and its tone: good, wary, bad or plain.

const TONES = {
  verified: "good",
  conditional: "wary",
  unverified: "wary",
  undecided: "wary",
  untranslatable: "wary",
  not_checked: "wary",
  not_audited: "plain",
  redundant: "plain",
  retracted: "plain",
};

const MEANINGS = {
  verified: "The solver proved the answer and every step from the premises.",
  conditional: "The formulas give this answer, but they may not say all that the text does.",
  unverified: "There is no complete proof.",
  refuted: "The formulas give another answer than the model's.",
  inconsistent: "The premises contradict each other, so nothing is proved.",
  not_checked: "The steps passed their checks, but the answer was not checked.",
  not_audited: "Nothing was checked.",
};

export function toneOf(status) {
  return TONES[status] ?? "bad";
}

export function nameOf(status) {
  return status.replaceAll("_", " ");
}

/** Method `paper` verifies a trace without looking at its answer. */
export function statusOf(trace) {
  const unchecked = trace.status === "verified" && trace.answer_status !== "verified";
  return unchecked ? "not_checked" : trace.status;
}

export function meaningOf(trace) {
  const status = statusOf(trace);
  if (trace.answer_status !== "verified") return MEANINGS[status];
  if (status !== "verified") return "The answer itself is proved, but not every step is.";
  return trace.answer === "Unknown"
    ? "The premises leave this open: the solver found a scenario each way."
    : MEANINGS.verified;
}

export function isProved(step) {
  return step.status === "verified" || step.status === "conditional";
}

/** The ids that a step rests on: by the solver if it was proved, and else by its own word. */
export function groundsOf(step) {
  return isProved(step) ? step.uses : step.cited;
}

export function said(step) {
  if (step.kind === "answer") return `Answer: ${step.text}`;
  return step.open ? `Open: ${step.text}` : step.text;
}

export function answerOf(trace) {
  if (trace.withheld) return "Answer withheld";
  const option = trace.options.find((each) => each.id === trace.answer);
  return option ? `${option.id}) ${option.text}` : trace.answer_text || trace.answer || "No answer";
}

export function questionOf(trace) {
  return trace.question ?? (trace.claim && `Claim: ${trace.claim.text}`);
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** The server's reasons are clauses. One that opens with a symbol or a key keeps its case. */
export function asSentence(clause) {
  const opened = clause.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  return /[.!?]["”]?$/.test(opened) ? opened : `${opened}.`;
}
