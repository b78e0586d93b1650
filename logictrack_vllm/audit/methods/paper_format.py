"""Steps in three sections, Premises, Explanation and Derived Fact, and a boxed answer."""

import re
from collections import defaultdict

from logictrack_vllm.audit.answer_reader import AnswerReader, awaits_answer
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import (
    Answer,
    Draft,
    Expect,
    Feedback,
    Steer,
    Training,
    mark,
)
from logictrack_vllm.audit.trace import Step
from logictrack_vllm.reading.model import Message, Prompt
from logictrack_vllm.reading.problem import Problem

_PROMPT = Prompt.beside(__file__)

# A remote reasoner is bound by no grammar, so reading allows for Markdown and loose spacing.
_HEADING = re.compile(
    r"^[ #*]*(?:Step (?P<number>\d+)\b|(?P<name>Premises|Explanation|Derived Fact)\**:)[ #*:.]*",
    re.IGNORECASE | re.MULTILINE,
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_NOTHING = re.compile(r"(?:none|n/a)(?: needed| required)?\W*", re.IGNORECASE)


class PaperFormat:
    training = Training.NONE

    def briefing(self, problem: Problem, system: str) -> list[Message]:
        lines = ["Given:", *(f"- {each.text}" for each in problem.premises), problem.asking]
        return _PROMPT.messages("\n".join(lines), system=system)

    def grammar(self, ledger: Ledger, expect: Expect, steer: Steer) -> str:
        from logictrack_vllm.audit.methods.grammars import paper_reply

        return paper_reply(ledger, expect)

    def read(self, text: str, ledger: Ledger) -> Draft | Answer | None:
        last = text.rstrip().rpartition("\n")[2]
        # Within a step, "the answer is…" is part of its text.
        is_step = _HEADING.search(text) is not None
        if last.startswith("\\boxed") or not is_step:
            found = AnswerReader.of(ledger).final(last if is_step else text)
            return found.answer if found else None
        number, sections = _sections(text)
        if not sections["derived fact"]:
            return None
        return Draft(
            label=f"S{number}",
            text=sections["derived fact"][0],
            quoted=_stated(sections["premises"]),
            assumptions=_stated(sections["explanation"]),
        )

    def begins_step(self, text: str) -> bool:
        return bool(_HEADING.search(text) or (text.strip() and awaits_answer(text)))

    def show_step(self, step: Step) -> str:
        lines = [
            f"Step {str(step.id).removeprefix('S')}{mark(step)}:",
            "Premises:",
            *(f"- {each.text}" for each in step.quoted),
            f"Explanation: {' '.join(each.text for each in step.assumptions) or 'None'}",
            f"Derived Fact: {step.text}\n",
        ]
        return "\n".join(lines)

    def show_answer(self, answer: Answer) -> str:
        return f"\\boxed{{{answer.text}}}"

    def step_feedback(self, step: Step, ledger: Ledger) -> Feedback:
        return Feedback(f'Checker: "{step.text}" was removed, as {step.reason}.\n')


def _sections(text: str) -> tuple[str, dict[str, list[str]]]:
    """The step's number, and the lines under each of its headings."""
    number, sections = "", defaultdict[str, list[str]](list)
    parts = _HEADING.split(text)
    for counted, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        number = counted or number
        lines = (_BULLET.sub("", line).strip() for line in body.split("\n"))
        sections[(name or "step").lower()] += [line for line in lines if line]
    return number, sections


def _stated(lines: list[str]) -> tuple[str, ...]:
    return tuple(line for line in dict.fromkeys(lines) if not _NOTHING.fullmatch(line))
