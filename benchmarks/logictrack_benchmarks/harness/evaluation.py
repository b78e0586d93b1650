"""`eval`'s run: each arm answers each row, on whichever of the servers is free."""

import asyncio
import json
import sys
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import product
from secrets import token_hex

import openai

from logictrack_benchmarks import gold
from logictrack_benchmarks.data import SPLIT_BY_STORY, Row, reference_steps
from logictrack_benchmarks.harness.arms import Arm, predicted, solved
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.machine import this_machine
from logictrack_benchmarks.harness.records import (
    EvalRecord,
    Phase,
    RequestKey,
    RunManifest,
    Setup,
    difference,
)
from logictrack_benchmarks.harness.runner import Failures, run_missing
from logictrack_benchmarks.harness.servers import Answerer, InProcess, Server, ServerReply
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.client import audits, refuse_fixed, require_api
from logictrack_vllm.engines.remote import connect_to_server
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import ProblemError, RuleSetId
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


async def evaluate(plan: Plan, folder: Folder, urls: Sequence[str], model: str | None) -> Failures:
    """Makes the requests of which the folder has no record."""
    async with AsyncExitStack() as stack:
        servers = [await stack.enter_async_context(_answerer(plan, url, model)) for url in urls]
        setup = servers[0].setup
        for other in servers:
            if change := difference(setup.terms, other.setup.terms):
                raise ValueError(f"the servers differ: on the first, {change}")
        chosen = {"seed": plan.seed, "split": plan.split, "rules": plan.rules, "setup": setup}
        new = RunManifest.model_validate(chosen | {"salt": token_hex(8), "machine": this_machine()})
        manifest = folder.begin(new)
        _check_older_run(plan, folder, setup)
        pool = stack.enter_context(SolverPool(threads=1, timeout=10))
        fleet, failures = _Fleet(servers, plan.concurrency), Failures()

        def perform(task: EvalTask) -> Awaitable[EvalRecord]:
            return fleet.ask(lambda server: task.perform(server, pool, manifest))

        at_once = len(servers) * plan.concurrency
        for title, tasks in _stages(plan, folder):
            failures |= await run_missing(perform, tasks, folder.traces, at_once, title)
        return failures


@dataclass(frozen=True)
class EvalTask:
    """With a `chain`, the text of the arm's answer, this is the audit that follows it."""

    row: Row
    arm: Arm
    sample: int = 0
    chain: str | None = None

    @property
    def key(self) -> RequestKey:
        phase: Phase = "answer" if self.chain is None else "audit"
        return RequestKey(self.row.benchmark, self.row.id, self.arm.name, phase, self.sample)

    @property
    def digest(self) -> str:
        """The reading follows from the benchmark, and the rule set is the folder's."""
        given = self.row.given.items()
        parts = {name: part for name, part in given if name not in ("reading", "rules")}
        return _hash(self.row.messages, parts, self.row.gold)

    async def perform(self, server: Answerer, pool: SolverPool, run: RunManifest) -> EvalRecord:
        row, reply = self.row, await self._request(server, run)
        if row.rules and reply.trace.rules != row.rules:
            raise ProblemError("the server's rule set has changed since this run began")
        if self.arm.reasons:
            prediction = predicted(row, reply.trace, reply.content)
        else:
            prediction = await solved(pool, row, reply.trace)
        settings = server.setup.settings | dict(self.arm.fields)
        settings |= {name: value for name, value in row.given.items() if name == "reading"}
        return EvalRecord(
            **self.key._asdict(),
            digest=self.digest,
            gold=row.gold,
            reference_steps=reference_steps(row),
            prediction=prediction,
            content=reply.content,
            tokens=reply.tokens,
            seconds=round(reply.seconds, 3),
            setup=server.setup.model_copy(update={"settings": settings}),
            gold_check=await gold.check(pool, row, reply.trace),
            backtracks=await gold.count_backtracks(pool, row, reply.trace),
            logictrack=reply.trace,
        )

    async def _request(self, server: Answerer, run: RunManifest) -> ServerReply:
        """Each arm pays for its own translations. A later audit is not counted, so it may share."""
        row, arm = self.row, self.arm
        if self.chain is not None:
            return await server.audit(row, self.chain, arm.format, _hash(run.salt, arm.format))
        salt = _hash(run.salt, arm.name, self.sample)
        if not arm.reasons:
            return await server.audit(row, "", "ledger", salt)
        # Arms share a row's seed, so that they part ways only where an audit steps in.
        seed = int(_hash(run.seed, row.benchmark, row.id)[:7], 16)
        seed = int(_hash(seed, self.sample)[:7], 16) if self.sample else seed
        return await server.answer(row, arm.fields, seed, salt)


def _stages(plan: Plan, folder: Folder) -> Iterator[tuple[str, dict[RequestKey, EvalTask]]]:
    """One arm at a time, so that no arm's seconds depend on another's load."""
    asked = product(plan.arms, range(plan.samples), plan.rows)
    tasks = {task.key: task for task in (EvalTask(row, arm, n) for arm, n, row in asked)}
    for result in folder.results():
        if result.key in tasks and result.digest != tasks[result.key].digest:
            row = f"row {result.row} of {result.benchmark}"
            raise ValueError(f"{row} has changed since this run began: give a new --out")
    for arm in plan.arms:
        yield arm.name, {key: task for key, task in tasks.items() if task.arm is arm}
    audits = [
        replace(task, chain=_unmarked(result))
        for result in folder.results()
        if (task := tasks.get(result.key)) and task.arm.is_scored_afterwards
    ]
    yield "auditing afterwards", {task.key: task for task in audits}


class _Fleet:
    """Servers that share a run. One that goes away leaves its requests to the others."""

    def __init__(self, servers: Sequence[Answerer], concurrency: int) -> None:
        self._servers = servers
        self._slots = [asyncio.Semaphore(concurrency) for _ in servers]
        self._busy = Counter[int]()
        self._live = set(range(len(servers)))

    async def ask(self, request: Callable[[Answerer], Awaitable[EvalRecord]]) -> EvalRecord:
        while self._live:
            at = min(self._live, key=self._busy.__getitem__)
            self._busy[at] += 1
            try:
                async with self._slots[at]:
                    if at in self._live:
                        return await request(self._servers[at])
            except openai.APIConnectionError:
                self._live.discard(at)
            finally:
                self._busy[at] -= 1
        raise ModelError("no server could be reached")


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


def _unmarked(result: EvalRecord) -> str:
    """The reply's steps and answer as the model wrote them, for an audit afterwards."""
    trace = result.trace
    format = PaperFormat() if Arm.named(result.arm).format == "paper" else LedgerFormat()
    steps = (step.model_copy(update={"status": StepStatus.NOT_AUDITED}) for step in trace.steps)
    answer = trace.answer_text and format.show_answer(Answer(trace.answer_text, trace.answer))
    return "".join(map(format.show_step, steps)) + (answer or "")


def _hash(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:16]
