"""Measure how single sentences are read: by the grammar and, if you name one, by a model for those
that it leaves. With no --url, flags that are not listed here go to vLLM. Replies are recorded, so
the same command again asks only for those it lacks."""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

from logictrack_benchmarks.data import BENCHMARKS, Row, load
from logictrack_benchmarks.generated import Pair, pairs
from logictrack_benchmarks.gold import templates
from logictrack_benchmarks.translation.folder import Folder
from logictrack_benchmarks.translation.plan import GENERATED, SETTINGS, Plan
from logictrack_benchmarks.translation.report import Report
from logictrack_vllm.cli.flags import add_settings, add_translator, positive, translator_settings
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.settings import Settings

_GENERATED_SENTENCES = 1000
_MOST_THRESHOLDS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATASET... [flags]"
    add = parser.add_argument
    add(
        "names",
        nargs="+",
        metavar="DATASET",
        help=f"{', '.join(BENCHMARKS)} or {GENERATED}; NAME=SOURCE; or your own .jsonl or .csv",
    )
    add("--data", type=Path, metavar="FOLDER", help="where the publishers' files are")
    add("--split", choices=["test", "train"], default="test")
    add(
        "--rows",
        type=positive,
        metavar="N",
        help=f"of each data set (default: all, and {_GENERATED_SENTENCES} {GENERATED} sentences)",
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
    add_settings(parser, ["translator_adapter", *SETTINGS])
    parser.set_defaults(vllm_flags=[])


def run(args: argparse.Namespace) -> int:
    settings = translator_settings(args)
    plan, folder = _plan(args), Folder(args.out)
    with folder.writing():
        try:
            report = asyncio.run(_evaluate(plan, folder, settings, args))
        except SolverError as error:
            raise ValueError(f"the solver failed: {error}") from None
        except KeyboardInterrupt:
            print(f"Stopped. The same command goes on from {folder.path}", file=sys.stderr)
            raise
    print(report.markdown())
    print(f"{folder.path} has report.md, results.json and the details", file=sys.stderr)
    return 0


def _plan(args: argparse.Namespace) -> Plan:
    def named(given: str) -> tuple[str, Sequence[Row | Pair]]:
        if given == GENERATED:
            return given, pairs(args.split, args.rows or _GENERATED_SENTENCES, args.seed)
        rows = load(given, data=args.data, split=args.split)
        return rows[0].benchmark, rows[: args.rows]

    items: dict[str, Sequence[Row | Pair]] = {}
    for name, loaded in map(named, dict.fromkeys(args.names)):
        if items.setdefault(name, loaded) is not loaded:
            raise ValueError(f"two data sets would both be called {name}")
    return Plan(
        items=[item for each in items.values() for item in each],
        thresholds=min(args.rows or _MOST_THRESHOLDS, _MOST_THRESHOLDS),
        familiar=_familiar(args),
        split=args.split,
        seed=args.seed,
        concurrency=args.concurrency,
    )


def _familiar(args: argparse.Namespace) -> frozenset[str]:
    """Templates repeat whole sentences from one story to the next."""
    templated = (name for name in args.names if name.partition("=")[0] in templates.BENCHMARKS)
    rows = (row for name in templated for row in load(name, data=args.data, split="train"))
    return frozenset(text for row in rows for text in (*(row.premises or ()), row.claim) if text)


async def _evaluate(
    plan: Plan, folder: Folder, settings: Settings, args: argparse.Namespace
) -> Report:
    # Slow to import.
    from logictrack_benchmarks.translation.evaluation import evaluate
    from logictrack_vllm.engines.cast import translator_roles
    from logictrack_vllm.reading.model import NoModel
    from logictrack_vllm.search.roles import Replies

    if not (
        args.model or args.vllm_flags or settings.translator_url or settings.translator_adapter
    ):
        return await evaluate(plan, folder, settings, NoModel(), trained=False)
    async with translator_roles(settings, args.model, args.vllm_flags) as roles:
        if roles.reader:
            raise ValueError(
                f"{settings.translator_adapter} reads whole texts, and this measures single "
                "sentences. Measure it with `logictrack calibrate` or `logictrack eval everyday`"
            )
        model = Replies(roles.trained or roles.translator)
        return await evaluate(plan, folder, settings, model, trained=roles.trained is not None)
