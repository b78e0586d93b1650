"""The routes of the page. They hold no user's data, so they need no key."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from logictrack_vllm.page.assets import assets, content_policy
from logictrack_vllm.page.report import blank_report

_OWN = [f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")]
_HEADERS = {
    "Content-Security-Policy": content_policy(*_OWN, "frame-ancestors 'none'"),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

router = APIRouter(prefix="/logictrack", include_in_schema=False)


@router.get("")
async def without_slash() -> Response:
    """Relative, unlike Starlette's own redirect, so that it keeps a proxy's prefix."""
    return RedirectResponse("logictrack/")


@router.get("/")
async def index() -> Response:
    return await asset("index.html")


@router.get("/blank-report")
async def blank() -> Response:
    return Response(blank_report(), media_type="text/plain", headers=_HEADERS)


@router.get("/{name}")
async def asset(name: str) -> Response:
    if not (found := assets().get(name)):
        raise HTTPException(404)
    return Response(found.text, media_type=found.media_type, headers=_HEADERS)
