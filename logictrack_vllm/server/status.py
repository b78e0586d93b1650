"""Routes that tell of the server itself, and those of its page."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from vllm import __version__ as vllm_version
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.serve.engine.protocol import ModelCard, ModelList
from vllm.platforms import current_platform

from logictrack_vllm.adapters.folder import REASONER
from logictrack_vllm.adapters.register import Alias
from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.page.assets import assets, content_policy
from logictrack_vllm.page.report import blank_report
from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.server import metrics
from logictrack_vllm.server.auditing import Auditing
from logictrack_vllm.server.options import RULES_MODEL
from logictrack_vllm.settings import Settings

# An operator's URL may hold a secret, as a key does, and a path is no client's business.
_PRIVATE = {"rules", "adapters", "trace_log", "calibrations"} | {
    name for name in Settings.model_fields if name.endswith(("_url", "_api_key", "_adapter"))
}
_OWN = [f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")]
_PAGE_HEADERS = {
    "Content-Security-Policy": content_policy(*_OWN, "frame-ancestors 'none'"),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

router = APIRouter(prefix="/v1")
# The page holds no user's data, so it needs no key.
page = APIRouter(prefix="/logictrack", include_in_schema=False)


@router.get("/models")
async def models(http: Request) -> dict[str, Any]:
    """vLLM's list, with each reasoner's alias in place of its versions and their folders.

    Each rule set is listed too, for clients that can send no field of ours.
    """
    auditing: Auditing = http.app.state.logictrack
    served = http.app.state.openai_serving_models
    listing: ModelList = await served.show_available_models()
    entries = auditing.aliases.register.read()
    listing.data = [card for card in listing.data if card.id not in entries.versions]
    listing.data += [
        _card(alias, served.model_name())
        for alias in entries.aliases.values()
        if alias.current.role == REASONER
    ]
    listing.data += [
        ModelCard(id=RULES_MODEL + name, parent=served.model_name(), rules=name)
        for name in auditing.policies
    ]
    return listing.model_dump()


def _card(alias: Alias, base: str) -> ModelCard:
    ours: dict[str, Any] = {"training": alias.current.tuning.training.name.lower()}
    return ModelCard(id=alias.name, root=alias.current.name, parent=base, **ours)


@router.get("/logictrack/status")
def status() -> dict[str, int]:
    return metrics.in_progress()


@router.get("/logictrack/about")
async def about(http: Request, model: str | None = None) -> dict[str, object]:
    """What a measurement has to record. Its `weights` cover a `model` that is a LoRA of vLLM's."""
    auditing: Auditing = http.app.state.logictrack
    settings = auditing.service.settings
    lineup = auditing.aliases.lineup(None)
    local = lineup.reasoner.name if lineup.reasoner else auditing.chat.models.model_name()
    known = model if model in auditing.chat.models.lora_requests else None
    engine = LocalEngine(auditing.chat, ChatCompletionRequest(messages=[], model=known))
    adapter = lineup.translator and lineup.translator.name
    ours = {name: version(name) for name in ("logictrack-vllm", "z3-solver", "torch")}
    return {
        "model": settings.remote_reasoner or local,
        "weights": engine.weights,
        "dtype": str(auditing.chat.model_config.dtype).removeprefix("torch."),
        "device": current_platform.get_device_name(),
        "versions": ours | {"vllm": vllm_version},
        "rules": [policy.rules for policy in auditing.policies.values()],
        "settings": settings.model_dump(exclude=_PRIVATE) | {"translator_adapter": adapter},
    }


@router.get("/logictrack/reader")
async def reader(http: Request, rules: str | None = None) -> Identity:
    """`rules` is a rule set's hash. The key depends on the prompts, so the server works it out."""
    auditing: Auditing = http.app.state.logictrack
    with auditing.reading() as (roles, _):
        identity = await roles.identity()
    return identity.under(rules) if rules else identity


@page.get("")
async def without_slash() -> Response:
    """Relative, unlike Starlette's own redirect, so that it keeps a proxy's prefix."""
    return RedirectResponse("logictrack/")


@page.get("/")
async def index() -> Response:
    return await asset("index.html")


@page.get("/blank-report")
async def blank() -> Response:
    return Response(blank_report(), media_type="text/plain", headers=_PAGE_HEADERS)


@page.get("/{name}")
async def asset(name: str) -> Response:
    if not (found := assets().get(name)):
        raise HTTPException(404)
    return Response(found.text, media_type=found.media_type, headers=_PAGE_HEADERS)
