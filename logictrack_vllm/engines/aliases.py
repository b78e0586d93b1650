"""Names that move from one version of an adapter to the next."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.engines import backtrack
from logictrack_vllm.engines.adapter import REASONER, TRANSLATOR, Adapter
from logictrack_vllm.engines.adapter_client import check_alias
from logictrack_vllm.engines.errors import EngineError
from logictrack_vllm.engines.tuning import UNTRAINED, Tuning
from logictrack_vllm.engines.versions import Version, Versions


@dataclass(frozen=True)
class Alias:
    name: str
    current: Version
    previous: Version | None = None


@dataclass(frozen=True)
class Lineup:
    """The adapters of one answer, from its start to its end. `tuning` is its reasoner's."""

    reasoner: Version | None = None
    translator: Version | None = None
    tuning: Tuning = UNTRAINED


class Aliases:
    """Each alias holds its two versions. No method awaits between reading and changing one."""

    def __init__(self, chat: OpenAIServingChat, model: str, default: str | None) -> None:
        self.table: dict[str, Alias] = {}
        self.versions = Versions(chat, model)
        self._models = chat.models
        self._default = default
        self._base = Tuning.of_model(model)
        backtrack.check(chat, self._base)

    @classmethod
    async def start(cls, chat: OpenAIServingChat, model: str, adapters: Sequence[Adapter]) -> Self:
        """A reasoner among the adapters answers the requests that name no model."""
        reasons = any(adapter.role == REASONER for adapter in adapters)
        aliases = cls(chat, model, REASONER if reasons else None)
        for adapter in adapters:
            await aliases.put(adapter.role, adapter)
        return aliases

    def get(self, name: str) -> Alias:
        if name not in self.table:
            known = ", ".join(self.table) or "none"
            raise EngineError(f"there is no alias {name}; the server has {known}", 404)
        return self.table[name]

    async def put(self, name: str, adapter: Adapter) -> Alias:
        """Raises `ValueError` if the adapter is refused, and then nothing has changed."""
        check_alias(name)
        if self._models.is_base_model(name) or name in self._models.lora_requests:
            raise ValueError(f"{name} is already the name of a model")
        version = await self.versions.load(name, adapter)
        old = self.table.get(name)
        if old and old.current is version:
            # A repeated request must not push the version before out of the rollback slot.
            self.versions.release(version)
            return old
        self.table[name] = Alias(name, version, old.current if old else None)
        self.versions.release(old.previous if old else None)
        return self.table[name]

    def roll_back(self, name: str) -> Alias:
        alias = self.get(name)
        if alias.previous is None:
            raise EngineError(f"{name} has no earlier version", 409)
        self.table[name] = Alias(name, alias.previous, alias.current)
        return self.table[name]

    def delete(self, name: str) -> Alias:
        alias = self.get(name)
        del self.table[name]
        self.versions.release(alias.current)
        self.versions.release(alias.previous)
        return alias

    def lineup(self, model: str | None) -> Lineup:
        """For a request that names this model. It is only safe to use while it is held."""
        name = model or self._default or ""
        reasoner = self._current(name) or self.versions.loaded.get(name)
        translator = self._current(TRANSLATOR)
        if reasoner and reasoner.role == REASONER:
            return Lineup(reasoner, translator, reasoner.tuning)
        is_base = not model or self._models.is_base_model(model)
        return Lineup(None, translator, self._base if is_base else UNTRAINED)

    @contextmanager
    def holding(self, model: str | None) -> Iterator[Lineup]:
        lineup = self.lineup(model)
        with self.versions.holding(lineup.reasoner), self.versions.holding(lineup.translator):
            yield lineup

    def _current(self, name: str) -> Version | None:
        return self.table[name].current if name in self.table else None
