// A trace in words: its headline, what its status means, and its tone (good, wary, bad or plain).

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
  verified: "The solver proved the answer and every step.",
  conditional: "The formulas give this answer, but they may not say all that the text does.",
  unverified: "There is no complete proof.",
  inconsistent: "Nothing can be proved from them.",
  not_checked: "The steps passed their checks, but the answer was not checked.",
  not_audited: "Nothing was checked.",
};

const MOMENT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });

/** Method `paper` verifies a trace without looking at its answer. */
export function statusOf({ status, answer_status = status }) {
  return status === "verified" && answer_status !== "verified" ? "not_checked" : status;
}

export function nameOf(status) {
  return status.replaceAll("_", " ");
}

/** The badge of a trace or a step. What is open is never green, which would read as a yes. */
export function standingOf(judged) {
  const status = statusOf(judged);
  const isOpen = status === "verified" && (judged.open || judged.answer === "Unknown");
  const lacksFacts = (status === "conditional" || judged.withheld) && judged.missing?.length;
  if (isOpen || lacksFacts) return { name: "left open", tone: "plain" };
  return { name: nameOf(status), tone: TONES[status] ?? "bad" };
}

export function headline(trace) {
  if (trace.missing?.length) return "More facts are needed";
  if (trace.withheld && !trace.clash.length) return "Answer withheld";
  if (trace.status === "refuted") return "The model's answer is wrong";
  if (trace.status === "inconsistent") {
    return `The ${trace.rules ? "rules and facts" : "premises"} contradict each other`;
  }
  if (isDisputed(trace)) return "The model and the solver disagree";
  if (trace.conclusion && trace.answer !== "Unknown") return trace.conclusion;
  return answerName(trace, trace.answer) || trace.answer_text || "No answer";
}

/** "True" answers a claim, and "Yes" a question. */
export function answerName(trace, answer) {
  const option = trace.options.find((each) => each.id === answer);
  if (option) return `${option.id}) ${option.text}`;
  if (answer === "Unknown") return "Not settled either way";
  const isAsked = trace.question?.trim().endsWith("?");
  return (isAsked && { True: "Yes", False: "No" }[answer]) || answer;
}

export function meaningOf(trace) {
  const status = statusOf(trace);
  const [model, solver, opinion] = [trace.answer, trace.solver_answer, trace.second_opinion].map(
    (answer) => `“${answerName(trace, answer)}”`,
  );
  if (trace.missing?.length) return "What you have said does not settle it. Please answer:";
  if (trace.withheld) return "This server shows only verified answers, and this one was not.";
  if (status === "refuted") {
    const found = trace.solver_answer ? `the solver finds ${solver}` : "the formulas do not";
    return `It answered ${model}, but ${found}.`;
  }
  if (isDisputed(trace)) return `The model answers ${opinion}, and the solver ${solver}.`;
  if (trace.answer_status !== "verified") return MEANINGS[status];
  if (status !== "verified") return "The answer itself is proved, but not every step is.";
  return trace.answer === "Unknown"
    ? "This is neither a yes nor a no: the solver found that either could be so."
    : MEANINGS.verified;
}

function isDisputed({ solver_answer, second_opinion }) {
  return solver_answer && second_opinion && solver_answer !== second_opinion;
}

export function isProved(step) {
  return step.status === "verified" || step.status === "conditional";
}

/** The ids that a step rests on: by the solver if it was proved, and else by its own word. */
export function groundsOf(step) {
  return isProved(step) ? step.uses : step.cited;
}

export function isRule(premise) {
  return premise.read_by === "review" || Boolean(premise.section);
}

export function said(step) {
  if (step.kind === "answer") return `Answer: ${step.text}`;
  return step.open ? `Not settled either way: “${step.text}”` : step.text;
}

export function questionOf(trace) {
  return trace.question ?? (trace.claim && `Claim: ${trace.claim.text}`);
}

/** When a record was made, and by what. An adapter's version says more than the name asked for. */
export function originOf({ time, created, model, logictrack: trace }) {
  const date = new Date(time ?? created * 1000);
  const when = Number.isNaN(date.getTime()) ? time : MOMENT.format(date);
  return [when, trace.adapters.reasoner ?? model, trace.rules && `rule set ${trace.rules.name}`];
}

export function dotted(...parts) {
  return parts.flat().filter(Boolean).join(" · ");
}

export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** The server's reasons are clauses. One that opens with a symbol or a key keeps its case. */
export function asSentence(clause) {
  const opened = clause.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());
  return /[.!?]["”]?$/.test(opened) ? opened : `${opened}.`;
}
