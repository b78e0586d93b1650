"""The aliases that a server finds again after a restart or a crash.

They lie in a hidden folder under `--adapters`, with a copy of each version. It is named for the
model's weights and the server's port, so no server takes up another's aliases, or adapters that
were loaded onto other weights. Replicas that agree in both are one server, and share it.
"""

import logging
import os
import shutil
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from platformdirs import user_data_path
from pydantic import BaseModel, Field

from logictrack_vllm.adapters.folder import FILES, Adapter, role_of
from logictrack_vllm.files import read_record, write_record

HIDDEN = ".logictrack"
_RECORD = "aliases.json"

_log = logging.getLogger(__name__)


class SavedAlias(BaseModel):
    """Each version is given by its name, which is also that of its copy's folder."""

    current: str
    previous: str | None = None
    flag: str | None = None
    """The version that the server's flags gave this alias when it was last changed."""


class _AliasFile(BaseModel):
    version: Literal[1] = 1
    model: str
    aliases: dict[str, SavedAlias] = Field(default_factory=dict)


class SavedAliases:
    """Its methods block. Nothing is written until an alias changes."""

    def __init__(self, folder: Path, model: str) -> None:
        self.folder = folder
        self._model = model

    @classmethod
    def of_server(cls, adapters: Path, model: str, weights: str, address: str) -> Self:
        """`address` is the port, or the path of a socket."""
        root = adapters.resolve() / HIDDEN
        if not os.access(root if root.exists() else root.parent, os.W_OK):
            root = user_data_path("logictrack") / "aliases" / _short(str(root))
        place = address if address.isdigit() else _short(address)
        folder = root / f"{_short(model + weights)}-{place}"
        if not folder.exists() and (others := sorted(root.glob(f"*/{_RECORD}"))):
            _log.warning(
                "the aliases in %s are for another model or port, and are not loaded. To take "
                "such a folder over, stop this server and move it to %s",
                *(", ".join(str(each.parent) for each in others), folder),
            )
        return cls(folder, model)

    def read(self) -> dict[str, SavedAlias]:
        """Raises `ValueError` if the record is damaged, or from a later release."""
        path = self.folder / _RECORD
        return read_record(_AliasFile, path).aliases if path.exists() else {}

    def adapter(self, alias: str, version: str) -> Adapter:
        """Raises `ValueError` unless the copy is whole, and can still be served."""
        adapter = Adapter.read(self.folder / version, role_of(alias))
        if adapter.version(alias) != version:
            raise ValueError(f"{adapter.path} has changed since it was saved")
        return adapter

    def write(self, name: str, alias: SavedAlias | None, sources: Mapping[str, Path]) -> None:
        """Sets or removes one alias. `sources` has a folder for each of its versions.

        The copies are whole before the record names them, so a crash leaves the old or the new.
        """
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            aliases = self.read()
            for version, source in sources.items():
                if not self._is_whole(name, version):
                    self._copy(source, self.folder / version)
            if alias:
                aliases[name] = alias
            else:
                aliases.pop(name, None)
            write_record(_AliasFile(model=self._model, aliases=aliases), self.folder / _RECORD)
            kept = {each for saved in aliases.values() for each in (saved.current, saved.previous)}
            for copy in self.folder.glob("*@*"):
                if copy.name not in kept:
                    shutil.rmtree(copy, ignore_errors=True)

    def _is_whole(self, alias: str, version: str) -> bool:
        try:
            self.adapter(alias, version)
        except ValueError:
            return False
        return True

    @staticmethod
    def _copy(source: Path, copy: Path) -> None:
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        for file in filter(Path.exists, (source / name for name in FILES)):
            with shutil.copyfile(file, copy / file.name).open("rb") as written:
                os.fsync(written.fileno())


def _short(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]
