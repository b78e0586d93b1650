"""What a loop was asked to do. Its folder keeps that, so a resumed run cannot drift."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from logictrack_benchmarks.harness import WEIGHTS, difference
from logictrack_training.reasoner.recipe import ReasonerRecipe
from logictrack_training.reasoner.sources import holds_traces
from logictrack_vllm.audit.trace import Record
from logictrack_vllm.files import read_record, write_record

_TERMS = "loop.json"
_FIXED = ("warm_start", "rows", "validation", "seed")


class _Terms(Record):
    version: Literal[1] = 1
    terms: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """`recipe_name` is the recipe as it was given. `terms` may not change within a folder."""

    out: Path
    names: tuple[str, ...]
    alias: str
    recipe_name: str
    recipe: ReasonerRecipe
    warm_start: int | None
    start: Path | None
    traces: tuple[Path, ...]
    salted: bool
    rounds: int
    rows: int
    validation: int
    concurrency: int
    seed: int
    terms: dict[str, Any]

    @classmethod
    def of(cls, args: argparse.Namespace, recipe: ReasonerRecipe) -> Self:
        names = [name for name in args.names if not holds_traces(Path(name))]
        traces = (*(Path(name) for name in args.names if name not in names), *(args.traces or ()))
        for path in filter(None, (args.start, *traces)):
            path.stat()  # Missed now, it would stop the loop only after the collection.
        start = args.start and args.start.resolve()
        terms = {name: getattr(args, name) for name in _FIXED} | recipe.model_dump()
        return cls(
            out=args.out.resolve(),
            names=tuple(names),
            alias=args.alias,
            recipe_name=args.recipe,
            recipe=recipe,
            warm_start=args.warm_start,
            start=start,
            traces=traces,
            salted=args.salted,
            rounds=args.rounds,
            rows=args.rows,
            validation=args.validation,
            concurrency=args.concurrency,
            seed=args.seed,
            terms=terms | {"names": names, "from": start and str(start)},
        )

    @property
    def trial_alias(self) -> str:
        return f"{self.alias}-candidate"

    @property
    def has_begun(self) -> bool:
        return (self.out / _TERMS).exists() and any(self.out.glob("round-*"))

    def claim_folder(self, weights: str | None = None) -> None:
        """Until a round has begun, the terms may still change. `weights` are the server's."""
        path, terms = self.out / _TERMS, self.terms | ({WEIGHTS: weights} if weights else {})
        earlier = read_record(_Terms, path).terms if self.has_begun else {}
        if change := difference(earlier, terms):
            raise ValueError(f"{self.out} holds another loop ({change}): give a new --out")
        write_record(_Terms(terms=earlier | terms), path)
