"""How large a request's body may be, checked on every route before vLLM looks at it.

vLLM parses, validates and fans a request out on the event loop, so the time that one body takes
is time for which every other client waits. `benchmarks/stalls.py` measures the worst of them.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator
from starlette._utils import get_route_path
from starlette.requests import ClientDisconnect
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logictrack_vllm.files import explain
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.server import options
from logictrack_vllm.server.replies import error_response

MAX_DEPTH = 64
USUAL_MB = 32


class Limit(Enum):
    """Each at `USUAL_MB`. A larger --max-body-mb raises them all in proportion."""

    VALUES = 262_144, "JSON values"
    MESSAGES = 4_096, "messages"
    MESSAGE_FIELDS = 32_768, "fields in its messages"
    OBJECT_FIELDS = 16_384, "fields in one object"
    FIELDS = 131_072, "fields"
    PARTS = 16_384, "content parts and tool calls"
    TOOLS = 1_024, "tools"
    COMPLETIONS = 1_024, "completions (prompts times n)"
    # vLLM has one thread that tokenises, and on some routes gives it text of any length.
    TEXT = 4_194_304, "characters of text"
    STOPS = 16_384, "characters of stop strings and bad words"
    FORMAT = 131_072, "characters of output format"

    def __init__(self, usual: int, what: str) -> None:
        self.usual = usual
        self.what = what


_LISTS = {
    **dict.fromkeys(("messages", "input"), Limit.MESSAGES),
    **dict.fromkeys(("content", "system", "tool_calls"), Limit.PARTS),
    **dict.fromkeys(("tools", "functions"), Limit.TOOLS),
}
_TEXTS = {"content", "text", "prompt", "input", "output", "instructions", "system", "arguments"}
_PATTERNS = {
    **dict.fromkeys(("stop", "stop_sequences", "bad_words"), Limit.STOPS),
    **dict.fromkeys(("response_format", "structured_outputs", "output_config"), Limit.FORMAT),
}
_BYTES_PER_VALUE = 32
_FEW_VALUES = 32
"""vLLM takes up to 8 ms to describe all that is wrong with one item of a list."""


class BodyLimits:
    def __init__(self, app: ASGIApp, megabytes: int) -> None:
        self._app = app
        self._megabytes = megabytes
        scale = max(megabytes, USUAL_MB)
        self._limits = {limit: limit.usual * scale // USUAL_MB for limit in Limit}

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
            return await error_response(error, scope["path"])(scope, receive, send)
        except ValidationError as error:
            as_vllm_does = request.app.exception_handlers[RequestValidationError]
            refusal: ASGIApp = await as_vllm_does(request, RequestValidationError(error.errors()))
            if options.MESSAGES in scope["path"]:
                refusal = error_response(EngineError(explain(error), 400), scope["path"])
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
        values = _values(body, self._limits[Limit.VALUES])
        self._require({Limit.VALUES: values})
        try:
            parsed = json.loads(body)
        except RecursionError:
            raise _too_deep() from None
        except ValueError:
            return  # The route says where the fault is.
        sizes = _sizes(parsed, self._limits[Limit.VALUES] - values)
        sizes[Limit.VALUES] += values
        self._require(sizes)
        options.check_body(get_route_path(scope).rstrip("/"), parsed)
        if values > _FEW_VALUES and (kind := _kind_of_body(scope)):
            _validate(await asyncio.to_thread(_failing_fast, kind), parsed)
            if values > Limit.MESSAGES.usual:
                await asyncio.sleep(0.01)  # Others have a turn before the route validates it.

    def _require(self, sizes: Mapping[Limit, int]) -> None:
        for limit, most in self._limits.items():
            if sizes.get(limit, 0) > most:
                cause = f"the request has more than {most:,} {limit.what}"
                raise EngineError(f"{cause}. A larger --max-body-mb raises this limit", 413)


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


def _sizes(body: Any, room: int) -> Counter[Limit]:
    """Its `VALUES` are those inside the arguments of tool calls, which vLLM parses too."""
    sizes = Counter[Limit]()
    top = body if isinstance(body, dict) else {}
    for node in _objects(body):
        if node is not top.get("logit_bias"):
            sizes[Limit.FIELDS] += len(node)
            sizes[Limit.OBJECT_FIELDS] = max(sizes[Limit.OBJECT_FIELDS], len(node))
        for key in _LISTS.keys() & node.keys():
            if isinstance(node[key], list):
                items = _flat(node[key])
                sizes[_LISTS[key]] += len(items)
                if _LISTS[key] is Limit.MESSAGES:
                    sizes[Limit.MESSAGE_FIELDS] += sum(len(x) for x in items if type(x) is dict)
        for key in _TEXTS & node.keys():
            sizes[Limit.TEXT] += sum(len(x) for x in _flat([node[key]]) if type(x) is str)
        if isinstance(arguments := node.get("arguments"), str):
            left = room - sizes[Limit.VALUES]
            sizes[Limit.VALUES] += _values(arguments.encode(errors="replace"), left)
    for key in _PATTERNS.keys() & top.keys():
        sizes[_PATTERNS[key]] += len(str(top[key]))
    if isinstance(top.get("text"), dict):  # The output format of /v1/responses.
        sizes[Limit.FORMAT] += len(str(top["text"]))
    sizes[Limit.COMPLETIONS] = _completions(top)
    return sizes


def _flat(items: list[Any]) -> list[Any]:
    """A batch has a list where a single request has an item."""
    return [x for each in items for x in (each if each and type(each) is list else [each])]


def _objects(body: Any) -> Iterator[dict[str, Any]]:
    level = [body]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [each for each in level if type(each) in (list, dict)]):
            return
        yield from (each for each in level if type(each) is dict)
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


def _kind_of_body(scope: Scope) -> Any:
    for route in scope["app"].routes:
        if route.matches(scope)[0] is Match.FULL:
            field = route.body_field if isinstance(route, APIRoute) else None
            return field.field_info.annotation if field else None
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
