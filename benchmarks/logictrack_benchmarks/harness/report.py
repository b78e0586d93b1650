"""A report of any run: intervals, tables, and their Markdown and HTML."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import comb, sqrt
from statistics import NormalDist, fmean

from markdown_it import MarkdownIt

from logictrack_vllm.audit.trace import Frozen
from logictrack_vllm.cli.terminal import printable

Cells = dict[str, object]
"""One line of a table, by its headings."""

NOTHING = "–"
_Z = NormalDist().inv_cdf(0.975)


# An underscore inside a word is no markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")

_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 75em; margin: 2em auto; padding: 0 1em }}
h1 {{ margin-top: 2em }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ border-bottom: 1px solid #ddd; padding: .2em .8em; text-align: left }}
img {{ max-width: 100% }}
</style>
{body}"""


@dataclass(frozen=True)
class Estimate:
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float], n: int | None = None) -> "Estimate":
        """Wilson's interval. It is on the wide side where values lie between 0 and 1.

        `n` counts the values that are independent, if not all are.
        """
        mean, weight = fmean(values), _Z**2 / (n or len(values))
        centre = (mean + weight / 2) / (1 + weight)
        margin = sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        return cls(mean, max(0, centre - margin), min(1, centre + margin))


class Share(Frozen):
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
            return NOTHING
        interval = f"{100 * share.low:.1f}–{100 * share.high:.1f}"
        return f"{self.count}/{self.n} {share.mean:.1%} ({interval})"


@dataclass(frozen=True)
class Flips:
    """Paired rows that an arm got wrong and BASE right (`lost`), and the reverse (`won`)."""

    lost: int
    won: int

    @classmethod
    def between(cls, base: Sequence[bool], arm: Sequence[bool]) -> "Flips":
        changes = [new - old for old, new in zip(base, arm, strict=True)]
        return cls(changes.count(-1), changes.count(1))

    @property
    def p_value(self) -> float:
        """McNemar's exact test: the chance of so uneven a split if neither arm is better."""
        flips = self.lost + self.won
        tail = sum(comb(flips, k) for k in range(min(self.lost, self.won) + 1))
        return min(1, 2 * tail / (1 << flips))


@dataclass(frozen=True)
class Section:
    """A table. One with no lines is left out."""

    title: str
    note: str
    lines: Sequence[Mapping[str, object]]


@dataclass(frozen=True)
class RunReport:
    """`about` says what ran where. `figures` are PNG images, by their files' names."""

    title: str
    about: Mapping[str, object]
    sections: Sequence[Section]
    warnings: Sequence[str] = ()
    figures: Mapping[str, bytes] = field(default_factory=dict)

    def markdown(self) -> str:
        about: list[Cells] = [{"Run": name, "Value": each} for name, each in self.about.items()]
        parts = [f"# {markdown_text(self.title)}", markdown_table(about)]
        parts += [f"**{markdown_text(each)}**" for each in self.warnings]
        for each in self.sections:
            parts += [f"## {each.title}", each.note, markdown_table(each.lines)] * bool(each.lines)
        return "\n\n".join(filter(None, parts)) + "\n"


def percent(share: Estimate | float | None) -> str:
    if isinstance(share, Estimate):
        return f"{100 * share.mean:.1f} ({100 * share.low:.0f}–{100 * share.high:.0f})"
    return NOTHING if share is None else f"{100 * share:.1f}"


def turned(columns: Mapping[str, Mapping[str, object]]) -> list[Cells]:
    """A line for each measure, where there are many of them and few columns."""
    measures = dict.fromkeys(name for column in columns.values() for name in column)
    return [
        {"": name} | {heading: column.get(name, NOTHING) for heading, column in columns.items()}
        for name in measures
    ]


def markdown_table(lines: Sequence[Mapping[str, object]]) -> str:
    headings = list(dict.fromkeys(name for line in lines for name in line))
    body = ([line.get(name, NOTHING) for name in headings] for line in lines)
    rows: list[Sequence[object]] = [headings, ["---"] * len(headings), *body]
    return "\n".join(f"| {' | '.join(map(markdown_text, row))} |" for row in rows if lines)


def markdown_text(value: object) -> str:
    """A file's or a model's name stays text, in a report and in the terminal that shows it."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(str(value)).split()))


def web_page(title: str, markdown: str) -> str:
    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(markdown)
    return _PAGE.format(title=html.escape(title), body=body)
