"""The routes with which the page shows and reviews rule sets. None changes what the server uses."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.serve.utils.api_utils import validate_json_request, with_cancellation

from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.files import explain
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.policies.review import Change, view
from logictrack_vllm.reading.model import EngineError, ModelError
from logictrack_vllm.search.roles import Replies
from logictrack_vllm.server.auditing import Auditing

router = APIRouter(prefix="/v1/logictrack/rules")


@router.get("/{name}")
async def loaded(name: str, http: Request) -> Response:
    auditing: Auditing = http.app.state.logictrack
    if name not in auditing.rule_sets:
        raise EngineError("the server has no such rule set", 404)
    async with _working(auditing):
        return JSONResponse(asdict(await view(auditing.service.pool, auditing.rule_sets[name])))


@router.post("", dependencies=[Depends(validate_json_request)])
@with_cancellation  # type: ignore[untyped-decorator]
async def review(body: dict[str, Any], raw_request: Request) -> Response:
    auditing: Auditing = raw_request.app.state.logictrack
    local = LocalEngine(auditing.chat, ChatCompletionRequest(messages=[]))
    async with _working(auditing):
        change = Change.model_validate(body)
        if auditing.service.settings.withhold_unverified and (change.document or change.correct):
            raise EngineError("a model writes the rules, and this server withholds its text", 403)
        rule_set = await change.made(Replies(auditing.cast.roles(local, {}).translator))
        return JSONResponse(asdict(await view(auditing.service.pool, rule_set)))


@asynccontextmanager
async def _working(auditing: Auditing) -> AsyncIterator[None]:
    """It counts as an audit, has an audit's time, and fails with a status that says why."""
    try:
        with auditing.capacity.place():
            async with asyncio.timeout(auditing.service.settings.time_budget):
                yield
    except EngineError:
        raise
    except TimeoutError:
        raise EngineError("time ran out. `logictrack rules` has no limit", 504) from None
    except (ModelError, SolverError) as error:
        raise EngineError(str(error), 502) from None
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        raise EngineError(cause, 400) from None
