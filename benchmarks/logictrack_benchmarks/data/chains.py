"""The worked proofs that ProverQA publishes with its problems."""

import re

from logictrack_benchmarks.data.parts import tidy
from logictrack_benchmarks.data.row import Link, Row

_LINK = re.compile(r"((?:^fact\d+: .*\n)+)^rule: (.*)\n^conclusion: (.*)", re.MULTILINE)


def read_chain(reasoning: str) -> tuple[Link, ...]:
    return tuple(
        Link(tuple(tidy(fact.partition(":")[2]) for fact in facts.splitlines()), *map(tidy, rest))
        for facts, *rest in _LINK.findall(reasoning)
    )


def reference_steps(row: Row) -> int | None:
    """The length of the row's gold proof. A chain that leaves the claim open proves nothing."""
    return len(row.chain) if row.chain and "Unknown" not in row.right else None
