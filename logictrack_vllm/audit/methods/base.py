"""What a method is: the format that the reasoner writes in, and the auditor that checks it."""

import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from logictrack_vllm.audit.answer_reader import AnswerReader, is_markup
from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import Answer, Draft, Expect, Feedback, Steer, Training
from logictrack_vllm.audit.trace import Status, Step, StepStatus
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.calibration import Calibration
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.model import Message, Model
from logictrack_vllm.reading.problem import Problem, ProblemError
from logictrack_vllm.settings import Settings


@dataclass(frozen=True)
class Tools:
    """What an auditor may use in one request."""

    pool: SolverPool
    translator: Model
    judge: Model
    settings: Settings
    caches: Caches
    cache_salt: str | None = None
    trained: Model | None = None
    """A translator that was trained on single sentences, and knows only their shorthand."""
    calibration: Callable[[], Awaitable[Calibration | None]] | None = None
    """Looks up the translator's record."""
    live: bool = False
    """Whether the reasoner can try again, unlike the writer of a finished chain."""
    reader: Model | None = None
    """An adapter that reads problems in the translator's place. The record is then of both."""


class Format(Protocol):
    @property
    def training(self) -> Training:
        """What it takes the reasoner to have learnt."""

    def briefing(self, problem: Problem, system: str) -> list[Message]:
        """The reasoner's prompt. `system` is the user's own, which follows our instructions."""

    def grammar(self, ledger: Ledger, expect: Expect, steer: Steer) -> str:
        """A regular expression for the rest of the reply. `read` takes whatever it allows."""

    def read(self, text: str, ledger: Ledger) -> Draft | Answer | None:
        """The step or the answer that these whole lines make, if they make one."""

    def begins_step(self, text: str) -> bool:
        """Whether lines that make nothing yet may become a step with the lines that follow."""

    def show_step(self, step: Step) -> str:
        """The client's text, marked unless the step is verified or was not to be checked."""

    def show_answer(self, answer: Answer) -> str: ...

    def step_feedback(self, step: Step, ledger: Ledger) -> Feedback:
        """What takes the place of a rewound step in the reasoner's context."""


class Auditor(Protocol):
    """Checks the steps of any path from its ledger. It raises neither model nor solver errors."""

    runs_ahead: bool
    """Whether the reasoner goes on while a step is checked."""

    async def open(self, problem: Problem) -> Ledger:
        """Comes first, once."""

    async def step(self, ledger: Ledger, draft: Draft) -> Step: ...

    def excuses(self, ledger: Ledger, step: Step) -> bool:
        """Whether the step is unproved through no fault of the reasoner's."""

    async def next_steps(self, ledger: Ledger) -> tuple[NextStep, ...]:
        """A hint: the steps that lead on to the answer, if it knows of any."""

    async def answer(self, ledger: Ledger, answer: Answer | None) -> Ruling: ...

    def status(self, ledger: Ledger, ruling: Ruling) -> tuple[Status, str | None]:
        """The status of the answer and its steps together, and the reason for it."""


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
