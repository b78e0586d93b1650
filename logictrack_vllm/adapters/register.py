"""The aliases and versions of a server, in a file that each API process reads at each use."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from filelock import lock_descriptor, unlock_descriptor
from pydantic import BaseModel, Field
from vllm.lora.request import LoRARequest

from logictrack_vllm.adapters.manifest import Tuning
from logictrack_vllm.files import write_record
from logictrack_vllm.reading.model import EngineError

FIRST_ID = 2**20
"""Of our LoRA ids. vLLM counts its own from 1, in each process."""


@dataclass(frozen=True)
class Version:
    name: str
    id: int
    folder: Path
    role: str
    tuning: Tuning

    @property
    def lora(self) -> LoRARequest:
        return LoRARequest(self.name, self.id, str(self.folder))


@dataclass(frozen=True)
class Alias:
    name: str
    current: Version
    previous: Version | None = None

    @property
    def versions(self) -> list[Version]:
        return [each for each in (self.current, self.previous) if each]


class Entries(BaseModel):
    version: Literal[1] = 1
    next_id: int = FIRST_ID
    versions: dict[str, Version] = Field(default_factory=dict)
    aliases: dict[str, Alias] = Field(default_factory=dict)

    def alias(self, name: str) -> Alias:
        if name not in self.aliases:
            known = ", ".join(self.aliases) or "none"
            raise EngineError(f"there is no alias {name}; the server has {known}", 404)
        return self.aliases[name]

    def current(self, name: str) -> Version | None:
        return self.aliases[name].current if name in self.aliases else None

    @property
    def is_new(self) -> bool:
        return self.next_id == FIRST_ID

    @property
    def draining(self) -> list[Version]:
        """The versions that no alias keeps."""
        kept = {each for alias in self.aliases.values() for each in alias.versions}
        return [each for each in self.versions.values() if each not in kept]


class Register:
    """Its lock stops other processes' event loops, so nothing may await or nest under it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "register.json"
        self._lock = os.open(folder / "register.lock", os.O_RDWR | os.O_CREAT)
        weakref.finalize(self, os.close, self._lock)

    def read(self) -> Entries:
        """The result is not to be changed."""
        try:
            return _parsed(self._path.read_bytes())
        except FileNotFoundError:
            return Entries()

    @contextmanager
    def locked(self) -> Iterator[Entries]:
        """The entries, which stay true until the block ends."""
        lock_descriptor(self._lock, poll_interval=0.0005)
        try:
            yield self.read()
        finally:
            unlock_descriptor(self._lock)

    @contextmanager
    def changing(self) -> Iterator[Entries]:
        """What the block changes holds in every process once it ends, unless it raises."""
        with self.locked() as before:
            entries = before.model_copy(deep=True)
            yield entries
            try:
                if entries != before:
                    write_record(entries, self._path)
            except OSError as error:
                raise EngineError(
                    f"the aliases could not be saved: {error.strerror}", 507
                ) from None


@lru_cache(maxsize=1)
def _parsed(content: bytes) -> Entries:
    return Entries.model_validate_json(content)
