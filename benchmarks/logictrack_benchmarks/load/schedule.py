"""Which arm answers which rows, in which order, and when each request is due."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.load.records import Level, Workload


@dataclass(frozen=True)
class Heat:
    """A block for every arm, in this order, on the same rows and at the same arrival times."""

    level: Level
    round: int
    arms: Sequence[str]
    rows: Sequence[Row]
    arrivals: Sequence[float] | None


class Schedule:
    def __init__(self, workload: Workload, rows: Sequence[Row]) -> None:
        self.workload = workload
        self.largest_block = max(level.requests for level in workload.levels)
        self._rows = _one_for_each_premise_list(rows)
        if self.largest_block > len(self._rows):
            raise ValueError(
                f"a block needs {self.largest_block} problems with different premises, and "
                f"{workload.benchmark} has {len(self._rows)}: lower --requests or the load"
            )

    def warm_up(self) -> Heat:
        rows = self._rows[-self.workload.warm_up :]
        level = Level.of("concurrency", len(rows), len(rows))
        return Heat(level, 0, self.workload.arms, rows, None)

    def heats(self) -> Iterator[Heat]:
        """Rounds are outermost, so that a drift of the machine's speed touches every level."""
        arms = self.workload.arms
        for round in range(self.workload.rounds):
            for index, level in enumerate(self.workload.levels):
                first = (round + index) % len(arms)
                order = arms[first:] + arms[:first]
                rows, arrivals = self._slice(level, round), self._arrivals(level, round)
                yield Heat(level, round + 1, order, rows, arrivals)

    def _slice(self, level: Level, round: int) -> list[Row]:
        start = round * level.requests
        return [self._rows[(start + each) % len(self._rows)] for each in range(level.requests)]

    def _arrivals(self, level: Level, round: int) -> list[float] | None:
        if level.sweep != "rate":
            return None
        draws = random.Random(f"{self.workload.seed} {round}")
        gaps = (draws.expovariate(level.value) for _ in range(level.requests - 1))
        return list(accumulate(gaps, initial=0.0))


def repeated_premises(rows: Sequence[Row]) -> float:
    """The share of sentences that a trained translator could answer from its memory."""
    sentences = [sentence for row in rows for sentence in row.premises or ()]
    return 1 - len(set(sentences)) / len(sentences) if sentences else 0


def _one_for_each_premise_list(rows: Sequence[Row]) -> list[Row]:
    """Benchmarks ask several questions of one story, and only the first has new premises."""
    firsts: dict[object, Row] = {}
    for row in rows:
        firsts.setdefault(row.premises or row.message, row)
    return list(firsts.values())
