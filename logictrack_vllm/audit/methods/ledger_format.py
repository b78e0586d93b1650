"""One step a line: the ids of the lines that it uses, any assumptions, and one conclusion."""

import re
from dataclasses import dataclass

from logictrack_vllm.audit.answer_reader import AnswerReader, awaits_answer
from logictrack_vllm.audit.counterexamples import explain
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import (
    Answer,
    Draft,
    Expect,
    Feedback,
    Hint,
    Steer,
    Training,
    mark,
)
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.audit.verdicts import MAX_CITED
from logictrack_vllm.reading.model import Message, Prompt
from logictrack_vllm.reading.problem import Problem, premise_id

_PROMPT = Prompt.beside(__file__)

# A remote reasoner is bound by no grammar, so reading allows for Markdown and loose spacing.
_WRITTEN_STEP = re.compile(
    r"\W*S(?:tep)? ?(?P<number>\d+)\W+"
    r"(?:(?P<open>Open)[^\w:]*|From\b(?P<grounds>[^:]*)):(?P<text>.*)",
    re.IGNORECASE,
)
_ASSUMING = re.compile("assuming(?: that)?", re.IGNORECASE)

_ADVICE = {
    StepStatus.CONTRADICTED: "is wrong",
    StepStatus.LEAP: "skips steps",
    StepStatus.REDUNDANT: "is already known",
    StepStatus.UNTRANSLATABLE: "is unclear. Use the words of the premises",
}


def task(problem: Problem) -> str:
    lines = [f"{premise_id(i)}. {each.text}" for i, each in enumerate(problem.premises)]
    return "\n".join([*lines, problem.asking])


@dataclass(frozen=True)
class LedgerFormat:
    hints: bool = True
    training: Training = Training.NONE

    def briefing(self, problem: Problem, system: str) -> list[Message]:
        return _PROMPT.messages(task(problem), system=system)

    def grammar(self, ledger: Ledger, expect: Expect, steer: Steer) -> str:
        from logictrack_vllm.audit.methods.grammars import ledger_reply

        return ledger_reply(ledger, expect, steer, backtracks=self.training is Training.BACKTRACKS)

    def read(self, text: str, ledger: Ledger) -> Draft | Answer | None:
        line = text.replace("**", "").strip().rpartition("\n")[2]
        if step := _WRITTEN_STEP.fullmatch(line):
            ids, *assumed = _ASSUMING.split(step["grounds"] or "", maxsplit=1)
            cited = dict.fromkeys(re.findall(r"[PS]\d+", ids))
            assumptions = (part.strip() for part in "".join(assumed).split(";"))
            return Draft(
                label=f"S{step['number']}",
                text=step["text"].strip(),
                cited=tuple(cited)[:MAX_CITED],
                assumptions=tuple(filter(None, assumptions)),
                open=step["open"] is not None,
            )
        found = AnswerReader.of(ledger).final(text)
        return found.answer if found and not text[: found.span.start].strip() else None

    def begins_step(self, text: str) -> bool:
        """Only an answer may take several lines."""
        return bool(text.strip()) and awaits_answer(text)

    def show_step(self, step: Step) -> str:
        lines = ", ".join(step.uses if step.status.proved else step.cited)
        grounds = "Open" if step.open else f"From {lines or 'no line'}"
        if step.assumptions:
            grounds += ", assuming " + "; ".join(each.text for each in step.assumptions)
        return f"{step.id}{mark(step)}. {grounds}: {step.text}\n"

    def show_answer(self, answer: Answer) -> str:
        return f"Answer: {answer.text}"

    def step_feedback(self, step: Step, ledger: Ledger) -> Feedback:
        contradicted = step.status is StepStatus.CONTRADICTED
        advice = _ADVICE.get(step.status, "does not follow")
        advice = "is not open" if contradicted and step.open else advice
        verdict = f'Checker: "{step.text}" {advice}.'
        # Only premises: the reasoner numbers the steps in its own way.
        against = [name for name in step.uses if contradicted and name.startswith("P")]
        if self.hints and against:
            return Feedback(f"{verdict} See {', '.join(against)}.\n", Hint.LINES)
        if self.hints and (counterexample := explain(step, ledger.premises)):
            return Feedback(f"{verdict} {counterexample}\n")
        return Feedback(f"{verdict}\n")


VERSION = 1
"""An adapter records it. Any change to the prompt or to the steps needs a new one."""


@dataclass(frozen=True)
class TrainedFormat(LedgerFormat):
    """It needs no instructions and no examples, so training and serving skip most of a prompt."""

    training: Training = Training.STEPS

    def briefing(self, problem: Problem, system: str) -> list[Message]:
        return [
            Message(role="system", content=f"Write steps.\n\n{system}".strip()),
            Message(role="user", content=task(problem)),
        ]
