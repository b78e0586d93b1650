"""The models for a command that has no server around it."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from logictrack_vllm.engines.adapter import Adapter
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.installed import require_vllm
from logictrack_vllm.search.service import Roles
from logictrack_vllm.settings import Settings


@asynccontextmanager
async def local_roles(
    settings: Settings, model: str | None, vllm_flags: Sequence[str]
) -> AsyncIterator[Roles]:
    """vLLM starts in this process, unless the reasoner is remote and nothing else needs it."""
    adapters = Adapter.named_in(settings)
    async with AsyncExitStack() as stack:
        local = None
        if model or adapters or not settings.reasoner_url:
            require_vllm()
            os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")
            from logictrack_vllm.engines.launch import embedded  # Only here is vLLM needed.

            flags = [model, *vllm_flags] if model else vllm_flags
            engine = embedded(flags, settings.temperature, adapters, settings.hook)
            local = await stack.enter_async_context(engine)
        else:
            refuse(vllm_flags)
        cast = await stack.enter_async_context(aclosing(Cast(settings)))
        yield cast.roles(local, {"temperature": settings.temperature})


@asynccontextmanager
async def translator_roles(
    settings: Settings, model: str | None, vllm_flags: Sequence[str]
) -> AsyncIterator[Roles]:
    """For translating sentences. vLLM does not start if the translator is a remote one."""
    settings = settings.model_copy(update={"reasoner_adapter": None})
    if settings.translator_url:
        refuse(vllm_flags)
        settings = settings.model_copy(update={"reasoner_url": settings.translator_url})
        model = None
    async with local_roles(settings, model, vllm_flags) as roles:
        yield roles


def refuse(vllm_flags: Sequence[str]) -> None:
    if vllm_flags:
        raise ValueError(f"unknown arguments: {' '.join(vllm_flags)}")
