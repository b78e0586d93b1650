"""What a model was trained to write, as its manifest records it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from logictrack_vllm.audit.methods.ledger import trained
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.engines.manifest import MANIFEST, Manifest


@dataclass(frozen=True)
class Tuning:
    training: Training = Training.NONE
    backtrack: int | None = None
    """The id of the token that stands for `<backtrack>`."""
    reads: bool = False
    """Whether a translator reads whole texts, and not single sentences in the shorthand."""

    @classmethod
    def of(cls, manifest: Manifest, folder: Path) -> Self:
        if manifest.role != "reasoner":
            # One that learnt an earlier prompt still reads. Only its calibration has lapsed.
            return cls(reads=manifest.reader is not None)
        if manifest.steps != trained.VERSION:
            raise ValueError(
                f"{folder} writes steps of version {manifest.steps}, and this version of "
                f"LogicTrack reads version {trained.VERSION}. Train it again"
            )
        token = manifest.backtrack_token
        return cls(Training.STEPS if token is None else Training.BACKTRACKS, token)

    @classmethod
    def of_model(cls, model: str) -> Self:
        """A folder from `train export` is a whole model that keeps its manifest."""
        folder = Path(model)
        return cls.of(Manifest.read(folder), folder) if (folder / MANIFEST).exists() else cls()


UNTRAINED = Tuning()
