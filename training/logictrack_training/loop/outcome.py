"""How a round ended."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal, Self

from logictrack_benchmarks.harness import Flips
from logictrack_vllm.adapters.rehearsal import Grade
from logictrack_vllm.audit.trace import Record
from logictrack_vllm.files import read_record

SIGNIFICANCE = 0.05
FEWEST_PROBLEMS = next(n for n in count(1) if Flips(lost=0, won=n).p_value < SIGNIFICANCE)
"""On fewer, not even a candidate that is better on all of them could pass the test."""


@dataclass(frozen=True)
class Grades:
    """A model's, for each problem that it was judged on."""

    model: str
    by_problem: Mapping[object, Grade]


class Standing(Record):
    """Of its `rows`, how many got at least each grade. Version 1 did not count `unaided`."""

    model: str
    rows: int
    right: int
    proved: int
    unaided: int | None = None

    @classmethod
    def of(cls, grades: Grades) -> Self:
        counts = Counter(grades.by_problem.values())
        return cls(
            model=grades.model,
            rows=counts.total(),
            right=counts.total() - counts[Grade.WRONG],
            proved=counts[Grade.PROVED] + counts[Grade.UNAIDED],
            unaided=counts[Grade.UNAIDED],
        )

    def __str__(self) -> str:
        unaided = "" if self.unaided is None else f" ({self.unaided} with no rewind)"
        return f"{self.right} right and {self.proved} proved{unaided} of {self.rows}"


class Outcome(Record):
    """Version 2 adds `flips`: the problems on which the candidate's grade is lower, and higher."""

    version: Literal[1, 2] = 2
    incumbent: Standing
    candidate: Standing
    flips: Flips | None = None

    @classmethod
    def between(cls, incumbent: Grades, candidate: Grades) -> Self:
        old, new = incumbent.by_problem, candidate.by_problem
        gains = [new[problem].rank - old[problem].rank for problem in old]
        flips = Flips(lost=sum(each < 0 for each in gains), won=sum(each > 0 for each in gains))
        return cls(incumbent=Standing.of(incumbent), candidate=Standing.of(candidate), flips=flips)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        return read_record(cls, path) if path.exists() else None

    @property
    def swapped(self) -> bool:
        return self._objection is None

    @property
    def _objection(self) -> str | None:
        old, new, flips = self.incumbent, self.candidate, self.flips
        if new.right < old.right or new.proved < old.proved:
            return f"it has fewer {'right' if new.right < old.right else 'proved'} answers"
        if self.version == 1:  # It swapped on any gain, and later rounds went on from there.
            return None if new.right + new.proved > old.right + old.proved else "it is no better"
        if not flips or flips.won <= flips.lost:
            return "it is no better"
        return None if flips.p_value < SIGNIFICANCE else "its gain may be luck"

    def __str__(self) -> str:
        text = f"{self.candidate}, against {self.incumbent} for {self.incumbent.model}. "
        if flips := self.flips:
            text += f"Better on {flips.won} and worse on {flips.lost} (p = {flips.p_value:.2g}). "
        return text + ("Swapped in" if self.swapped else f"Not swapped in: {self._objection}")
