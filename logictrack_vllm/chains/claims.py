"""What a free-form chain says, one claim at a time."""

from dataclasses import dataclass
from enum import StrEnum

from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import FormulaField, Frozen
from logictrack_vllm.reading.problem import ReadBy, SetAside


class Kind(StrEnum):
    """What a claim says of its formula."""

    HOLDS = "holds"
    INFERRED = "inferred"
    """It follows from what the chain has said."""
    QUOTED = "quoted"
    """A premise says it."""
    DENIED = "denied"
    OPEN = "open"
    UNPROVABLE = "unprovable"
    POSSIBLE = "possible"
    UNSTATED = "unstated"
    """No premise says it, though it may follow."""
    ONLY = "only"
    """No premise gives another fact about its subject."""
    SUM = "sum"
    """It is written out in figures, and has no formula."""
    ANSWER = "answer"
    UNREAD = "unread"
    """It may assert something, and we cannot tell what."""

    # Only saved audits have these.
    UNMENTIONED = "unmentioned"
    UNLINKED = "unlinked"
    UNRELATED = "unrelated"
    SILENT = "silent"
    EXHAUSTED = "exhausted"
    MET = "met"
    UNMET = "unmet"

    @property
    def affirms(self) -> bool:
        return self in (Kind.HOLDS, Kind.INFERRED, Kind.QUOTED)

    @property
    def asserts(self) -> bool:
        return self.affirms or self is Kind.DENIED


class Claim(Frozen):
    """Part of what the chain's `sentence` on that `line` says. `text` is its formula in words.

    `because` has the numbers of the claims that the sentence gives as its reasons, and `assuming`
    what the chain has supposed by then. A `doubt` says why it is unread or may be misread, and an
    `excuse` how it may be right even if it fails.
    """

    number: int = 0
    line: int
    sentence: str
    kind: Kind
    text: str
    formula: FormulaField | None = None
    read_by: ReadBy | None = None
    cited: tuple[str, ...] = ()
    because: tuple[int, ...] = ()
    assuming: tuple[str, ...] = ()
    doubt: str | None = None
    excuse: str | None = None


@dataclass(frozen=True)
class Argument:
    """Reasons come before what they are reasons for. Only what asserts nothing is `skipped`."""

    claims: tuple[Claim, ...]
    skipped: tuple[SetAside, ...]
    answer: Answer | None
    is_read_by_model: bool
