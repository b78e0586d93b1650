"""What a reasoner writes, in any format: steps, then an answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Sentence, Step, StepStatus
from logictrack_vllm.logic.arithmetic import fixed_value
from logictrack_vllm.logic.formula import Number
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.text import term_text

BACKTRACK = "<backtrack>"
"""With this one token, a trained reasoner takes back the step before it."""

_WRITTEN_VALUE = re.compile(r"\d{4}-\d\d-\d\d|-?\d+(?:[./]\d+)?")
_SYNONYMS = {"yes": Label.TRUE, "no": Label.FALSE, "uncertain": Label.UNKNOWN}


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


def read_answer(text: str, ledger: Ledger) -> Answer | None:
    """None unless the text starts with one of the answers that the question allows."""
    words, values = re.findall(r"\w+", text), answer_values(ledger)
    if not words:
        return None
    if ledger.quantity:
        return read_value(text)
    if not values:
        return Answer(text, None)
    word = words[0].lower()
    word = _SYNONYMS.get(word, word).lower()
    return next((Answer(value, value) for value in values if value.lower() == word), None)


def as_asked(answer: Answer, ledger: Ledger) -> Answer:
    """A finished chain's answer is found before the reading shows what an open question asks."""
    return answer if answer.value else read_answer(answer.text, ledger) or answer


def mark(step: Step) -> str:
    """It stands in front of a step's text, where no model text or stop string can hide it."""
    if step.status in (StepStatus.VERIFIED, StepStatus.NOT_AUDITED):
        return ""
    return " [conditional]" if step.status.proved else f" [not verified: {step.status}]"


def read_value(text: str) -> Answer | None:
    """One number or date, in the solver's spelling. Units and currencies may stand around it."""
    bare = re.sub(r"(?<=\d),(?=\d{3}\b)|[$£€]", "", text)
    found = _WRITTEN_VALUE.findall(re.sub(r"(?<![\w.])\.(?=\d)", "0.", bare))
    if not found:
        is_unknown = re.match(r"\W*(unknown|uncertain)\b", text, re.IGNORECASE)
        return Answer(Label.UNKNOWN.value, Label.UNKNOWN.value) if is_unknown else None
    try:
        (written,) = found
        term = parse_term(written)
    except ValueError:
        return None
    number = fixed_value(term)
    value = term_text(term if isinstance(term, Number) or number is None else Number(number))
    return Answer(value, value)


def answer_values(ledger: Ledger) -> list[str]:
    if ledger.claim:
        return [label.value for label in Label]
    return [str(option.id) for option in ledger.options]
