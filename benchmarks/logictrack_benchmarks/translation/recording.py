"""A model whose replies are kept in a file, so that none is asked for twice."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from logictrack_benchmarks.data import digest
from logictrack_vllm.audit.trace import Record
from logictrack_vllm.reading.model import CutOff, Message, Model, ModelError


class Outage(ValueError):
    """The model failed. It is no `ModelError`, which the translator would take for a refusal."""


class Reply(Record):
    """`text` is None if the reply was cut off. `asked` is only there for a person to read."""

    version: Literal[1] = 1
    key: str
    asked: str
    seed: int | None
    text: str | None


class Recording:
    """Implements `Model`. Equal requests share one reply, even while it is awaited."""

    def __init__(self, model: Model, path: Path, concurrency: int) -> None:
        self.new = 0
        self._model = model
        self._path = path
        self._slots = asyncio.Semaphore(concurrency)
        self._replies = {reply.key: reply for reply in _read(path)}
        self._awaited: dict[str, asyncio.Task[None]] = {}

    @property
    def version(self) -> str:
        return self._model.version

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        turns = [(message["role"], message["content"]) for message in messages]
        key = digest(self.version, turns, grammar, max_tokens, seed)
        if key not in self._replies:
            if key not in self._awaited:
                request = self._record(key, messages, grammar, max_tokens, seed)
                self._awaited[key] = asyncio.create_task(request)
            await asyncio.shield(self._awaited[key])
        if (text := self._replies[key].text) is None:
            raise CutOff("the reply reached its token limit")
        return text

    async def aclose(self) -> None:
        for task in self._awaited.values():
            task.cancel()
        await asyncio.gather(*self._awaited.values(), return_exceptions=True)

    async def _record(
        self, key: str, messages: Sequence[Message], grammar: str, max_tokens: int, seed: int | None
    ) -> None:
        try:
            async with self._slots:
                text = await self._model.reply(
                    messages, grammar=grammar, max_tokens=max_tokens, seed=seed
                )
        except CutOff:
            text = None
        except ModelError as error:
            raise Outage(
                f"the translator failed: {error}. The same command goes on from {self._path}"
            ) from None
        self._replies[key] = Reply(key=key, asked=messages[-1]["content"], seed=seed, text=text)
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"{self._replies[key].model_dump_json()}\n")
        self.new += 1
        del self._awaited[key]


def _read(path: Path) -> Iterator[Reply]:
    """A kill may have left half a line. It is ended here, and its request is made again."""
    with path.open("ab+") as file:
        file.seek(0)
        for line in file.readlines():
            if not line.endswith(b"\n"):
                file.write(b"\n")
            with suppress(ValidationError):
                yield Reply.model_validate_json(line)
