"""Which model plays which role."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from logictrack_vllm.engines.remote import Endpoint, RemoteEngine, connect
from logictrack_vllm.search.engine import Engine
from logictrack_vllm.search.service import Roles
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
