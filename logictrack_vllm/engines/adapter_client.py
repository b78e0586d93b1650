"""A client of a server's adapter routes."""

import re
from collections.abc import Awaitable
from pathlib import Path

from openai import AsyncOpenAI

from logictrack_vllm.audit.trace import Record
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.search.rehearsal import Grade, Rehearsal

_ROUTE = "logictrack/adapters"


class AliasState(Record):
    """`previous` is where a rollback goes. `draining` versions are held only by answers."""

    alias: str
    version: str
    role: str
    training: str
    previous: str | None = None
    draining: tuple[str, ...] = ()


class Listing(Record):
    adapters: tuple[AliasState, ...]
    max_rank: int


class _Graded(Record):
    grade: Grade


def check_alias(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise ValueError("an alias is up to 64 letters, digits, dots, hyphens and underscores")


class AdapterClient:
    """A bad alias raises `ValueError`, and a refusal `EngineError`, with the server's reason."""

    def __init__(self, client: AsyncOpenAI) -> None:
        # A rollback that was sent twice would undo itself.
        self._client = client.with_options(max_retries=0)
        self._server = f"server at {client.base_url.netloc.decode()}"

    async def listing(self) -> Listing:
        with failures(self._server):
            return Listing.model_validate(await self._client.get(_ROUTE, cast_to=object))

    async def aliases(self) -> tuple[AliasState, ...]:
        return (await self.listing()).adapters

    async def get(self, alias: str) -> AliasState | None:
        return next((each for each in await self.aliases() if each.alias == alias), None)

    async def load(self, alias: str, path: Path | str) -> AliasState:
        """`path` is under the server's `--adapters` folder, and absolute or relative to it."""
        body = {"path": str(path)}
        return await self._state(self._client.put(_route(alias), body=body, cast_to=object))

    async def rollback(self, alias: str) -> AliasState:
        return await self._state(self._client.post(f"{_route(alias)}/rollback", cast_to=object))

    async def unload(self, alias: str) -> AliasState:
        """Gives the alias as it last was."""
        return await self._state(self._client.delete(_route(alias), cast_to=object))

    async def rehearse(self, rehearsal: Rehearsal) -> Grade:
        body = rehearsal.model_dump(mode="json", exclude_computed_fields=True)
        with failures(self._server):
            reply = await self._client.post(f"{_ROUTE}/rehearsal", body=body, cast_to=object)
            return _Graded.model_validate(reply).grade

    async def _state(self, reply: Awaitable[object]) -> AliasState:
        with failures(self._server):
            return AliasState.model_validate(await reply)


def _route(alias: str) -> str:
    check_alias(alias)
    return f"{_ROUTE}/{alias}"
