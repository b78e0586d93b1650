"""A whole run of `bench` on one server: calibration, each workload in turn, and the report.

A block is one arm at one level of load, alone on the server. A heat is a block for every arm.
When a block's clock starts, the KV of the arm's instructions and examples is warm, and the problems
are new to the server. For `+cached` a model has read them already. Whatever the salt, the server
remembers recent sentences and vLLM its compiled grammars, which the warm-up and the rotation of
the arms spread evenly.
"""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

import openai
from openai import AsyncOpenAI

from logictrack_benchmarks.data import IS_IT_TRUE, Row, digest
from logictrack_benchmarks.harness.contenders import Chat, Contender
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.machine import server_memory, this_machine, without_secrets
from logictrack_benchmarks.harness.records import Block, Level, LoadRun, Sample, Workload
from logictrack_benchmarks.harness.runner import Failures, exit_status, run_all, run_on_arrival
from logictrack_benchmarks.harness.servers import Server, end_with_parent
from logictrack_benchmarks.harness.speed import has_results, speed_reports, summarise
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.engines.remote import connect_to_server, failures
from logictrack_vllm.files import write_whole
from logictrack_vllm.reading.calibration import Identity, Records
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import RuleSetId
from logictrack_vllm.search.streams import together

_PRIMER = Row(
    benchmark="",
    id="primer",
    message=IS_IT_TRUE,
    gold="True",
    labels={"True": "True", "False": "False"},
    premises=("Every oboist is a player.", "Zofia is an oboist."),
    claim="Zofia is a player.",
)
_PRIMING_QUESTION = "I have played the oboe for us since last spring. Do these rules cover me?"
_READ_AT_ONCE = 16


_SERIES = {
    "kv_lookups": "vllm:prefix_cache_queries_total",
    "kv_hits": "vllm:prefix_cache_hits_total",
    # Unlike its count of finished requests, this one includes those that a rewind aborts.
    "model_calls": "vllm:time_to_first_token_seconds_count",
    "premise_lookups": 'logictrack_cache_lookups_total{cache="premises"}',
    "premise_hits": 'logictrack_cache_hits_total{cache="premises"}',
    # A reply's `usage` charges a cached reading as if it had been read.
    "translation_tokens": 'logictrack_tokens_total{use="translation"}',
    "solver_checks": "logictrack_solver_queue_seconds_count",
    "solver_queue_seconds": "logictrack_solver_queue_seconds_sum",
}


class Asked(NamedTuple):
    """A block that needs more rows than there are goes over them again, in another `lap`."""

    row: Row
    lap: int


@dataclass(frozen=True)
class Heat:
    """A block for every arm, in this order, with the same requests at the same arrival times."""

    level: Level
    round: int
    arms: Sequence[str]
    requests: Sequence[Asked]
    arrivals: Sequence[float] | None


class Schedule:
    def __init__(self, workload: Workload, rows: Sequence[Row]) -> None:
        self.workload = workload
        # Benchmarks ask several questions of one story, and only the first has new premises.
        firsts: dict[object, Row] = {}
        for row in rows:
            firsts.setdefault(row.premises or row.message, row)
        self._rows = list(firsts.values())

    def warm_up(self) -> Heat:
        requests = [Asked(row, 0) for row in self._rows[-self.workload.warm_up :]]
        level = Level.of("concurrency", len(requests), len(requests))
        return Heat(level, 0, self.workload.arms, requests, None)

    def heats(self) -> Iterator[Heat]:
        """Rounds are outermost, so that a drift of the machine's speed touches every level."""
        arms = self.workload.arms
        for round in range(self.workload.rounds):
            for index, level in enumerate(self.workload.levels):
                first = (round + index) % len(arms)
                order = arms[first:] + arms[:first]
                requests, arrivals = self._slice(level, round), self._arrivals(level, round)
                yield Heat(level, round + 1, order, requests, arrivals)

    def _slice(self, level: Level, round: int) -> list[Asked]:
        start, size = round * level.requests, len(self._rows)
        return [Asked(self._rows[(start + n) % size], n // size) for n in range(level.requests)]

    def _arrivals(self, level: Level, round: int) -> list[float] | None:
        if level.sweep != "rate":
            return None
        draws = random.Random(f"{self.workload.seed} {round}")
        gaps = (draws.expovariate(level.value) for _ in range(level.requests - 1))
        return list(accumulate(gaps, initial=0.0))


@asynccontextmanager
async def under_load(url: str, model: str | None, rules: RuleSetId | None) -> AsyncIterator[Server]:
    async with connect_to_server(url, timeout=None) as client:
        # A silent retry would hide a failure and add to the load. With none, a kept connection
        # that the server closes just as we reuse it would fail a request.
        once = client.with_options(max_retries=0, default_headers={"Connection": "close"})
        yield await Server.at(once, model, rules)


@dataclass(frozen=True)
class Race:
    """Runs blocks, each from the same state of the server's caches."""

    server: Server
    workload: Workload
    arms: Mapping[str, Contender]

    async def heats(self, rows: Sequence[Row]) -> AsyncIterator[list[Block]]:
        """Only whole ones, so that a run that is stopped still compares like with like."""
        schedule = Schedule(self.workload, rows)
        self._warn_of_small_cache()
        if self.workload.warm_up:
            await self._warm_up(schedule.warm_up())
        for heat in schedule.heats():
            yield [await self._block(arm, heat) for arm in heat.arms]

    def _warn_of_small_cache(self) -> None:
        room = self.server.setup.settings["premise_cache"]
        needed = max(level.requests for level in self.workload.levels)
        if needed > room and any(arm.cached for arm in self.arms.values()):
            # Only a warning, since a problem that the grammar reads takes no room.
            print(
                f"The server keeps {room} readings, and a cached block may need {needed}. "
                "If premise hits fall short, raise its --premise-cache, or lower --requests",
                file=sys.stderr,
            )

    async def _warm_up(self, heat: Heat) -> None:
        for arm in heat.arms:
            samples = (await self._block(arm, heat)).samples
            if all(sample.failure for sample in samples):
                raise ValueError(f"every warm-up request of {arm} failed: {samples[0].failure}")

    async def _block(self, name: str, heat: Heat) -> Block:
        arm, laps = self.arms[name], range(heat.requests[-1].lap + 1)
        # Under a new salt the server has no KV block and no reading, even of a row that it has met.
        chats = [Chat(self.server, token_hex(16), self.workload.max_tokens) for _ in laps]
        await self._prime(arm, chats, heat)
        before = await read_counters(self.server.client)
        start = time.perf_counter()

        async def send(asked: Asked, due: float | None = None) -> Sample:
            due = due or time.perf_counter()
            return await self._sample(arm, chats[asked.lap], asked, start, due)

        if heat.arrivals is None:
            samples = await run_all(send, heat.requests, int(heat.level.value))
        else:
            samples = await run_on_arrival(send, heat.requests, heat.arrivals)
        seconds, after = time.perf_counter() - start, await read_counters(self.server.client)
        # A line after each block, as a live display would take CPU time from it.
        where = f"round {heat.round}, {heat.level}" if heat.round else "warm-up"
        took = f"{len(samples)} requests in {seconds:.1f} s"
        print(printable(f"{self.workload.benchmark}, {where}, {name}: {took}"), file=sys.stderr)
        return Block(
            arm=name,
            level=heat.level,
            round=heat.round,
            seconds=seconds,
            load_average=os.getloadavg()[0],
            repeated_premises=repeated_premises(heat.requests),
            counters={series: total - before.get(series, 0) for series, total in after.items()},
            memory=server_memory(),
            samples=tuple(samples),
        )

    async def _prime(self, arm: Contender, chats: Sequence[Chat], heat: Heat) -> None:
        """Caches the arm's instructions and examples, as a server in use would have them."""
        like = heat.requests[0].row  # How it is read decides which instructions are used.
        primer = replace(
            _PRIMER, benchmark=like.benchmark, is_own=like.is_own, instruction=like.instruction
        )
        if like.rules:
            primer = replace(like, message=_PRIMING_QUESTION)

        async def read(asked: Asked) -> None:
            """An audit of no steps has the problem read, and leaves the reasoner's KV cold."""
            # A failure shows in the block, as a miss of the premise cache or a failed request.
            with suppress(ModelError, TimeoutError), failures("server"):
                async with asyncio.timeout(self.workload.timeout):
                    await self.server.audit(asked.row, "", "ledger", chats[asked.lap].salt)

        await together(self._sample(arm, chat, Asked(primer, 0), 0, 0) for chat in chats)
        if arm.cached:
            await run_all(read, heat.requests, _READ_AT_ONCE)

    async def _sample(
        self, arm: Contender, chat: Chat, asked: Asked, start: float, due: float
    ) -> Sample:
        row = asked.row
        sample = partial(Sample, row=row.id, gold=row.gold, due=due - start)
        # Arms share a row's seed, so that they part ways only where an audit steps in.
        seed = int(digest(self.workload.seed, row.id)[:7], 16) + asked.lap
        try:
            async with asyncio.timeout(self.workload.timeout):
                answer = await arm.answer(chat, row, seed)
        except (ModelError, TimeoutError) as error:
            cause = str(error) or f"no reply within {self.workload.timeout:g} s"
            return sample(seconds=time.perf_counter() - due, failure=cause)
        return sample(
            seconds=time.perf_counter() - due,
            prediction=answer.prediction,
            verified=answer.verified,
            ran_out=answer.ran_out,
            first_verified_step=answer.verified_at and answer.verified_at - due,
            tokens=answer.tokens,
        )


def repeated_premises(requests: Sequence[Asked]) -> float:
    """The share of sentences that a trained translator could answer from its memory."""
    sentences = [(lap, text) for row, lap in requests for text in row.premises or ()]
    return 1 - len(set(sentences)) / len(sentences) if sentences else 0


async def read_counters(client: AsyncOpenAI) -> dict[str, float]:
    """A counter that the server does not show is left out."""
    address = str(client.base_url.join("../metrics"))
    with failures("server"):
        try:
            return _totals(await client.get(address, cast_to=str, options={"timeout": 60}))
        except openai.APIStatusError:  # A proxy may pass only /v1 on.
            return {}


def _totals(metrics: str) -> dict[str, float]:
    """Each data-parallel rank has a line of its own."""
    lines = {
        name: re.findall(rf"^{re.escape(series)}(?:\{{.*\}})? (\S+)$", metrics, re.MULTILINE)
        for name, series in _SERIES.items()
    }
    return {name: sum(map(float, values)) for name, values in lines.items() if values}


@dataclass(frozen=True)
class Calibrated:
    """Where `logictrack calibrate` left its record, and whether it got that far."""

    records: Path
    finished: bool

    async def outcome(self, server: Server, rules: RuleSetId | None) -> str:
        """What counts for problems with these `rules`, or with none."""
        if not self.finished:
            return "broke off with an error, so only an earlier record can count"
        with failures("server"):
            reader = await server.client.get("logictrack/reader", cast_to=dict[str, str])
        if (record := Records(self.records).find(Identity(**reader), rules)) is None:
            return "no record counts for these problems, so what the model reads is not verified"
        counts = f"{record.wrong} wrong of the {record.verified} answers that would be verified"
        if record.passed:
            return f"passed: {counts}"
        return f"failed, so what the model reads is not verified: {counts}"


def calibrate(url: str, file: str, records: Path, workload: Workload) -> Calibrated:
    """With no `file`, on the shipped problems. It loads the server no more than the run will."""
    at_once = max((int(at.value) for at in workload.levels if at.sweep != "rate"), default=16)
    flags = [f"--url={url}", f"--calibrations={records}", f"--concurrency={at_once}"]
    command = [sys.executable, "-m", "logictrack_vllm", "calibrate", *filter(None, [file]), *flags]
    done = subprocess.run(command, stdout=sys.__stderr__, check=False, preexec_fn=end_with_parent)
    return Calibrated(records, finished=done.returncode in (0, 1))


async def race_all(
    workloads: Sequence[tuple[Workload, Sequence[Row]]],
    arms: Mapping[str, Contender],
    folder: Folder,
    url: str,
    model: str | None,
    flags: Sequence[str] | None,
    calibrated: Calibrated | None,
) -> int:
    """Returns the exit status. Several workloads get a folder each, and one may fail alone."""
    status, failed = 0, Failures()
    try:
        for workload, rows in workloads:
            path = folder.path / workload.benchmark if workloads[1:] else folder.path
            path.mkdir(exist_ok=True)
            try:
                async with under_load(url, model, workload.rules) as server:
                    run = LoadRun(
                        started=datetime.now(UTC),
                        workload=workload,
                        setup=server.setup,
                        serve_flags=None if flags is None else tuple(without_secrets(flags)),
                        machine=this_machine(),
                        calibration=await calibrated.outcome(server, workload.rules)
                        if calibrated
                        else None,
                    )
                    async for blocks in Race(server, workload, arms).heats(rows):
                        run = run.model_copy(update={"blocks": (*run.blocks, *blocks)})
                        _save(run, path)
                        failed |= _failures(workload.benchmark, blocks)
            except (ModelError, ValueError) as error:
                print(printable(f"logictrack: {workload.benchmark}: {error}"), file=sys.stderr)
                status = 2
    finally:
        if has_results(folder):
            print(folder.publish(*speed_reports([folder])))
            print(f"{folder.path} has the results, report.md and report.html", file=sys.stderr)
    return max(status, exit_status(failed))


def _save(run: LoadRun, folder: Path) -> None:
    summary = [each.model_dump(mode="json") for each in summarise(run)]
    write_whole(
        folder / "results.json", json.dumps(run.model_dump(mode="json") | {"summary": summary})
    )


def _failures(name: str, blocks: Sequence[Block]) -> Failures:
    return {
        f"request {n} of {block.arm} ({name}, {block.level}, round {block.round})": cause
        for block in blocks
        for n, sample in enumerate(block.samples, 1)
        if (cause := sample.failure)
    }
