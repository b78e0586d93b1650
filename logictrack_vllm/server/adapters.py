"""The routes that load, try out, roll back and unload adapters."""

import asyncio
import json
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field, ValidationError
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.entrypoints.serve.utils.api_utils import validate_json_request, with_cancellation

from logictrack_vllm.adapters.aliases import Aliases
from logictrack_vllm.adapters.folder import FILES, REASONER, TRANSLATOR, Adapter, role_of
from logictrack_vllm.adapters.manifest import model_id
from logictrack_vllm.adapters.register import Alias
from logictrack_vllm.adapters.rehearsal import Rehearsal, rehearse
from logictrack_vllm.adapters.saved import SavedAliases
from logictrack_vllm.audit.trace import Strict
from logictrack_vllm.client import AliasState, Listing
from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.files import explain
from logictrack_vllm.reading.messages import MAX_CHARACTERS
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.runtime.processes import Shared
from logictrack_vllm.runtime.weights import fingerprint
from logictrack_vllm.server.auditing import Auditing
from logictrack_vllm.service import Job
from logictrack_vllm.settings import Settings

# A trace says each sentence several times over: as typed, as read, as a formula and read back.
_MAX_REHEARSAL = 8 * MAX_CHARACTERS

router = APIRouter(prefix="/v1/logictrack/adapters")


async def start(
    chat: OpenAIServingChat, args: Namespace, settings: Settings, shared: Shared
) -> Aliases:
    """With the adapters that the flags name, and those that the routes loaded in earlier runs."""
    saved, model = None, chat.model_config
    if settings.adapters:
        weights = fingerprint(model.model, model.revision, model.quantization)
        address = args.uds or str(args.port)
        saved = SavedAliases.of_server(settings.adapters, model_id(args.model), weights, address)
    remote = [role for role in (REASONER, TRANSLATOR) if getattr(settings, f"{role}_url")]
    return await Aliases.start(chat, args.model, Adapter.named_in(settings), shared, saved, remote)


class _Put(Strict):
    path: str = Field(min_length=1)


@router.get("")
async def list_aliases(http: Request) -> Listing:
    aliases = _aliases(http)
    states = tuple(_state(each, aliases) for each in aliases.register.read().aliases.values())
    return Listing(adapters=states, max_rank=aliases.versions.config.max_lora_rank)


@router.get("/{alias}")
async def get_alias(alias: str, http: Request) -> AliasState:
    aliases = _aliases(http)
    return _state(aliases.register.read().alias(alias), aliases)


@router.put("/{alias}", dependencies=[Depends(validate_json_request)])
async def put_alias(alias: str, body: dict[str, Any], http: Request) -> AliasState:
    aliases = _aliases(http)
    with _refusals():
        adapter = await asyncio.to_thread(
            _read, _Put.model_validate(body).path, alias, _settings(http)
        )
        return _state(await aliases.put(alias, adapter), aliases)


@router.post("/{alias}/rollback")
async def roll_back(alias: str, http: Request) -> AliasState:
    aliases = _aliases(http)
    return _state(await aliases.roll_back(alias), aliases)


@router.post("/rehearsal", dependencies=[Depends(validate_json_request)])
@with_cancellation  # type: ignore[untyped-decorator]
async def rehearsal(body: dict[str, Any], raw_request: Request) -> Response:
    aliases = _aliases(raw_request)
    auditing: Auditing = raw_request.app.state.logictrack
    with _refusals():
        model, job = await asyncio.to_thread(_posed, body, auditing)
        request = ChatCompletionRequest(
            messages=[], temperature=job.settings.temperature, cache_salt=job.cache_salt
        )
    with (
        auditing.capacity.place(),
        aliases.holding(model) as lineup,
        auditing.ranks.pinning(raw_request) as rank,
    ):
        if model and not lineup.reasoner:
            raise EngineError(f"there is no reasoner's alias or version {model}", 404)
        local = LocalEngine(auditing.chat, request, lineup=lineup)
        local.rank = rank
        roles = auditing.cast.roles(local, {}, job.cache_salt)
        return JSONResponse({"grade": await rehearse(auditing.service, job, roles)})


@router.delete("/{alias}")
async def delete_alias(alias: str, http: Request) -> AliasState:
    aliases = _aliases(http)
    return _state(await aliases.delete(alias), aliases)


def _settings(http: Request) -> Settings:
    settings: Settings = http.app.state.logictrack.service.settings
    return settings


def _aliases(http: Request) -> Aliases:
    if _settings(http).adapters is None:
        raise EngineError("the adapter routes are off: start the server with --adapters DIR", 403)
    aliases: Aliases = http.app.state.logictrack.aliases
    return aliases


def _read(path: str, alias: str, settings: Settings) -> Adapter:
    role = role_of(alias)
    if getattr(settings, f"{role}_url"):
        raise ValueError(f"this server's {role} is a remote model, which takes no adapter")
    assert settings.adapters
    root = settings.adapters.resolve()
    # Unlike `Path.resolve`, this does not raise at a loop of links.
    folder = Path(os.path.realpath(root / path))
    for each in folder, *(folder / name for name in FILES):
        if not Path(os.path.realpath(each)).is_relative_to(root):
            raise EngineError(f"{path} leads out of the server's --adapters folder", 403)
    if not folder.exists():
        raise ValueError(f"there is no adapter at {path}, counting from the --adapters folder")
    return Adapter.read(folder, role)


def _posed(body: dict[str, Any], auditing: Auditing) -> tuple[str | None, Job]:
    # Encoding refuses half of a surrogate pair.
    if len(json.dumps(body, ensure_ascii=False).encode()) > _MAX_REHEARSAL:
        raise ValueError(f"a rehearsal has at most {_MAX_REHEARSAL:,} bytes")
    asked = Rehearsal.model_validate(body)
    return asked.model, asked.job(auditing.service.settings, auditing.policies)


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise EngineError(explain(error), 400) from None
    except (ValueError, OSError) as error:
        raise EngineError(str(error), 400) from None


def _state(alias: Alias, aliases: Aliases) -> AliasState:
    previous = alias.previous.name if alias.previous else None
    own = (name for name in aliases.register.read().versions if name.startswith(f"{alias.name}@"))
    return AliasState(
        alias=alias.name,
        version=alias.current.name,
        role=alias.current.role,
        training=alias.current.tuning.training.name.lower(),
        previous=previous,
        draining=tuple(name for name in own if name not in (alias.current.name, previous)),
    )
