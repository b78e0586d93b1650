"""Names that move from one version of an adapter to the next."""

import asyncio
import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self

from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.adapters.folder import REASONER, TRANSLATOR, Adapter, check_alias, role_of
from logictrack_vllm.adapters.manifest import UNTRAINED, Tuning
from logictrack_vllm.adapters.register import Alias, Version
from logictrack_vllm.adapters.saved import SavedAlias, SavedAliases
from logictrack_vllm.adapters.versions import Versions
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.runtime import backtrack
from logictrack_vllm.runtime.processes import Shared

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lineup:
    """The adapters of one answer, from its start to its end. `tuning` is its reasoner's."""

    reasoner: Version | None = None
    translator: Version | None = None
    tuning: Tuning = UNTRAINED


class Aliases:
    """By the time that its method returns, a change is saved and holds in every API process."""

    def __init__(
        self, chat: OpenAIServingChat, model: str, shared: Shared, saved: SavedAliases | None
    ) -> None:
        self.versions = Versions(chat, model, shared)
        self.register = self.versions.register
        self._models = chat.models
        self._shared = shared
        self._saved = saved
        self._base = Tuning.of_model(model)
        self._flags: dict[str, str] = {}
        """The version that each of the two flags names, by its role."""

    @classmethod
    async def start(
        cls,
        chat: OpenAIServingChat,
        model: str,
        adapters: Sequence[Adapter],
        shared: Shared | None = None,
        saved: SavedAliases | None = None,
        remote: Collection[str] = (),
    ) -> Self:
        """A reasoner among the adapters answers the requests that name no model.

        No alias is restored for the roles that `remote` models play.
        """
        self = cls(chat, model, shared or Shared(), saved)
        await asyncio.to_thread(backtrack.check, chat, self._base.backtrack)
        self._flags = {each.role: each.version(each.role) for each in adapters}
        async with self._shared.turn("starting"):
            # Only the first process loads them. A later one would undo any swap made since.
            if self.register.read().is_new:
                await self._load_at_start(adapters, remote)
        return self

    async def put(self, name: str, adapter: Adapter) -> Alias:
        """Raises `ValueError` if the adapter is refused, and then nothing has changed."""
        self._check_name(name)
        async with self.versions.loading(name, adapter) as version, self._shared.turn("changing"):
            old = self.register.read().aliases.get(name)
            # A repeated request must not push the version before out of the rollback slot.
            if old and old.current == version:
                return old
            await self._change(name, alias := Alias(name, version, old.current if old else None))
            return alias

    async def roll_back(self, name: str) -> Alias:
        async with self._shared.turn("changing"):
            old = self.register.read().alias(name)
            if old.previous is None:
                raise EngineError(f"{name} has no earlier version", 409)
            await self._change(name, alias := Alias(name, old.previous, old.current))
            return alias

    async def delete(self, name: str) -> Alias:
        async with self._shared.turn("changing"):
            old = self.register.read().alias(name)
            await self._change(name, None)
        self.versions.sweep()
        return old

    def lineup(self, model: str | None) -> Lineup:
        """For a request that names this model. It is only safe to use while it is held."""
        entries = self.register.read()
        name = model or (REASONER if REASONER in self._flags else "")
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

    def _check_name(self, name: str) -> None:
        check_alias(name)
        if self._models.is_base_model(name) or name in self._models.lora_requests:
            raise ValueError(f"{name} is already the name of a model")

    async def _change(self, name: str, alias: Alias | None) -> None:
        """Saves first, so that nothing is served which a restart would take back."""
        if self._saved:
            record, sources = None, {}
            if alias:
                current, previous = alias.current.name, alias.previous and alias.previous.name
                record = SavedAlias(current=current, previous=previous, flag=self._flags.get(name))
                sources = {each.name: each.folder for each in alias.versions}
            try:
                await asyncio.to_thread(self._saved.write, name, record, sources)
            except (OSError, ValueError) as error:
                raise EngineError(f"the aliases could not be saved: {error}", 507) from None
        self._set(name, alias)

    def _set(self, name: str, alias: Alias | None) -> None:
        with self.register.changing() as entries:
            if alias:
                entries.aliases[name] = alias
            else:
                del entries.aliases[name]

    async def _load_at_start(self, adapters: Sequence[Adapter], remote: Collection[str]) -> None:
        """Of a flag and a swap, the later one stands: the flag if its adapter is a new one."""
        saved = self._saved.read() if self._saved else {}
        for name, alias in saved.items():
            if role_of(name) not in remote:
                await self._restore(name, alias)
        for adapter in adapters:
            name = adapter.role
            if self.register.read().current(name) is None:
                # This is not saved, so that it goes when its flag does.
                async with self.versions.loading(name, adapter) as version:
                    self._set(name, Alias(name, version))
            elif saved[name].flag != self._flags[name]:
                await self._change(name, await self.put(name, adapter))

    async def _restore(self, name: str, alias: SavedAlias) -> None:
        """What is refused now stays saved. The previous version never stands in for the current."""
        assert self._saved
        versions = []
        async with AsyncExitStack() as held:
            try:
                self._check_name(name)
                for version in filter(None, (alias.current, alias.previous)):
                    loading = self.versions.loading(name, self._saved.adapter(name, version))
                    versions.append(await held.enter_async_context(loading))
            except ValueError as error:
                lost = "the rollback of" if versions else "the alias"
                _log.warning("%s %s is not restored: %s", lost, name, error)
            if versions:
                self._set(name, Alias(name, *versions))
                _log.info("%s is %s again", name, alias.current)
