"""The lines that a reasoner writes: their grammar, and how they are read and shown."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from outlines.types.dsl import Regex, String, Term, either, optional, to_regex, zero_or_more

from logictrack_vllm.audit.citations import MAX_CITED
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Status, Step, StepStatus


@dataclass(frozen=True)
class Draft:
    """A step as it was written, before any check. `label` is the id that its writer gave it."""

    label: str
    text: str
    cited: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    open: bool = False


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


# Free text has no "<", which is how xgrammar would let a special token in.
_SENTENCE = Regex(r"[^\n< ][^\n<]*")
_ASSUMPTIONS = Regex(r"[^\n<: ][^\n<:]*")
_LINE_ID = Regex("[PS][1-9][0-9]*")
_CITATIONS = String("From ") + _LINE_ID + (String(", ") + _LINE_ID).at_most(MAX_CITED - 1)
_GROUNDS = either(_CITATIONS + optional(String(", assuming ") + _ASSUMPTIONS), "Open")
_STEP = Regex(r"S[1-9][0-9]*\. ") + _GROUNDS + String(": ") + _SENTENCE + Regex(r"\n")

# A remote reasoner is bound by no grammar, so reading allows for Markdown and loose spacing.
_WRITTEN_STEP = re.compile(
    r"\W*S(?:tep)? ?(?P<number>\d+)\W+(?:(?P<open>Open)|From\b(?P<cited>[^:]*?)"
    r"(?:assuming(?: that)?(?P<assumptions>[^:]*))?)\W*?:(?P<text>.*)",
    re.IGNORECASE,
)
_WRITTEN_ANSWER = re.compile(r"\W*(?:Final )?Answer\W*?:(?P<text>.*\w.*)", re.IGNORECASE)
_SYNONYMS = {"yes": Label.TRUE, "no": Label.FALSE, "uncertain": Label.UNKNOWN}


def grammar(ledger: Ledger, expect: Expect) -> str:
    values = _answer_values(ledger)
    lines: Term = String("Answer: ") + (either(*values) if values else _SENTENCE)
    if expect is Expect.STEP:
        lines = _STEP.one_or_more() + lines
    elif expect is Expect.STEP_OR_ANSWER:
        lines = zero_or_more(_STEP) + lines
    # Outlines escapes spaces, and xgrammar logs a warning for each.
    return to_regex(lines).replace("\\ ", " ")


def read_line(line: str, ledger: Ledger) -> Draft | Answer | None:
    line = line.replace("**", "").strip()
    if step := _WRITTEN_STEP.fullmatch(line):
        cited = dict.fromkeys(re.findall(r"[PS]\d+", step["cited"] or ""))
        assumptions = (part.strip() for part in (step["assumptions"] or "").split(";"))
        return Draft(
            label=f"S{step['number']}",
            text=step["text"].strip(),
            cited=tuple(cited)[:MAX_CITED],
            assumptions=tuple(filter(None, assumptions)),
            open=step["open"] is not None,
        )
    if answer := _WRITTEN_ANSWER.fullmatch(line):
        return _read_answer(answer["text"].strip(), _answer_values(ledger))
    return None


def show_step(step: Step) -> str:
    """The client's line. A mark stands in front, where no model text or stop string can hide it."""
    mark = {StepStatus.VERIFIED: "", StepStatus.CONDITIONAL: " [conditional]"}.get(
        step.status, f" [not verified: {step.status}]"
    )
    lines = ", ".join(step.uses if step.status.proved else step.cited)
    grounds = "Open" if step.open else f"From {lines or 'no line'}"
    if step.assumptions:
        grounds += ", assuming " + "; ".join(each.text for each in step.assumptions)
    return f"{step.id}{mark}. {grounds}: {step.text}\n"


def show_answer(answer: Answer | None, status: Status, reason: str | None) -> str:
    """The client's last line, after a warning unless everything was verified."""
    warning = "" if status is Status.VERIFIED else f"[{status}: {reason}]\n"
    return f"{warning}Answer: {answer.text}" if answer else warning


def _answer_values(ledger: Ledger) -> list[str]:
    if ledger.claim:
        return [label.value for label in Label]
    return [str(option.id) for option in ledger.options]


def _read_answer(text: str, values: list[str]) -> Answer | None:
    if not values:
        return Answer(text, None)
    word = re.findall(r"\w+", text)[0].lower()
    word = _SYNONYMS.get(word, word).lower()
    return next((Answer(value, value) for value in values if value.lower() == word), None)
