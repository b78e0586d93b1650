"""Who may reach which route. It lists what is open, so a route that vLLM adds is closed."""

from collections.abc import Sequence

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from vllm.entrypoints.serve.middleware.authenticate import AuthenticationMiddleware

from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.server.bodies import error_body

_PUBLIC = ("/health", "/ping", "/load", "/version", "/metrics", "/logictrack")
_AUDITED = ("/v1/chat/completions", "/v1/models")


class Gate:
    """vLLM's own check of the key leaves `/invocations` and others open."""

    def __init__(self, app: ASGIApp, keys: Sequence[str], require_audit: bool) -> None:
        self._app = app
        self._keys = AuthenticationMiddleware(app, list(keys)) if keys else None
        self._require_audit = require_audit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            http = scope["type"] == "http"
            app = JSONResponse(error_body(refusal), refusal.status) if http else WebSocketClose()
        await app(scope, receive, send)

    def _refusal(self, scope: Scope) -> EngineError | None:
        path = scope["path"].removeprefix(scope.get("root_path", "").rstrip("/")).rstrip("/")
        if path in _PUBLIC or path.startswith("/logictrack/"):
            return None
        if self._keys and not self._keys.verify_token(Headers(scope=scope)):
            return EngineError("this route needs the server's API key", 401)
        if self._require_audit and not (path in _AUDITED or path.startswith("/v1/logictrack/")):
            return EngineError("this server requires an audit: use /v1/chat/completions", 403)
        return None
