"""Whether training on `<backtrack>` helps a reasoner that has no solver.

`collect` writes the two sets of `train data`, with several wrong steps for each prompt that is
trained on. `compare` pairs the rows of two `eval` folders. Other flags of `collect` go to vLLM.
"""

import argparse
import asyncio
import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple
from itertools import chain, count, zip_longest
from math import sqrt
from pathlib import Path
from statistics import NormalDist, fmean

from logictrack_benchmarks.data import Row, load
from logictrack_benchmarks.harness import Cells, Estimate, Folder, markdown_table
from logictrack_benchmarks.harness.accuracy import RowScore, metrics
from logictrack_training.examples import Trajectory, Writer, unwritable, write_sets
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Auditor, Tools
from logictrack_vllm.audit.methods.choice import auditor_for, format_for
from logictrack_vllm.audit.steps import Answer, Draft, Expect
from logictrack_vllm.audit.trace import Status, Step, StepStatus
from logictrack_vllm.cli.flags import positive
from logictrack_vllm.engines.cast import local_roles
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.search.decoder import Context, Decoder
from logictrack_vllm.search.feedback import Coach
from logictrack_vllm.search.roles import Replies, Roles
from logictrack_vllm.search.streams import together
from logictrack_vllm.service import Service
from logictrack_vllm.settings import read_settings

CONCURRENCY = 40
# At the usual 0.7, most draws repeat an earlier one.
TEMPERATURE = "1"
DRAWS = 8
MAX_STEPS = 16
WRONG = (StepStatus.UNSUPPORTED, StepStatus.CONTRADICTED, StepStatus.LEAP, StepStatus.REDUNDANT)


class Walk:
    """One verified path. Each step is drawn until one holds, and after `DRAWS` it is hinted.

    A search hints at the first retry, which leaves one wrong step a position and none that follows
    a `<backtrack>`. A model would learn from that never to doubt its second attempt.
    """

    def __init__(self, decoder: Decoder, auditor: Auditor, ledger: Ledger) -> None:
        self.ledger = ledger
        self.wrong: list[Step] = []
        self._decoder = decoder
        self._auditor = auditor
        self._context = Context()
        self._branches = count()

    async def advance(self) -> bool:
        """False if even a hinted step failed."""
        wrong: dict[tuple[str, bool], Step] = {}
        for draw in range(DRAWS + 1):
            context = self._context
            if draw == DRAWS:
                coach = Coach.of(self._decoder.format, hints=True)
                context = await coach.onward(context, self._auditor, self.ledger)
            branch = (next(self._branches),)
            line = await self._decoder.line(context, self.ledger, Expect.STEP, branch)
            if not isinstance(line.content, Draft):
                continue
            draft = context.resolve(line.content)
            step = await self._auditor.step(self.ledger, draft)
            if step.status is StepStatus.VERIFIED and not unwritable(step):
                wrong.pop((step.text, step.open), None)  # A leap, which cited too little.
                self.wrong += wrong.values()
                self.ledger = self.ledger.add(step)
                self._context = context.after(line.reply, line.content, step)
                return True
            written = draft.as_step(self.ledger, StepStatus.NOT_AUDITED)
            if step.status in WRONG and not unwritable(written):
                wrong.setdefault((step.text, step.open), written)
        return False


async def trajectory(service: Service, roles: Roles, row: Row, seed: int) -> Trajectory | None:
    """None unless the path is verified and proves the row's label."""
    if not (row.premises and row.claim and row.is_literal):
        raise ValueError(f"{row.benchmark} is not a set of logic puzzles with claims")
    settings, helper = service.settings, Replies(roles.translator)
    auditor = auditor_for(Tools(service.pool, helper, helper, settings, service.caches, live=True))
    ledger = await auditor.open(Problem(tuple(map(Statement, row.premises)), Statement(row.claim)))
    if ledger.gap or not ledger.is_exact:
        return None
    problem, format = ledger.as_problem(None), format_for(settings, roles.reasoner.training)
    chat = await roles.reasoner.open(format.briefing(problem, row.instruction))
    decoder = Decoder(chat, format, settings, max_tokens=None, seed=seed, on_prefill=lambda _: None)
    walk = Walk(decoder, auditor, ledger)
    while not walk.ledger.settled:
        if len(walk.ledger.steps) == MAX_STEPS or not await walk.advance():
            return None
    label = str(walk.ledger.steps[-1].settles)
    if label not in row.right:
        return None
    answer = Answer(label, label)
    return Trajectory(problem, walk.ledger.steps, answer, Writer.MODEL, tuple(walk.wrong))


async def collect(args: argparse.Namespace, flags: list[str]) -> None:
    """The benchmarks take turns. Rows that have begun are finished, or long ones would be lost."""
    splits = [load(name, data=args.data, split="train") for name in args.benchmarks]
    rows = enumerate(filter(None, chain(*zip_longest(*splits))))
    fixed = {"reading": "literal", "temperature": TEMPERATURE}
    settings = read_settings(fixed | {"reasoner_adapter": args.reasoner_adapter})
    found: dict[int, Trajectory | None] = {}

    def kept() -> list[Trajectory]:
        return list(filter(None, map(found.get, sorted(found))))

    async def work(service: Service, roles: Roles) -> None:
        for seed, row in rows:
            found[seed] = await trajectory(service, roles, row, seed)
            if len(found) % 20 == 0:
                print(f"{len(found)} rows: {tally(kept())}", file=sys.stderr)
            if sum(len(each.wrong) for each in kept()) >= args.wrong_steps:
                return

    async with local_roles(settings, None, flags) as roles:
        with closing(Service(settings)) as service:
            await together(work(service, roles) for _ in range(CONCURRENCY))
    write_sets(kept(), args.out)
    print(f"{len(found)} rows: {tally(kept())}")


def tally(kept: Sequence[Trajectory]) -> str:
    steps = [step for each in kept for step in each.steps]
    return (
        f"{len(kept)} paths, {sum(not each.wrong for each in kept)} of them clean; "
        f"{len(steps)} right steps, {sum(step.hinted for step in steps)} of them hinted; "
        f"{sum(len(each.wrong) for each in kept)} wrong steps"
    )


Scored = dict[tuple[str, str, str], tuple[frozenset[str], dict[str, float]]]
"""The story and the measures of each row, by its benchmark, id and digest."""


def measures(score: RowScore) -> dict[str, float]:
    """VU also counts a chain that stops early and guesses right, which the last does not."""
    paper = metrics([score.chain])
    proved = score.chain.right and score.status is Status.VERIFIED
    return {name: paper[name].mean for name in ("VU", "OA", "VR")} | {"Right and proved": proved}


def scored(folder: Folder) -> Scored:
    """Each row's first answer with the solver off, with the verdicts of the audit that followed."""
    results = {each.key: each for each in folder.results() if each.arm == "none"}
    rows: Scored = {}
    for key, audit in results.items():
        if key.phase == "audit" and key.sample == 0:
            story = frozenset(premise.text for premise in audit.trace.premises)
            score = RowScore.of(results[key._replace(phase="answer")]).audited(RowScore.of(audit))
            rows[key.benchmark, key.row, audit.digest] = story, measures(score)
    return rows


def by_story(stories: Sequence[Sequence[float]]) -> Estimate:
    """The mean over rows, with a normal interval that takes only stories as independent."""
    values = list(chain(*stories))
    mean = fmean(values)
    if len(stories) < 2:
        return Estimate(mean, -1, 1)
    spread = sum((sum(story) - mean * len(story)) ** 2 for story in stories)
    error = sqrt(spread * len(stories) / (len(stories) - 1)) / len(values)
    margin = NormalDist().inv_cdf(0.975) * error
    return Estimate(mean, max(-1, mean - margin), min(1, mean + margin))


def compare(control: Scored, other: Scored) -> list[Cells]:
    if not control or control.keys() != other.keys():
        raise ValueError("both folders must have finished arm none, on the same rows")
    groups = {name: [key for key in control if key[0] == name] for name, *_ in sorted(control)}
    table: list[Cells] = []
    for name, keys in (groups | {"all rows": list(control)}).items():
        for title in control[keys[0]][1]:
            changes = defaultdict[frozenset[str], list[float]](list)
            for key in keys:
                changes[control[key][0]].append(other[key][1][title] - control[key][1][title])
            gain = by_story(list(changes.values()))
            old, new = (fmean(run[key][1][title] for key in keys) for run in (control, other))
            table.append(
                {
                    "Set": name,
                    "Rows": len(keys),
                    "Stories": len(changes),
                    "Metric": title,
                    "Control": f"{100 * old:.1f}",
                    "With backtracks": f"{100 * new:.1f}",
                    "Gain": "{:+.1f} ({:+.1f} to {:+.1f})".format(
                        *(100 * x for x in astuple(gain))
                    ),
                }
            )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("collect", allow_abbrev=False).add_argument
    add("benchmarks", nargs="+", help="whose train splits are used")
    add("--data", type=Path)
    add("--wrong-steps", type=positive, required=True, help="after so many, no row is begun")
    add("--reasoner-adapter", required=True)
    add("--out", type=Path, required=True)
    add = commands.add_parser("compare").add_argument
    add("control", type=Path)
    add("backtrack", type=Path)
    args, flags = parser.parse_known_args()
    try:
        if args.command == "collect":
            if any(args.out.glob("*.jsonl")):
                raise ValueError(f"{args.out} holds examples already: give a new --out")
            asyncio.run(collect(args, flags))
        else:
            args = parser.parse_args()
            runs = (scored(Folder(path)) for path in (args.control, args.backtrack))
            print(markdown_table(compare(*runs)))
    except (ValueError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
