"""What a reasoner writes, in any format: steps, then an answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Sentence, Step, StepStatus

BACKTRACK = "<backtrack>"
"""With this one token, a trained reasoner takes back the step before it."""


@dataclass(frozen=True)
class Draft:
    """A step as it was written, before any check. `label` is the id that its writer gave it.

    It rests on lines that it has `cited` by id, or on sentences that it has `quoted`.
    Its writer has `retracted` it if `<backtrack>` follows.
    """

    label: str
    text: str
    cited: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    open: bool = False
    quoted: tuple[str, ...] = ()
    hinted: bool = False
    retracted: bool = False

    def as_step(self, ledger: Ledger, status: StepStatus) -> Step:
        return Step(
            id=ledger.next_id,
            text=self.text,
            status=status,
            open=self.open,
            hinted=self.hinted,
            cited=self.cited,
            quoted=tuple(Sentence(text=text) for text in self.quoted),
            assumptions=numbered(ledger.next_id, (Sentence(text=t) for t in self.assumptions)),
        )


@dataclass(frozen=True)
class Answer:
    """`value` is None where the question is open."""

    text: str
    value: str | None


class Expect(Enum):
    """What the grammar lets the reasoner write next."""

    STEP = auto()
    STEP_OR_ANSWER = auto()
    ANSWER = auto()


class Training(Enum):
    """What a reasoner was fine-tuned to write: nothing, steps, or steps and `<backtrack>`."""

    NONE = auto()
    STEPS = auto()
    BACKTRACKS = auto()


class Hint(IntEnum):
    """How much feedback gives away: nothing, which lines to use, or what to conclude."""

    NONE = 0
    LINES = 1
    CONCLUSION = 2


@dataclass(frozen=True)
class Feedback:
    text: str
    hint: Hint = Hint.NONE


@dataclass(frozen=True)
class Steer:
    """Feedback in the form of a grammar: what the next step may be, and answers to leave out.

    One of the `steps` that has no text may conclude anything from its lines. With `is_free`, any
    step may have words that the problem's phrasebook lacks.
    """

    steps: tuple[Draft, ...] = ()
    is_free: bool = False
    barred: frozenset[str] = frozenset()


def numbered(step_id: str | None, assumptions: Iterable[Sentence]) -> tuple[Sentence, ...]:
    counted = enumerate(assumptions, 1)
    return tuple(each.model_copy(update={"id": f"{step_id}.{n}"}) for n, each in counted)


def mark(step: Step) -> str:
    """It stands in front of a step's text, where no model text or stop string can hide it."""
    if step.status in (StepStatus.VERIFIED, StepStatus.NOT_AUDITED):
        return ""
    return " [conditional]" if step.status.proved else f" [not verified: {step.status}]"


def answer_values(ledger: Ledger) -> list[str]:
    if ledger.claim:
        return [label.value for label in Label]
    return [str(option.id) for option in ledger.options]
