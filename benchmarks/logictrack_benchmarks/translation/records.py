"""What a run finds out about each row and step. docs/evaluation.md has the format."""

from typing import Literal

from logictrack_benchmarks.translation.decisions import Decided
from logictrack_benchmarks.translation.equivalence import Match
from logictrack_vllm.audit.trace import FormulaField, Record, StepStatus
from logictrack_vllm.reading.problem import ReadBy


class Detail(Record):
    """One line of a file."""

    version: Literal[2] = 2


class Translated(Record):
    """`gold` is there only where it is in the sentence's own words."""

    id: str | None
    text: str
    formula: FormulaField | None
    read_by: ReadBy | None
    reason: str | None
    gold: FormulaField | None
    match: Match | None


class Sentences(Detail):
    """A row's sentences."""

    benchmark: str
    tier: str | None
    row: str
    sentences: tuple[Translated, ...]


class Outcome(Sentences):
    """`by_gold` is gold logic's answer in our words, and `label` the benchmark's in its own."""

    decided: Decided
    by_gold: str | None
    label: str
    right: bool

    @property
    def agrees(self) -> bool:
        """With gold logic or, where the row has none, with the label."""
        return self.decided.answer == self.by_gold if self.by_gold else self.right


class Checked(Detail):
    """A step and the product's verdict. With no `damage` it is correct."""

    benchmark: str
    row: str
    damage: str | None
    text: str
    cited: tuple[str, ...]
    dropped: str | None
    formula: FormulaField | None
    status: StepStatus
    reason: str | None
