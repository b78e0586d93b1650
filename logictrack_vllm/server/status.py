"""Routes that tell of the server itself."""

from importlib.metadata import version

from fastapi import APIRouter, Request
from vllm import __version__ as vllm_version
from vllm.platforms import current_platform

from logictrack_vllm.server.auditing import Auditing
from logictrack_vllm.settings import Settings

# An operator's URL may hold a secret, as a key does, and a path is no client's business.
_PRIVATE = {name for name in Settings.model_fields if name.endswith(("_url", "_api_key", "rules"))}

router = APIRouter(prefix="/v1/logictrack")


@router.get("/status")
async def status(http: Request) -> dict[str, int]:
    auditing: Auditing = http.app.state.logictrack
    return {"requests": auditing.service.running, "solver_checks": auditing.service.pool.busy}


@router.get("/about")
async def about(http: Request) -> dict[str, object]:
    """What a measurement has to record."""
    auditing: Auditing = http.app.state.logictrack
    settings = auditing.service.settings
    remote = settings.reasoner_url and (settings.reasoner_model or "a remote model")
    adapter = auditing.translator and auditing.translator.lora_name
    ours = {name: version(name) for name in ("logictrack-vllm", "z3-solver", "torch")}
    return {
        "model": remote or auditing.chat.models.model_name(),
        "dtype": str(auditing.chat.model_config.dtype).removeprefix("torch."),
        "device": current_platform.get_device_name(),
        "versions": ours | {"vllm": vllm_version},
        "rules": [policy.rules for policy in auditing.policies.values()],
        "settings": settings.model_dump(exclude=_PRIVATE) | {"translator_adapter": adapter},
    }
