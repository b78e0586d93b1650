"""What a loop was asked to do. Its folder keeps that, so a resumed run cannot drift."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from logictrack_benchmarks.accuracy.folder import difference
from logictrack_training.reasoner.recipe import ReasonerRecipe
from logictrack_vllm.audit.trace import Record
from logictrack_vllm.engines.stored import read_record, write_record

_FIXED = ("names", "warm_start", "rows", "validation", "seed")


class _Terms(Record):
    version: Literal[1] = 1
    terms: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """`recipe_name` is the recipe as it was given. `terms` may not change within a folder."""

    out: Path
    alias: str
    recipe_name: str
    recipe: ReasonerRecipe
    warm_start: int | None
    start: Path | None
    traces: tuple[Path, ...]
    rounds: int
    rows: int
    concurrency: int
    seed: int
    terms: dict[str, Any]

    @classmethod
    def of(cls, args: argparse.Namespace, recipe: ReasonerRecipe) -> Self:
        traces = tuple(args.traces or ())
        for path in filter(None, (args.start, *traces)):
            path.stat()  # Missed now, it would stop the loop only after the collection.
        start = args.start and args.start.resolve()
        terms = {name: getattr(args, name) for name in _FIXED} | recipe.model_dump()
        return cls(
            out=args.out.resolve(),
            alias=args.alias,
            recipe_name=args.recipe,
            recipe=recipe,
            warm_start=args.warm_start,
            start=start,
            traces=traces,
            rounds=args.rounds,
            rows=args.rows,
            concurrency=args.concurrency,
            seed=args.seed,
            terms=terms | {"from": start and str(start)},
        )

    @property
    def trial_alias(self) -> str:
        return f"{self.alias}-candidate"

    def claim_folder(self) -> None:
        """Until a round has begun, the terms may still change."""
        path = self.out / "loop.json"
        begun = path.exists() and any(self.out.glob("round-*"))
        if begun and (change := difference(read_record(_Terms, path).terms, self.terms)):
            raise ValueError(f"{self.out} holds another loop ({change}): give a new --out")
        write_record(_Terms(terms=self.terms), path)
