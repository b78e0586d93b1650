"""Runs blocks, each from the same state of the server's caches."""

import asyncio
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from secrets import token_hex

from logictrack_benchmarks.accuracy.client import Server
from logictrack_benchmarks.data import IS_IT_TRUE, Row, digest
from logictrack_benchmarks.load.arms import Contender
from logictrack_benchmarks.load.chat import Chat
from logictrack_benchmarks.load.counters import gained, read_counters
from logictrack_benchmarks.load.driver import closed_loop, open_loop
from logictrack_benchmarks.load.machine import server_memory
from logictrack_benchmarks.load.records import Block, Sample, Workload
from logictrack_benchmarks.load.schedule import Heat, repeated_premises
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.reading.model import ModelError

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


@dataclass(frozen=True)
class Runner:
    server: Server
    workload: Workload
    arms: Mapping[str, Contender]

    async def block(self, name: str, heat: Heat) -> Block:
        arm = self.arms[name]
        # Under a new salt, the server has no KV block and no translation.
        chat = Chat(self.server, token_hex(16), self.workload.max_tokens)
        await self._prime(arm, chat, heat)
        before = await read_counters(self.server.client)
        start = time.perf_counter()
        send = partial(self._sample, arm, chat, start)
        if heat.arrivals is None:
            samples = await closed_loop(send, heat.rows, int(heat.level.value))
        else:
            samples = await open_loop(send, heat.rows, heat.arrivals)
        return Block(
            arm=name,
            level=heat.level,
            round=heat.round,
            seconds=time.perf_counter() - start,
            load_average=os.getloadavg()[0],
            repeated_premises=repeated_premises(heat.rows),
            counters=gained(before, await read_counters(self.server.client)),
            memory=server_memory(),
            samples=tuple(samples),
        )

    async def _prime(self, arm: Contender, chat: Chat, heat: Heat) -> None:
        """Caches the arm's instructions and examples, as a server in use would have them."""
        now = time.perf_counter()
        like = heat.rows[0]  # How it is read decides which instructions and examples are used.
        primer = replace(
            _PRIMER, benchmark=like.benchmark, is_own=like.is_own, instruction=like.instruction
        )
        if like.rules:
            primer = replace(like, message=_PRIMING_QUESTION)
        await self._sample(arm, chat, now, primer, now)
        if arm.cached:
            await closed_loop(lambda row, _: self._read(row, chat.salt), heat.rows, _READ_AT_ONCE)

    async def _read(self, row: Row, salt: str) -> None:
        """An audit of no steps has the problem read, and leaves the reasoner's KV cold."""
        # A failure shows in the block, as a miss of the premise cache or a failed request.
        with suppress(ModelError, TimeoutError), failures("server"):
            async with asyncio.timeout(self.workload.timeout):
                await self.server.audit(row, "", "ledger", salt)

    async def _sample(
        self, arm: Contender, chat: Chat, start: float, row: Row, due: float
    ) -> Sample:
        sample = partial(Sample, row=row.id, gold=row.gold, due=due - start)
        # Arms share a row's seed, so that they part ways only where an audit steps in.
        seed = int(digest(self.workload.seed, row.id)[:7], 16)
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
