"""Which model plays which role, in a server or in a command that has none around it."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.engines.remote import Endpoint, RemoteEngine, connect
from logictrack_vllm.installed import require_vllm
from logictrack_vllm.runtime import startup
from logictrack_vllm.search.engine import Engine
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.settings import Settings

if TYPE_CHECKING:
    from logictrack_vllm.engines.local import LocalEngine

_GREEDY = {"temperature": 0.0}


class Cast:
    """A role with no URL of its own falls to the local model, and the judge to the translator."""

    def __init__(self, settings: Settings) -> None:
        self._reasoner = _endpoint(settings, "reasoner")
        self._translator = _endpoint(settings, "translator")
        self._judge = _endpoint(settings, "judge") or self._translator

    def roles(
        self,
        local: "LocalEngine | None",
        sampling: Mapping[str, float],
        cache_salt: str | None = None,
    ) -> Roles:
        """With no local model, the remote reasoner stands in for it."""

        def helper(endpoint: Endpoint | None) -> Engine:
            if local and not endpoint:
                return local.as_helper()
            return remote(endpoint or self._reasoner, _GREEDY)

        def remote(endpoint: Endpoint | None, sampling: Mapping[str, float]) -> Engine:
            assert endpoint, "neither a local model nor a reasoner's URL"
            return RemoteEngine(endpoint, sampling, cache_salt)

        reasoner = local if local and not self._reasoner else remote(self._reasoner, sampling)
        return Roles(
            reasoner,
            helper(self._translator),
            helper(self._judge),
            trained=local.as_translator(reads=False) if local else None,
            reader=local.as_translator(reads=True) if local else None,
        )

    async def aclose(self) -> None:
        for endpoint in filter(None, (self._reasoner, self._translator, self._judge)):
            await endpoint.client.close()


def _endpoint(settings: Settings, role: str) -> Endpoint | None:
    url, model, key = (getattr(settings, f"{role}_{part}") for part in ("url", "model", "api_key"))
    if url is None:
        return None
    client = connect(str(url), key and key.get_secret_value(), settings.remote_timeout)
    return Endpoint(role, client, model)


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
            startup.begin()
            from logictrack_vllm.engines.local import embedded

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
