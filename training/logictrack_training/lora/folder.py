"""Where a run keeps its checkpoints, and in the end its adapter."""

from contextlib import AbstractContextManager
from pathlib import Path

from logictrack_vllm.adapters.manifest import MANIFEST, Manifest
from logictrack_vllm.files import locked


class Folder:
    """The adapter and each checkpoint count only once they have their manifest."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        self.checkpoints = path / "checkpoints"

    @property
    def finished(self) -> bool:
        return (self.path / MANIFEST).exists()

    def checkpoint(self, step: int) -> Path:
        return self.checkpoints / f"checkpoint-{step}"

    def last_checkpoint(self) -> Path | None:
        whole = (each.parent for each in self.checkpoints.glob(f"checkpoint-*/{MANIFEST}"))
        return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)

    def refuse_other_work(self) -> None:
        if earlier := self.path if self.finished else self.last_checkpoint():
            if changes := _changes(Manifest.read(earlier), self.manifest):
                raise ValueError(f"{self.path} holds another run ({changes}). Give a new --out")
        elif self.path.exists() and any(self.path.iterdir()) and not self.checkpoints.is_dir():
            raise ValueError(f"{self.path} is not empty, and holds no run. Give a new --out")

    def writing(self) -> AbstractContextManager[object]:
        return locked(self.checkpoints)


def _changes(earlier: Manifest, later: Manifest) -> str:
    apart = {"version", "recipe", "base_model", "examples_sha256", "texts"}
    old, new = (each.recipe | each.model_dump(exclude=apart) for each in (earlier, later))
    changes = [f"{key} {old.get(key)}, not {new[key]}" for key in new if old.get(key) != new[key]]
    if not changes and earlier.examples_sha256 != later.examples_sha256:
        return "other examples"
    return "; ".join(changes)
