"""A whole evaluation: connect, run what the folder lacks, and report."""

import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from secrets import token_hex

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.client import Answerer, Server
from logictrack_benchmarks.accuracy.folder import Folder, difference
from logictrack_benchmarks.accuracy.in_process import InProcess
from logictrack_benchmarks.accuracy.plot import draw
from logictrack_benchmarks.accuracy.records import Key, Manifest, Setup
from logictrack_benchmarks.accuracy.runner import Runner
from logictrack_benchmarks.accuracy.scores import Scores
from logictrack_benchmarks.accuracy.tables import markdown
from logictrack_benchmarks.data import SPLIT_BY_STORY, Row
from logictrack_vllm.client import audits, refuse_fixed, require_api
from logictrack_vllm.engines.remote import connect_to_server
from logictrack_vllm.reading.problem import RuleSetId
from logictrack_vllm.settings import read_settings, remote_model


@dataclass(frozen=True)
class Plan:
    """`settings` are the flags for an audit in this process. A server has its own."""

    rows: Sequence[Row]
    arms: Sequence[Arm]
    split: str
    seed: int
    concurrency: int
    samples: int = 1
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def rules(self) -> RuleSetId | None:
        return next((row.rules for row in self.rows), None)


async def evaluate(
    plan: Plan, folder: Folder, urls: Sequence[str], model: str | None
) -> dict[Key, str]:
    """Returns the cause for each request that failed."""
    async with AsyncExitStack() as stack:
        servers = [await stack.enter_async_context(_answerer(plan, url, model)) for url in urls]
        setup = servers[0].setup
        for other in servers:
            if change := difference(setup.terms, other.setup.terms):
                raise ValueError(f"the servers differ: on the first, {change}")
        manifest = folder.begin(
            Manifest(
                seed=plan.seed, split=plan.split, rules=plan.rules, salt=token_hex(8), setup=setup
            )
        )
        _check_older_run(plan, folder, setup)
        runner = Runner(folder, manifest, servers, plan.concurrency)
        await runner.run(plan.rows, plan.arms, plan.samples)
        return runner.failures


@asynccontextmanager
async def _answerer(plan: Plan, url: str, model: str | None) -> AsyncIterator[Answerer]:
    """A server that does not audit still plays the models' roles, for an audit in this process."""
    async with connect_to_server(url, timeout=None) as client:
        if await audits(client, url):
            refuse_fixed(plan.settings, {"rules"})
            yield await Server.at(client, model, plan.rules)
            return
        await require_api(client, url, model)
    async with InProcess.of(read_settings({**plan.settings, **remote_model(url, model)})) as here:
        yield here


def _check_older_run(plan: Plan, folder: Folder, setup: Setup) -> None:
    """What a folder of an earlier version does not record."""
    began = folder.manifest().setup
    if _reading(began) != _reading(setup) and not all(row.is_literal for row in plan.rows):
        raise ValueError(
            f"{folder.path} holds a run that read every problem literally: "
            "start the server with --reading literal, or give a new --out"
        )
    published = {row.benchmark for row in plan.rows if not row.is_own}
    if folder.has_own_split() and not published.isdisjoint(SPLIT_BY_STORY):
        raise ValueError(
            f"{folder.path} holds a run whose seed chose its own split, and now every seed has "
            "that of seed 0: give a new --out"
        )
    if setup.weights and not began.weights:
        print(
            f"{folder.path} does not say which weights it began with. "
            f"If those of {setup.model} have changed since, give a new --out",
            file=sys.stderr,
        )


def _reading(setup: Setup) -> object:
    """A server from before there was such a setting read a sentence at a time."""
    return setup.settings.get("reading", "literal")


def report(folders: Sequence[Folder], out: Path) -> str:
    """Writes `report.md` and `arrows.png` into `out`, and returns the tables."""
    runs = [Scores.read(folder) for folder in folders]
    tables = "\n".join(map(markdown, runs))
    out.mkdir(parents=True, exist_ok=True)
    figure = "\n![From BASE to audited](arrows.png)\n" if draw(runs, out / "arrows.png") else ""
    (out / "report.md").write_text(tables + figure, encoding="utf-8")
    return tables
