"""What a free-form chain says, one claim at a time."""

from dataclasses import dataclass
from enum import StrEnum

from logictrack_vllm.audit.problem import Problem, SetAside
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Record


class Kind(StrEnum):
    """What a claim says of its sentence."""

    HOLDS = "holds"
    QUOTED = "quoted"
    """A premise says it."""
    DENIED = "denied"
    OPEN = "open"
    UNPROVABLE = "unprovable"
    POSSIBLE = "possible"
    UNSTATED = "unstated"
    """No premise says it, though it may follow."""
    UNMENTIONED = "unmentioned"
    """No premise says it, or its opposite."""
    UNLINKED = "unlinked"
    """No premise speaks of all the things that it names."""
    ANSWER = "answer"
    UNREAD = "unread"
    """It may assert something, and we cannot tell what."""

    @property
    def asserts(self) -> bool:
        return self in (Kind.HOLDS, Kind.QUOTED, Kind.DENIED)


class Claim(Record):
    """`text` is a plain sentence, taken from the chain's `sentence` on that `line`.

    `because` has the numbers of the claims that the sentence gives as its reasons. A `doubt` says
    where `text` may not be what was meant.
    """

    number: int
    line: int
    sentence: str
    kind: Kind
    text: str
    cited: tuple[str, ...] = ()
    because: tuple[int, ...] = ()
    assuming: tuple[str, ...] = ()
    doubt: str | None = None


@dataclass(frozen=True)
class Prose:
    """Reasons come before what they are reasons for. Only what asserts nothing is `skipped`."""

    problem: Problem
    reasoning: str
    claims: tuple[Claim, ...]
    skipped: tuple[SetAside, ...]
    answer: Answer | None
