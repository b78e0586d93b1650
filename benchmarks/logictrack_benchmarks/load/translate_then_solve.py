"""Translate-then-solve by `proofofthought`: the model writes an SMT-LIB program for Z3."""

import asyncio
import logging
import sysconfig
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.load.answering import Answer, written_out
from logictrack_benchmarks.load.chat import Chat, Streamed
from logictrack_benchmarks.load.peers import peer
from logictrack_benchmarks.load.records import Tokens
from logictrack_vllm.reading.model import ModelError

_Z3 = str(Path(sysconfig.get_path("scripts"), "z3"))


class TranslateThenSolve:
    """Implements `Answering`."""

    def __init__(self) -> None:
        self._package = peer("z3adapter.reasoning", "proofofthought", python=(3, 12))
        logging.getLogger("z3adapter").setLevel(logging.CRITICAL)  # It logs each bad program.

    async def __call__(self, chat: Chat, row: Row, seed: int) -> Answer:
        client = _BlockingClient(chat, seed)
        prover = self._package.ProofOfThought(client, z3_path=_Z3)
        # It blocks, and the few threads of a shared pool would cap the load.
        thread = ThreadPoolExecutor(1)
        try:
            result = await asyncio.wrap_future(thread.submit(prover.query, written_out(row)))
        finally:
            client.close()
            thread.shutdown(wait=False)
        if client.failure and not result.success:
            raise client.failure
        return Answer(
            prediction=row.labels.get(str(result.answer)),
            tokens=Tokens(translation=sum(reply.tokens.kept for reply in client.replies)),
            ran_out=client.replies[-1].ran_out,
        )


class _BlockingClient:
    """An OpenAI client to `proofofthought`, whose requests go out as every other arm's do."""

    def __init__(self, chat: Chat, seed: int) -> None:
        self.chat = SimpleNamespace(completions=SimpleNamespace(create=self._create))
        self.replies: list[Streamed] = []
        self.failure: ModelError | None = None
        self._chat = chat
        self._seeds = count(seed)
        self._loop = asyncio.get_running_loop()
        self._pending: Future[Streamed] | None = None
        self._closed = False

    def close(self) -> None:
        """A thread cannot be cancelled, but it must not load the server during the next block."""
        self._closed = True
        if self._pending:
            self._pending.cancel()

    def _create(self, messages: Sequence[Mapping[str, str]], **_: Any) -> SimpleNamespace:
        if self._closed:
            raise ModelError("the request was given up")
        sending = self._chat.send(messages, False, next(self._seeds))
        self._pending = asyncio.run_coroutine_threadsafe(sending, self._loop)
        try:
            self.replies.append(self._pending.result())
        except ModelError as error:
            self.failure = error  # The package swallows it.
            raise
        message = SimpleNamespace(content=self.replies[-1].content)
        return SimpleNamespace(choices=[SimpleNamespace(message=message)])
