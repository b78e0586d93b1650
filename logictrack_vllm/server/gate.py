"""Who may reach which route. It lists what is open, so a route that vLLM adds is closed."""

from collections.abc import Sequence
from secrets import compare_digest

from fastapi import FastAPI
from starlette._utils import get_route_path
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from vllm import envs

from logictrack_vllm.client import ADMIN_KEY
from logictrack_vllm.logic.pool import asker
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.server.limits import BodyLimits
from logictrack_vllm.server.options import AUDITED_ROUTES
from logictrack_vllm.server.replies import error_response
from logictrack_vllm.settings import Settings

_PUBLIC = ("/health", "/ping", "/load", "/version", "/metrics", "/logictrack")
_AUDITED = (*AUDITED_ROUTES, "/v1/models")
_ADMIN = (
    "/v1/logictrack/adapters",
    # vLLM's own, if the operator has turned them on.
    *("/v1/load_lora_adapter", "/v1/unload_lora_adapter", "/adapters"),
)


def install(app: FastAPI, settings: Settings) -> None:
    """The gate goes outside vLLM's own check of the key, which is added after any plugin."""
    keys = [key for key in app.state.args.api_key or [envs.VLLM_API_KEY] if key]
    app.add_middleware(BodyLimits, settings.max_body_mb)
    inside = app.build_middleware_stack
    app.build_middleware_stack = lambda: Gate(inside(), keys, settings)  # type: ignore[method-assign]


class Gate:
    """vLLM's own check leaves `/invocations` and others open, and knows one header and one key."""

    def __init__(self, app: ASGIApp, keys: Sequence[str], settings: Settings) -> None:
        self._app = app
        self._keys = keys
        admin = settings.admin_api_key.get_secret_value() if settings.admin_api_key else None
        # One that every client has is no key.
        self._admin_keys = [admin] if admin and admin not in keys else []
        self._guards_admin = bool(keys or admin)
        self._require_audit = settings.audits_all
        # On a quiet server, the counters would tell a client what a reply withholds.
        self._hides_metrics = settings.withhold_unverified and self._guards_admin

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_preflight(scope):
            return await self._app(scope, receive, send)
        headers = MutableHeaders(scope=scope)
        if refusal := self._refusal(get_route_path(scope).rstrip("/"), headers):
            http = scope["type"] == "http"
            app = error_response(refusal, scope["path"]) if http else WebSocketClose()
            return await app(scope, receive, send)
        bearers = [f"Bearer {key}" for key in self._keys]
        if bearers and headers.get("authorization") not in bearers:
            headers["authorization"] = bearers[0]  # For vLLM's check, which comes next.
        asker.set(object())
        return await self._app(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> EngineError | None:
        is_admin = _has_key(headers, self._admin_keys)
        if path == "/metrics" and self._hides_metrics and not is_admin:
            return EngineError(f"a server that withholds answers shows metrics to {ADMIN_KEY}", 403)
        if path in _PUBLIC or path.startswith("/logictrack/"):
            return None
        if self._keys and not (is_admin or _has_key(headers, self._keys)):
            return EngineError("this route needs the server's API key", 401)
        if path.startswith(_ADMIN) and self._guards_admin and not is_admin:
            if self._admin_keys:
                return EngineError(f"the adapter routes need their own key, {ADMIN_KEY}", 403)
            return EngineError(
                f"the adapter routes are closed. Start the server with {ADMIN_KEY} set to a key "
                "that is not its API key, and set the same for the client",
                403,
            )
        if self._require_audit and not (path in _AUDITED or path.startswith("/v1/logictrack/")):
            return EngineError(
                f"this server requires an audit: use {' or '.join(AUDITED_ROUTES)}", 403
            )
        return None


def _is_preflight(scope: Scope) -> bool:
    """A browser sends it with no key. vLLM's CORS middleware answers it, so no route sees it."""
    asks = {"origin", "access-control-request-method"}
    return scope.get("method") == "OPTIONS" and asks.issubset(Headers(scope=scope))


def _has_key(headers: Headers, keys: Sequence[str]) -> bool:
    """OpenAI's clients send a bearer token, and Anthropic's `x-api-key`."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    given = token if scheme.lower() == "bearer" else "", headers.get("x-api-key", "")
    return any(compare_digest(each.encode(), key.encode()) for each in given for key in keys)
