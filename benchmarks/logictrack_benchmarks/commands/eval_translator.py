"""Measure how single sentences are read: by the grammar and, if you name one, by a model for those
that it leaves. With no --url, flags that are not listed here go to vLLM. Replies are recorded, so
the same command again asks only for those it lacks."""

import argparse
import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from logictrack_benchmarks.commands import add_data, by_name, resumable
from logictrack_benchmarks.data import BENCHMARKS, Row, load
from logictrack_benchmarks.generated import Pair, pairs
from logictrack_benchmarks.gold import TEMPLATED
from logictrack_vllm.cli.flags import add_settings, add_translator, positive, translator_settings
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.reading.model import Model, NoModel
from logictrack_vllm.settings import Settings

_GENERATED = "generated"
_GENERATED_SENTENCES = 1000
_SETTINGS = ("strict", "repairs", "solver_timeout")
"""Those that the results depend on, beside the model."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATASET... [flags]"
    add = parser.add_argument
    add(
        "names",
        nargs="+",
        metavar="DATASET",
        help=f"{', '.join(BENCHMARKS)} or {_GENERATED}; NAME=SOURCE; or your own .jsonl or .csv",
    )
    add_data(parser, "train")
    add(
        "--rows",
        type=positive,
        metavar="N",
        help=f"of each data set (default: all, and {_GENERATED_SENTENCES} generated sentences)",
    )
    add("--seed", type=int, default=0, help="for generated sentences and the damage")
    add(
        "--out",
        type=Path,
        default=Path("runs/eval-translator"),
        metavar="FOLDER",
        help="for replies, details and the report (default: %(default)s)",
    )
    add_translator(parser)
    add(
        "--concurrency",
        type=positive,
        default=32,
        metavar="N",
        help="rows, and requests to the model, at once (default: %(default)s)",
    )
    add_settings(parser, ["translator_adapter", *_SETTINGS])


def run(args: argparse.Namespace) -> int:
    try:
        with resumable(args.out):
            print(asyncio.run(_evaluate(args, translator_settings(args))))
    except SolverError as error:
        raise ValueError(f"the solver failed: {error}") from None
    return 0


async def _evaluate(args: argparse.Namespace, settings: Settings) -> str:
    from logictrack_benchmarks.harness import Folder
    from logictrack_benchmarks.harness.sentences import Examiner, Recording
    from logictrack_benchmarks.harness.translation import SentencePlan, SentenceResults, examine_all

    sets = by_name(_named(args, name) for name in dict.fromkeys(args.names))
    items = [item for each in sets.values() for item in each]
    plan, folder = (
        SentencePlan(items, _familiar(args), args.rows, args.concurrency),
        Folder(args.out),
    )
    with (
        folder.writing("eval-translator"),
        SolverPool(settings.solver_threads, settings.solver_timeout) as pool,
    ):
        async with _translator(args, settings) as (model, is_trained):
            recording = Recording(model, folder.path / "replies.jsonl", args.concurrency)
            results = SentenceResults(
                translator=model.version,
                split=args.split,
                seed=args.seed,
                settings={name: getattr(settings, name) for name in _SETTINGS},
                tables={},
            )
            examiner = Examiner(recording, is_trained, pool, settings)
            return await examine_all(plan, examiner, folder, results)


def _named(args: argparse.Namespace, given: str) -> tuple[str, Sequence[Row | Pair]]:
    if given == _GENERATED:
        return given, pairs(args.split, args.rows or _GENERATED_SENTENCES, args.seed)
    rows = load(given, data=args.data, split=args.split)
    return rows[0].benchmark, rows[: args.rows]


def _familiar(args: argparse.Namespace) -> frozenset[str]:
    """Templates repeat whole sentences from one story to the next."""
    templated = (name for name in args.names if name.partition("=")[0] in TEMPLATED)
    rows = (row for name in templated for row in load(name, data=args.data, split="train"))
    return frozenset(text for row in rows for text in (*(row.premises or ()), row.claim) if text)


@asynccontextmanager
async def _translator(
    args: argparse.Namespace, settings: Settings
) -> AsyncIterator[tuple[Model, bool]]:
    """The model, and whether it was trained for single sentences."""
    from logictrack_vllm.engines.cast import translator_roles
    from logictrack_vllm.search.roles import Replies

    if not any((args.model, args.vllm_flags, settings.translator_url, settings.translator_adapter)):
        yield NoModel(), False
        return
    async with translator_roles(settings, args.model, args.vllm_flags) as roles:
        if roles.reader:
            raise ValueError(
                f"{settings.translator_adapter} reads whole texts, and this measures single "
                "sentences. Measure it with `logictrack calibrate` or `logictrack eval everyday`"
            )
        yield Replies(roles.trained or roles.translator), roles.trained is not None
