"""A whole evaluation: connect, run what the folder lacks, and report."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.client import Server
from logictrack_benchmarks.accuracy.folder import Folder, difference
from logictrack_benchmarks.accuracy.plot import draw
from logictrack_benchmarks.accuracy.records import Key, Manifest, Setup
from logictrack_benchmarks.accuracy.runner import Runner
from logictrack_benchmarks.accuracy.scores import Scores
from logictrack_benchmarks.accuracy.tables import markdown
from logictrack_benchmarks.row import Row
from logictrack_vllm.engines.remote import connect_to_server


@dataclass(frozen=True)
class Plan:
    rows: Sequence[Row]
    arms: Sequence[Arm]
    split: str
    seed: int
    concurrency: int
    samples: int = 1


async def evaluate(
    plan: Plan, folder: Folder, urls: Sequence[str], model: str | None
) -> dict[Key, str]:
    """Returns the cause for each request that failed."""
    async with AsyncExitStack() as stack:
        servers = []
        for url in urls:
            client = connect_to_server(url, timeout=None)
            servers.append(await Server.at(await stack.enter_async_context(client), model))
        setup = servers[0].setup
        for other in servers:
            if change := difference(setup.terms, other.setup.terms):
                raise ValueError(f"the servers differ: on the first, {change}")
        wanted = Manifest(seed=plan.seed, split=plan.split, salt=token_hex(8), setup=setup)
        manifest = folder.begin(wanted)
        if _reading(manifest.setup) != _reading(setup) and not all(r.is_literal for r in plan.rows):
            raise ValueError(
                f"{folder.path} holds a run that read every problem literally: "
                "start the server with --reading literal, or give a new --out"
            )
        runner = Runner(folder, manifest, servers, plan.concurrency)
        await runner.run(plan.rows, plan.arms, plan.samples)
        return runner.failures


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
