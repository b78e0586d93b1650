"""A finished chain, read in a method's format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from logictrack_vllm.audit.answer_reader import AnswerReader, is_markup
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.seam import Format
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.reading.problem import Problem, ProblemError

MAX_STEP_CHARACTERS = 10_000
MAX_STEP_LINES = 100

_WORD = re.compile(r"[^\W\d]+")
_AROUND_STEPS = {"step", "and", "that", "n", "a", "needed", "required"}


@dataclass(frozen=True)
class Chain:
    drafts: tuple[Draft, ...]
    answer: Answer | None


def read_chain(text: str, problem: Problem, format: Format, max_steps: int) -> Chain:
    """Raises `ProblemError` at any other text, which a `verified` trace would seem to cover."""
    drafts: list[Draft] = []
    answer: Answer | None = None
    for number, content in _contents(text, format, Ledger.untranslated(problem)):
        if answer:
            raise ProblemError(f"line {number} of reasoning comes after the answer")
        if isinstance(content, Answer):
            answer = content
        elif len(drafts) < max_steps:
            drafts.append(content)
        else:
            raise ProblemError(f"reasoning has more steps than the budget of {max_steps}")
    return Chain(tuple(drafts), answer)


def dropped_word(text: str, draft: Draft, format: Format, ledger: Ledger) -> str | None:
    """A word that was lost when `text` was read as `draft`, so that nothing would check it."""
    shown = format.show_step(draft.as_step(ledger, StepStatus.NOT_AUDITED))
    known = _AROUND_STEPS.union(_WORD.findall(shown.lower()))
    return next((word for word in _WORD.findall(text) if word.lower() not in known), None)


def _contents(text: str, format: Format, ledger: Ledger) -> Iterator[tuple[int, Draft | Answer]]:
    pending, reader = "", AnswerReader.of(ledger)
    for number, line in enumerate(text.split("\n"), 1):
        if is_markup(line) and "<answer>" not in line:
            continue
        where, pending = f"line {number} of reasoning", f"{pending}{line}\n"
        if len(pending) > MAX_STEP_CHARACTERS:
            raise ProblemError(f"the step at {where} is over {MAX_STEP_CHARACTERS:,} characters")
        if pending.count("\n") > MAX_STEP_LINES:
            raise ProblemError(f"the step at {where} is over {MAX_STEP_LINES} lines")
        if content := format.read(pending, ledger):
            if isinstance(content, Answer):
                if not reader.bare(pending):
                    raise ProblemError(f"{where} has more than an answer, and would go unchecked")
            elif stray := dropped_word(pending, content, format, ledger):
                raise ProblemError(f'"{stray}", at or before {where}, would go unchecked')
            yield number, content
            pending = ""
        elif not format.begins_step(pending):
            raise ProblemError(f"{where} is neither a step nor an answer")
    if pending:
        raise ProblemError("the last step of reasoning is unfinished")
