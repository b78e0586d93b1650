"""How large a request's body may be, checked on every route before vLLM looks at it.

vLLM parses, validates and fans a request out on the event loop, so the time that one body takes
is time for which every other client waits. `benchmarks/stalls.py` measures the worst of them.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator
from starlette.requests import ClientDisconnect
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.server.bodies import error_body

MAX_DEPTH = 64
USUAL_MB = 32
LIMITS = {
    "JSON values": 262_144,
    "messages": 4_096,
    "content parts and tool calls": 16_384,
    "tools": 1_024,
    "completions (prompts times n)": 1_024,
    "characters of stop strings and bad words": 16_384,
    "characters of output format": 131_072,
}
"""At `USUAL_MB`. A larger --max-body-mb raises them all in proportion."""
VALUES, MESSAGES, PARTS, TOOLS, COMPLETIONS, STOPS, FORMAT = LIMITS

_LISTS = {
    **dict.fromkeys(("messages", "input"), MESSAGES),
    **dict.fromkeys(("content", "system", "tool_calls"), PARTS),
    **dict.fromkeys(("tools", "functions"), TOOLS),
}
_TEXTS = {
    **dict.fromkeys(("stop", "stop_sequences", "bad_words"), STOPS),
    **dict.fromkeys(("response_format", "structured_outputs", "output_config"), FORMAT),
}
_BYTES_PER_VALUE = 32
_FEW_ITEMS = 24
"""vLLM takes up to 8 ms to describe all that is wrong with one item of a list."""


class BodyLimits:
    def __init__(self, app: ASGIApp, megabytes: int) -> None:
        self._app = app
        self._megabytes = megabytes
        scale = max(megabytes, USUAL_MB)
        self._limits = {what: usual * scale // USUAL_MB for what, usual in LIMITS.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            body = await self._read(request)
            await self._check(body, scope)
        except ClientDisconnect:
            return None
        except EngineError as error:
            return await JSONResponse(error_body(error), error.status)(scope, receive, send)
        except ValidationError as error:
            as_vllm_does = request.app.exception_handlers[RequestValidationError]
            refusal: ASGIApp = await as_vllm_does(request, RequestValidationError(error.errors()))
            return await refusal(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, again, send)

    async def _read(self, request: Request) -> bytes:
        limit, body = self._megabytes * 2**20, bytearray()
        if int(request.headers.get("content-length", 0)) <= limit:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    break
            else:
                return bytes(body)
        raise EngineError(f"the body is larger than {self._megabytes} MiB (--max-body-mb)", 413)

    async def _check(self, body: bytes, scope: Scope) -> None:
        if not body or body.startswith(b"--"):  # A form with files, which is never JSON.
            return
        if not json.detect_encoding(body).startswith("utf-8"):
            raise EngineError("the body must be in UTF-8", 400)
        values = _values(body, self._limits[VALUES])
        self._require({VALUES: values})
        try:
            parsed = json.loads(body)
        except RecursionError:
            raise _too_deep() from None
        except ValueError:
            return  # The route says where the fault is.
        sizes = _sizes(parsed, self._limits[VALUES] - values)
        sizes[VALUES] += values
        self._require(sizes)
        if sizes["items"] > _FEW_ITEMS and (validator := _validator_of(scope)):
            await _let_others_run(values)
            _validate(validator, parsed)
            await _let_others_run(values)

    def _require(self, sizes: dict[str, int]) -> None:
        for what, limit in self._limits.items():
            if sizes.get(what, 0) > limit:
                cause = f"the request has more than {limit:,} {what}"
                raise EngineError(f"{cause}. A larger --max-body-mb raises this limit", 413)


async def _let_others_run(values: int) -> None:
    if values > LIMITS[MESSAGES]:
        await asyncio.sleep(0.001)


def _too_deep() -> EngineError:
    return EngineError(f"the body is nested more than {MAX_DEPTH} levels deep", 413)


def _values(text: bytes, room: int) -> int:
    """About how many the JSON holds, or any number above `room` if they are more.

    Parsing 32 MiB of `[]` to find out would take seconds.
    """
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value has at most a key and a string, and each of those has two quotes.
    if (at_least := text.count(b'"') // 4) > room:
        return at_least
    bare = b"".join(text.split(b'"')[::2])
    # Long numerals are slow to read, so each counts as many.
    return max(at_least, sum(map(bare.count, b",[{")), len(bare) // _BYTES_PER_VALUE)


def _sizes(body: Any, room: int) -> Counter[str]:
    sizes = Counter[str]()
    for node in _containers(body):
        if isinstance(node, list):
            sizes["items"] += len(node)
            continue
        for key in _LISTS.keys() & node.keys():
            if isinstance(items := node[key], list):
                sizes[_LISTS[key]] += sum(len(x) or 1 if type(x) is list else 1 for x in items)
        if isinstance(arguments := node.get("arguments"), str):  # vLLM parses these too.
            sizes[VALUES] += _values(arguments.encode(errors="replace"), room - sizes[VALUES])
    if isinstance(body, dict):
        for key in _TEXTS.keys() & body.keys():
            sizes[_TEXTS[key]] += len(str(body[key]))
        if isinstance(text := body.get("text"), dict):
            sizes[FORMAT] += len(str(text))
        sizes[COMPLETIONS] = _completions(body)
    return sizes


def _containers(body: Any) -> Iterator[Any]:
    level = [body]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [each for each in level if type(each) in (list, dict)]):
            return
        yield from level
        level = [x for each in level for x in (each.values() if type(each) is dict else each)]
    raise _too_deep()


def _completions(body: dict[str, Any]) -> int:
    match body:
        case {"prompt": [str() | list(), *_] as batch} | {"messages": [list(), *_] as batch}:
            prompts = len(batch)
        case {"items": list(batch)}:
            prompts = len(batch)
        case _:
            prompts = 1
    own = body.get("sampling_params")
    try:
        # vLLM also takes "8" and 8.0.
        return prompts * int(float((own if isinstance(own, dict) else body).get("n", 1)))
    except (TypeError, ValueError, OverflowError):
        return prompts


def _validator_of(scope: Scope) -> SchemaValidator | None:
    for route in scope["app"].routes:
        if route.matches(scope)[0] is Match.FULL:
            field = route.body_field if isinstance(route, APIRoute) else None
            return _failing_fast(field.field_info.annotation) if field else None
    return None


@cache
def _failing_fast(kind: Any) -> SchemaValidator:
    """Takes the same bodies as the route, but gives up on a list at its first wrong item."""

    def copy(schema: Any) -> Any:
        if type(schema) in (list, tuple):
            return type(schema)(map(copy, schema))
        if type(schema) is not dict:
            return schema
        stop = {"fail_fast": True} if schema.get("type") in ("list", "set", "dict") else {}
        return {key: copy(value) for key, value in schema.items()} | stop

    # Left to itself, pydantic would use each model's own validator, and ignore the copy.
    return SchemaValidator(copy(TypeAdapter(kind).core_schema), _use_prebuilt=False)


def _validate(validator: SchemaValidator, body: Any) -> None:
    try:
        validator.validate_python(body, from_attributes=True)
    except ValidationError:
        raise
    except Exception:
        return  # One of vLLM's own checks, which the route makes again and reports.
