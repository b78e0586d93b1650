"""A run's results, as JSON and as Markdown."""

from collections.abc import Iterable
from typing import Literal

from logictrack_benchmarks.accuracy.metrics import Estimate
from logictrack_benchmarks.accuracy.tables import markdown_table, markdown_text
from logictrack_vllm.audit.trace import Record


class Share(Record):
    """`count` of `n`, with Wilson's interval unless `n` is 0."""

    count: int
    n: int
    estimate: Estimate | None

    @classmethod
    def of(cls, values: Iterable[bool]) -> "Share":
        listed = list(values)
        return cls(
            count=sum(listed), n=len(listed), estimate=Estimate.of(listed) if listed else None
        )

    def __str__(self) -> str:
        if (share := self.estimate) is None:
            return "–"
        interval = f"{100 * share.low:.1f}–{100 * share.high:.1f}"
        return f"{self.count}/{self.n} {share.mean:.1%} ({interval})"


Line = dict[str, str | int | Share]


class Report(Record):
    version: Literal[1] = 1
    translator: str
    split: str
    seed: int
    settings: dict[str, int | float]
    tables: dict[str, list[Line]]

    def markdown(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.settings.items())
        parts = [
            f"# {markdown_text(self.translator)}",
            f"Split {self.split}, seed {self.seed}; {settings}. Intervals are Wilson's, at 95%.",
        ]
        for title, lines in self.tables.items():
            parts += [f"## {markdown_text(title)}", markdown_table([{**line} for line in lines])]
        return "\n\n".join(parts) + "\n"
