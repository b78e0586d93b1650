"""The problems of a loop: a few to judge adapters by, and the rest to collect on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from logictrack_benchmarks.data import BENCHMARKS, Row, load, stories


@dataclass(frozen=True)
class Rows:
    validation: list[Row]
    pools: list[list[Row]]

    @classmethod
    def load(
        cls, names: Sequence[str], data: Path | None, validation: int, *, labelled: bool = True
    ) -> Self:
        """Of a published benchmark, the train split. A user's own file is used whole."""
        rows = cls([], [])
        for name in dict.fromkeys(names):
            published = name.partition("=")[0].lower() in BENCHMARKS
            loaded = load(
                name, data=data, split="train" if published else "test", labelled=labelled
            )
            apart = loaded[:validation]
            pool = stories.unlike(loaded[validation:], apart, reworded=False)
            if not pool:
                raise ValueError(
                    f"{name} has {len(loaded)} rows, and none is left to collect on once "
                    f"{len(apart)} and those with their premises are kept apart. Lower --validation"
                )
            rows.validation.extend(apart)
            rows.pools.append(pool)
        return rows

    def of_round(self, number: int, count: int) -> list[Row]:
        """The next `count` of each benchmark. When a pool runs out it starts again."""
        first = (number - 1) * count
        return [
            pool[(first + index) % len(pool)]
            for pool in self.pools
            for index in range(min(count, len(pool)))
        ]
