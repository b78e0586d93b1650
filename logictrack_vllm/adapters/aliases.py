"""Names that move from one version of an adapter to the next."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self

from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.adapters.folder import REASONER, TRANSLATOR, Adapter, check_alias
from logictrack_vllm.adapters.manifest import UNTRAINED, Tuning
from logictrack_vllm.adapters.register import Alias, Version
from logictrack_vllm.adapters.versions import Versions
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.runtime import backtrack
from logictrack_vllm.runtime.processes import Shared


@dataclass(frozen=True)
class Lineup:
    """The adapters of one answer, from its start to its end. `tuning` is its reasoner's."""

    reasoner: Version | None = None
    translator: Version | None = None
    tuning: Tuning = UNTRAINED


class Aliases:
    """A change holds in every API process by the time that its method returns."""

    def __init__(
        self, chat: OpenAIServingChat, model: str, default: str | None, shared: Shared
    ) -> None:
        self.versions = Versions(chat, model, shared)
        self.register = self.versions.register
        self._models = chat.models
        self._default = default
        self._base = Tuning.of_model(model)
        backtrack.check(chat, self._base.backtrack)

    @classmethod
    async def start(
        cls,
        chat: OpenAIServingChat,
        model: str,
        adapters: Sequence[Adapter],
        shared: Shared | None = None,
    ) -> Self:
        """A reasoner among the adapters answers the requests that name no model."""
        shared = shared or Shared()
        reasons = any(adapter.role == REASONER for adapter in adapters)
        aliases = cls(chat, model, REASONER if reasons else None, shared)
        async with shared.turn("starting"):
            # Only the first process loads them. A later one would undo any swap made since.
            if aliases.register.read().is_new:
                for adapter in adapters:
                    await aliases.put(adapter.role, adapter)
        return aliases

    async def put(self, name: str, adapter: Adapter) -> Alias:
        """Raises `ValueError` if the adapter is refused, and then nothing has changed."""
        check_alias(name)
        if self._models.is_base_model(name) or name in self._models.lora_requests:
            raise ValueError(f"{name} is already the name of a model")
        async with self.versions.loading(name, adapter) as version:
            with self.register.changing() as entries:
                # A repeated request must not push the version before out of the rollback slot.
                if (old := entries.current(name)) != version:
                    entries.aliases[name] = Alias(name, version, old)
        return entries.aliases[name]

    def roll_back(self, name: str) -> Alias:
        with self.register.changing() as entries:
            alias = entries.alias(name)
            if alias.previous is None:
                raise EngineError(f"{name} has no earlier version", 409)
            entries.aliases[name] = Alias(name, alias.previous, alias.current)
        return entries.aliases[name]

    def delete(self, name: str) -> Alias:
        with self.register.changing() as entries:
            alias = entries.alias(name)
            del entries.aliases[name]
        self.versions.sweep()
        return alias

    def lineup(self, model: str | None) -> Lineup:
        """For a request that names this model. It is only safe to use while it is held."""
        entries = self.register.read()
        name = model or self._default or ""
        reasoner = entries.current(name) or entries.versions.get(name)
        translator = entries.current(TRANSLATOR)
        if reasoner and reasoner.role == REASONER:
            return Lineup(reasoner, translator, reasoner.tuning)
        is_base = not model or self._models.is_base_model(model)
        return Lineup(None, translator, self._base if is_base else UNTRAINED)

    @contextmanager
    def holding(self, model: str | None) -> Iterator[Lineup]:
        with ExitStack() as holds:
            with self.register.locked():
                lineup = self.lineup(model)
                for version in filter(None, (lineup.reasoner, lineup.translator)):
                    self.versions.hold(version, holds)
            yield lineup
