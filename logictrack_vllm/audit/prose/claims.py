"""What a free-form chain says, one claim at a time."""

from dataclasses import dataclass
from enum import StrEnum

from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Record
from logictrack_vllm.reading.problem import Problem, SetAside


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
    """No premise speaks of both of the properties that it names."""
    UNRELATED = "unrelated"
    """They are unlinked, and neither tells anything of the other."""
    SILENT = "silent"
    """Nothing is settled of a thing's colour, size or the like."""
    ONLY = "only"
    """Nothing else is settled of its subject."""
    EXHAUSTED = "exhausted"
    """Nothing is settled of a thing but what the chain has said."""
    MET = "met"
    """The conditions of the last rule are proved of a thing."""
    UNMET = "unmet"
    ANSWER = "answer"
    UNREAD = "unread"
    """It may assert something, and we cannot tell what."""

    @property
    def asserts(self) -> bool:
        return self in (Kind.HOLDS, Kind.QUOTED, Kind.DENIED)

    @property
    def withholds(self) -> bool:
        return self in (Kind.OPEN, Kind.UNPROVABLE, Kind.UNSTATED, Kind.UNMENTIONED)

    @property
    def names_topic(self) -> bool:
        """Whether the claim's text is no sentence."""
        about_things = (Kind.SILENT, Kind.EXHAUSTED, Kind.MET, Kind.UNMET)
        return self in (Kind.UNLINKED, Kind.UNRELATED, *about_things)


class Claim(Record):
    """`text` is a plain sentence, taken from the chain's `sentence` on that `line`.

    `because` has the numbers of the claims that the sentence gives as its reasons. A `doubt` says
    where `text` may not be what was meant, and an `excuse` how it may be right even if it fails.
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
    excuse: str | None = None


@dataclass(frozen=True)
class Prose:
    """Reasons come before what they are reasons for. Only what asserts nothing is `skipped`."""

    problem: Problem
    reasoning: str
    claims: tuple[Claim, ...]
    skipped: tuple[SetAside, ...]
    answer: Answer | None
    supposes: bool
