"""The worked proofs that ProverQA publishes with its problems."""

import re
from dataclasses import dataclass

from logictrack_benchmarks.data.parts import tidy
from logictrack_benchmarks.row import Row

_LINK = re.compile(r"((?:^fact\d+: .*\n)+)^rule: (.*)\n^conclusion: (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Link:
    """One step of a gold chain, in English. Its `rule` is a premise."""

    facts: tuple[str, ...]
    rule: str
    conclusion: str


@dataclass(frozen=True)
class ChainedRow(Row):
    chain: tuple[Link, ...] = ()


def read_chain(reasoning: str) -> tuple[Link, ...]:
    return tuple(
        Link(tuple(tidy(fact.partition(":")[2]) for fact in facts.splitlines()), *map(tidy, rest))
        for facts, *rest in _LINK.findall(reasoning)
    )


def reference_steps(row: Row) -> int | None:
    """The length of the row's gold proof. A chain that leaves the claim open proves nothing."""
    if isinstance(row, ChainedRow) and row.gold != row.labels["Unknown"]:
        return len(row.chain) or None
    return None
