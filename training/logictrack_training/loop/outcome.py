"""How a round ended."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from logictrack_benchmarks.accuracy.records import Result
from logictrack_benchmarks.accuracy.scores import Score
from logictrack_vllm.audit.trace import Record
from logictrack_vllm.engines.stored import read_record


class Standing(Record):
    """A model on the validation rows. `proved` answers are right, with every step verified."""

    model: str
    rows: int
    proved: int
    right: int

    @classmethod
    def of(cls, results: Iterable[Result]) -> Self:
        results = list(results)
        chains = [Score.of(result).chain for result in results]
        return cls(
            model=results[0].setup.model,
            rows=len(chains),
            proved=sum(each.right and 0 < each.steps == each.verified for each in chains),
            right=sum(each.right for each in chains),
        )

    def beats(self, other: "Standing") -> bool:
        """More proofs never make up for fewer right answers, nor the other way round."""
        mine, theirs = (self.proved, self.right), (other.proved, other.right)
        return self.proved >= other.proved and self.right >= other.right and mine != theirs

    def __str__(self) -> str:
        return f"{self.right} right and {self.proved} proved of {self.rows}"


class Outcome(Record):
    version: Literal[1] = 1
    incumbent: Standing
    candidate: Standing

    @classmethod
    def read(cls, path: Path) -> Self | None:
        return read_record(cls, path) if path.exists() else None

    @property
    def swapped(self) -> bool:
        return self.candidate.beats(self.incumbent)

    def __str__(self) -> str:
        verdict = "Swapped in" if self.swapped else "Not swapped in"
        return f"{self.candidate}, against {self.incumbent} for {self.incumbent.model}. {verdict}"
