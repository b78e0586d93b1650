"""A finished chain as it comes in: its problem, and its sentences out of their markup."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from pydantic import Field, StrictBool, model_validator
from typing_extensions import TypedDict

from logictrack_vllm.audit import answer_reader
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.english.layout import split_sentences
from logictrack_vllm.english.tokens import plain
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.problem import NoProblem, Policy, Problem, ProblemError

MAX_CHARACTERS = 50_000
MAX_SENTENCES = 1_000

_SIGNS = {
    "×": "times cdot",
    "÷": "div",
    "≤": "le leq",
    "≥": "ge geq",
    "≠": "ne neq",
    "≈": "approx",
    "→": "to rightarrow Rightarrow implies",
    "¬": "neg lnot",
    "∧": "land wedge",
    "∨": "lor vee",
    "∀": "forall",
    "∃": "exists",
    "So": "therefore",
}
_COMMANDS = {name: sign for sign, names in _SIGNS.items() for name in names.split()}
_MARKER = re.compile(
    r"""^(?: [-*+•>]\s | \#+\s | (?:step\s|S)\d{1,3} (?: (?:[.:)]|\s[-–—])(?:\s|$) | $ )
    | \d{1,3}[.)]\s(?![-+×*/÷=]) | \(\d{1,3}\)\s(?![-+×*/÷=]) )+""",
    re.IGNORECASE | re.VERBOSE,
)
_REWRITES = [
    (re.compile(old), new)
    for old, new in (
        (r"(?<=\d)\*\*(?=\d)|(?<=\d )\*\*(?= \d)", "^"),
        (r"\*\*|__|</?(?:think|thinking|reasoning)>|&(?= ?=)|\\\\", ""),
        (r"(?<=[\d)%])( ?)\*( ?)(?=[-\d($])|(?<=\d)( )x( )(?=[\d($])", r"\1\3×\2\4"),
        (r"(?<=\d)( ?)(?=\\[dt]?frac)", " and "),
        (r"\\[dt]?frac ?\{([\d.]+)\} ?\{([\d.]+)\}", r"(\1/\2)"),
        (r"\\[dt]?frac ?\{([^{}]*)\} ?\{([^{}]*)\}", r"((\1)/(\2))"),
        (r"\^\{(\d+)\}", r"^\1"),
        (r"<answer>|^[$\s]*(?:\\[\[(] ?)?(?=\\boxed)", "Answer: "),
        (r"^([A-Z])\. ", r"\1) "),  # In "A. True" the stop ends no sentence.
    )
]
_RULING = " -=_*#~.:|$[]\\`"
"""A line of only these is a divider, a fence or a table's rule."""


class ChainSentence(NamedTuple):
    line: int
    text: str


@dataclass(frozen=True)
class Prose:
    """A chain in free form."""

    reasoning: str
    sentences: tuple[ChainSentence, ...]

    @classmethod
    def of(cls, reasoning: str) -> Self:
        """Raises `ProblemError` past a limit."""
        if len(reasoning) > MAX_CHARACTERS:
            raise ProblemError(f"reasoning is over {MAX_CHARACTERS:,} characters")
        sentences = tuple(_sentences(reasoning))
        if len(sentences) > MAX_SENTENCES:
            raise ProblemError(f"reasoning has more than {MAX_SENTENCES:,} sentences")
        return cls(reasoning, sentences)


def _sentences(reasoning: str) -> Iterator[ChainSentence]:
    for number, line in enumerate(re.split(r"\r\n?|\n", plain(reasoning)), 1):
        line = " ".join(line.split())
        for old, new in _REWRITES:
            line = old.sub(new, line)
        line = re.sub(r"\\([A-Za-z]+)", lambda found: _COMMANDS.get(found[1], found[0]), line)
        for sentence in split_sentences(_MARKER.sub("", line.strip())):
            text = _undressed(sentence)
            if text.strip(_RULING):
                yield ChainSentence(number, text)


def _undressed(sentence: str) -> str:
    """One that is too long is never read, so its markup does not matter."""
    return sentence if len(sentence) > MAX_SENTENCE_CHARACTERS else answer_reader.plain(sentence)


class _ChatTurn(TypedDict):
    role: Literal["system", "developer", "user", "assistant"]
    content: str


class ChainRequest(GivenParts):
    """`context` is the problem as a person would type it, and stands for a last user message."""

    reasoning: str
    context: str | None = None
    messages: list[_ChatTurn] = Field(default_factory=list, fail_fast=True)
    reflect: StrictBool = False

    @model_validator(mode="after")
    def _reasoning_is_text(self) -> Self:
        self.reasoning.encode()  # Refuses half of a surrogate pair.
        return self

    def posed(self, policies: Mapping[str, Policy]) -> Problem:
        """Raises a `ValueError` that says why there is none."""
        typed = [_ChatTurn(role="user", content=self.context)] if self.context else []
        try:
            return self.problem([*self.messages, *typed], policies, required=True)
        except NoProblem as error:
            advice = "Give a context that ends in a question, or premises and a claim."
            raise NoProblem(f"{error} {advice}") from None


class ChainRow(ChainRequest):
    """A row of a data set. The audit sees neither its `id` nor `gold`, the right answer."""

    id: str | int | None = None
    gold: StrictBool | str | None = None

    @property
    def request(self) -> ChainRequest:
        asked = {name: getattr(self, name) for name in ChainRequest.model_fields}
        return ChainRequest.model_construct(**asked)
