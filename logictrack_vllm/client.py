"""Talking to a running server: whether it audits, what it fixes, and its adapter routes."""

import os
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from pathlib import Path

import openai
from openai import AsyncOpenAI

from logictrack_vllm.adapters.folder import check_alias
from logictrack_vllm.adapters.rehearsal import Grade, Rehearsal
from logictrack_vllm.audit.trace import Frozen
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.settings import ENV_PREFIX

ADMIN_KEY = f"{ENV_PREFIX}ADMIN_API_KEY"
"""The variable that holds the key of the adapter routes, for the server and for its clients."""

_ROUTE = "logictrack/adapters"


async def audits(client: AsyncOpenAI, url: str) -> bool:
    """Whether it is a LogicTrack server."""
    with failures(f"server at {url}"):
        try:
            await client.get("logictrack/status", cast_to=object, options={"timeout": 30})
        except openai.APIStatusError:
            return False
    return True


async def require_api(client: AsyncOpenAI, url: str, model: str | None) -> None:
    """Some servers list no models, and will do as long as one is named."""
    is_route = url.rstrip("/").endswith(("/completions", "/responses", "/models", "/audit"))
    if model and not is_route:
        return
    with failures(f"server at {url}"), suppress(openai.NotFoundError, openai.BadRequestError):
        await client.models.list(timeout=30)
        return
    raise ValueError(f"there is no OpenAI API at {url}: give the base URL, which often ends in /v1")


async def refuse_other_model(client: AsyncOpenAI, url: str, model: str | None) -> None:
    """A LogicTrack server audits with its base model, whatever adapters it lists."""
    if model is None:
        return
    with failures(f"server at {url}"):
        listed = [each async for each in client.models.list(timeout=30)]
    served = [each.id for each in listed if not getattr(each, "parent", None)]
    if model not in served:
        raise ValueError(f"the server audits with {', '.join(served)}, not with {model}")


def refuse_fixed(flags: Mapping[str, str], allowed: set[str]) -> None:
    if fixed := sorted(flags.keys() - allowed):
        flag = fixed[0].replace("_", "-")
        raise ValueError(f"--{flag} is the server's to set: give it to `logictrack serve`")


class AliasState(Frozen):
    """`previous` is where a rollback goes. `draining` versions are held only by answers."""

    alias: str
    version: str
    role: str
    training: str
    previous: str | None = None
    draining: tuple[str, ...] = ()


class Listing(Frozen):
    adapters: tuple[AliasState, ...]
    max_rank: int


class _Graded(Frozen):
    grade: Grade


class AdapterClient:
    """A bad alias raises `ValueError`, and a refusal `EngineError`, with the server's reason."""

    def __init__(self, client: AsyncOpenAI) -> None:
        # A rollback that was sent twice would undo itself.
        self._client = client.with_options(max_retries=0, api_key=os.environ.get(ADMIN_KEY) or None)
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
