"""What is being asked: premises, and a claim, options or an open question."""

from dataclasses import dataclass
from string import ascii_uppercase

from logictrack_vllm.logic.formula import Formula


class ProblemError(ValueError):
    """A problem cannot be audited as it was given. The message names the cause."""


class NoProblem(ProblemError):
    """The messages hold nothing to audit."""


@dataclass(frozen=True)
class Statement:
    """A sentence that stands alone, and its formula if a person reviewed one.

    `typed` is what the user wrote, where we reworded it: a question, or a resolved pronoun.
    """

    text: str
    formula: Formula | None = None
    typed: str | None = None


@dataclass(frozen=True)
class SetAside:
    """A sentence of the messages that is not a premise."""

    text: str
    reason: str


@dataclass(frozen=True)
class RuleSetId:
    name: str
    sha256: str


@dataclass(frozen=True)
class Problem:
    """With neither a claim nor options, `question` is an open one.

    `doubts` says where the reading may have changed or missed something that matters. Any doubt
    caps the answer at `conditional`. `rules` names the rule set that the premises start with.
    """

    premises: tuple[Statement, ...]
    claim: Statement | None = None
    options: tuple[Statement, ...] = ()
    question: str | None = None
    set_aside: tuple[SetAside, ...] = ()
    doubts: tuple[str, ...] = ()
    rules: RuleSetId | None = None

    @property
    def goals(self) -> tuple[Statement, ...]:
        return (self.claim,) if self.claim else self.options

    @property
    def asking(self) -> str:
        """The claim, or the question and its options, as a prompt puts them."""
        if self.claim:
            return f"Claim: {self.claim.text}"
        options = (f"{option_id(i)}) {each.text}" for i, each in enumerate(self.options))
        return "\n".join([f"Question: {self.question or 'Which option follows?'}", *options])


def premise_id(index: int) -> str:
    return f"P{index + 1}"


def option_id(index: int) -> str:
    return ascii_uppercase[index]
