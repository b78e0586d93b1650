"""What is being asked: premises, and a claim, options or an open question."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from string import ascii_uppercase

from logictrack_vllm.english.glossary import Glossary
from logictrack_vllm.logic.formula import Formula

NOT_NEEDED = "not needed for the question"
"""Why the model reader sets a sentence aside."""
ANSWER = "answer"
"""The name, in a quantity's formula, of the value that is asked for."""


class ProblemError(ValueError):
    """A problem cannot be audited as it was given. The message names the cause."""


class NoProblem(ProblemError):
    """The messages hold nothing to audit."""


class ReadBy(StrEnum):
    """Where a formula came from."""

    REVIEW = "review"
    CLIENT = "client"
    GRAMMAR = "grammar"
    MODEL = "model"


@dataclass(frozen=True)
class Statement:
    """A sentence that stands alone, and its formula once it has been read.

    `typed` is what the user wrote, where it was reworded, and `reason` says why there is no
    formula. One that is `assumed` is the model's own, and comes from no sentence.
    """

    text: str
    formula: Formula | None = None
    typed: str | None = None
    read_by: ReadBy | None = None
    reason: str | None = None
    assumed: bool = False
    section: str | None = None

    @classmethod
    def given(cls, text: str, formula: Formula | None, by: ReadBy = ReadBy.CLIENT) -> "Statement":
        return cls(" ".join(text.split()), formula, read_by=by if formula else None)


@dataclass(frozen=True)
class SetAside:
    """A sentence of the messages, or of a policy, that is not a premise."""

    text: str
    reason: str
    section: str | None = None


@dataclass(frozen=True)
class RuleSetId:
    name: str
    sha256: str


@dataclass(frozen=True)
class Policy:
    """A reviewed rule set, as requests use it.

    `text` is in the operator's own words, and `names` are the things that its rules name.
    `unruled` is what the policy says that no rule could, such as what it leaves to judgement.
    """

    rules: RuleSetId
    premises: tuple[Statement, ...]
    glossary: Glossary
    names: frozenset[str]
    text: str
    doubts: tuple[str, ...]
    unruled: tuple[SetAside, ...]


@dataclass(frozen=True)
class Typed:
    """The messages in their own words, which is how a model reads them.

    They stand for all but the first `given` premises, and for the question if it is `asked` in
    them. `unclear` says why their sentences cannot be read one at a time. `dialogue` is `user`
    with all that the assistant said, and `alone` the problem if the last message begins a new one.
    """

    system: str
    user: str
    given: int
    asked: bool
    unclear: str | None = None
    dialogue: str | None = None
    alone: "Problem | None" = None


@dataclass(frozen=True)
class Problem:
    """It asks for a claim, an option or a `quantity`. With none of them, `question` is an open one.

    `doubts` says where the reading may have changed or missed something that matters. Any doubt
    caps the answer at `conditional`. The premises start with those of the `policy`.
    """

    premises: tuple[Statement, ...]
    claim: Statement | None = None
    options: tuple[Statement, ...] = ()
    question: str | None = None
    set_aside: tuple[SetAside, ...] = ()
    doubts: tuple[str, ...] = ()
    policy: Policy | None = None
    quantity: Statement | None = None
    typed: Typed | None = None

    @property
    def rules(self) -> RuleSetId | None:
        return self.policy.rules if self.policy else None

    @property
    def goals(self) -> tuple[Statement, ...]:
        return (self.claim,) if self.claim else self.options

    @property
    def statements(self) -> tuple[Statement, ...]:
        return (*self.premises, *self.goals)

    def restated(self, statements: Iterable[Statement]) -> "Problem":
        """With these in the place of its `statements`."""
        new = tuple(statements)
        premises, goals = new[: len(self.premises)], new[len(self.premises) :]
        if self.claim:
            return replace(self, premises=premises, claim=goals[0])
        return replace(self, premises=premises, options=goals)

    @property
    def asking(self) -> str:
        """The claim, or the question and its options, as a prompt puts them."""
        if self.claim:
            return f"Claim: {self.claim.text}"
        if self.quantity:
            return f"Question: {self.quantity.text}"
        options = (f"{option_id(i)}) {each.text}" for i, each in enumerate(self.options))
        return "\n".join([f"Question: {self.question or 'Which option follows?'}", *options])


def premise_id(index: int) -> str:
    return f"P{index + 1}"


def option_id(index: int) -> str:
    return ascii_uppercase[index]
