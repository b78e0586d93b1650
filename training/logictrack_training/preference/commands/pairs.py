"""Sample a server's model several times a problem, and rank the chains: the best for `train sft`,
and the best against the worst for `train dpo`."""

import argparse
import asyncio
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logictrack_training.lora.flags import add_reading
from logictrack_vllm.cli.flags import positive, url

if TYPE_CHECKING:
    from logictrack_benchmarks.data import Row
    from logictrack_training.preference.samples import Group

_SCORING = ("label_free", "assumed", "refine", "reading", "translator_url", "translator_model")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def count(flag: str, default: int, meaning: str) -> None:
        add(
            flag,
            type=positive,
            default=default,
            metavar="N",
            help=f"{meaning} (default: {default})",
        )

    add = parser.add_argument
    add("names", nargs="+", metavar="BENCHMARK", help="its train split is used; or your own file")
    add("--url", type=url, required=True, help="a LogicTrack server, which samples and audits")
    add("--model", help="the model or alias to sample (default: the server's)")
    add("--trained", action="store_true", help="the model is an export, so it needs no examples")
    add("--data", type=Path, metavar="FOLDER", help="where the publishers' files are")
    add("--limit", type=positive, metavar="N", help="rows of each benchmark (default: all)")
    count("--samples", 8, "chains for each problem")
    count("--max-tokens", 512, "in one chain")
    count("--concurrency", 4, "problems at once")
    add("--temperature", type=float, default=1.0, help="(default: %(default)s)")
    add("--seed", type=int, default=0, help="for the sampling")
    add(
        "--by",
        choices=["logicscore", "vericot"],
        default="logicscore",
        help="the score, or pass against fail (default: %(default)s)",
    )
    add("--label-free", action="store_true", help="rank by the reasoning alone")
    add("--refine", action="store_true", help="propose the premises that a step lacks")
    add(
        "--assumed",
        type=float,
        metavar="SCORE",
        help="for a step that rests on accepted premises (default: 0.5 with --refine, else 0)",
    )
    add_reading(parser)
    add("--translator-url", type=url, help="audit here, with this model in place of the server")
    add("--translator-model", help="needed if that URL serves several")
    add(
        "--out",
        type=Path,
        default=Path("runs/pairs"),
        metavar="FOLDER",
        help="(default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    from logictrack_training.loop.rows import Rows
    from logictrack_training.preference import pairs
    from logictrack_training.preference.ranking import Measure, Ranking
    from logictrack_vllm.files import locked

    pools = Rows.load(args.names, args.data, 0, labelled=not args.label_free).pools
    rows = [row for pool in pools for row in pool[: args.limit]]
    with locked(args.out):
        groups = asyncio.run(_collect(args, rows))
        ranking = Ranking(Measure(args.by), args.label_free)
        examples, paired = pairs.write(groups, ranking, args.out)
    print(_summary(groups))
    print(f"Wrote {examples:,} examples to {args.out / pairs.BEST}")
    print(f"Wrote {paired:,} pairs to {args.out / pairs.PAIRS}")
    if not paired:
        print("No problem had both a sound chain and a worse one. Try more --samples or rows")
        return 1
    print(
        f"To train: logictrack train dpo {shlex.quote(str(args.out / pairs.PAIRS))} --from ADAPTER"
    )
    return 0


async def _collect(args: argparse.Namespace, rows: Sequence["Row"]) -> list["Group"]:
    from logictrack_training.preference.collection import Collection
    from logictrack_training.preference.sampler import Draws, Sampler
    from logictrack_vllm.engines.remote import connect_to_server
    from logictrack_vllm.rewards import LogicReward

    given = {name: value for name in _SCORING if (value := getattr(args, name)) is not None}
    scoring: dict[str, Any] = {"assumed": 0.5 if args.refine else 0.0} | given
    reward = LogicReward(None if args.translator_url else args.url, **scoring)
    draws = Draws(args.samples, args.temperature, args.max_tokens, args.seed)
    async with connect_to_server(args.url, None) as client:
        sampler = await Sampler.at(client, args.model, draws, args.trained)
        collection = Collection(sampler, reward, scoring, args.out / "samples")
        return await collection.groups(rows, args.concurrency)


def _summary(groups: Sequence["Group"]) -> str:
    samples = [each for group in groups for each in group.samples]
    credits = Counter(credit for each in samples for credit in each.credits)
    faults = Counter(each.fault for each in samples if each.fault)
    outcomes = [each.outcome for each in samples if each.outcome is not None]
    lines = [
        f"{len(samples):,} chains on {len(groups):,} problems: "
        f"{f'{sum(outcomes):,.0f} right, ' if outcomes else ''}"
        f"{sum(bool(each.passed) for each in samples):,} passed, {faults.total():,} not scored",
        "Steps: " + ", ".join(f"{count:,} {credit}" for credit, count in credits.most_common()),
        *(f"Not scored, {count:,}: {fault}" for fault, count in faults.most_common(3)),
    ]
    return "\n".join(lines)
