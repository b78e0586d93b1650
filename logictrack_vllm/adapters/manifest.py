"""`logictrack.json`, which says what the LoRA adapter beside it is for and how it was made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, JsonValue

from logictrack_vllm.audit.methods import ledger_format
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.files import read_record, write_record

MANIFEST = "logictrack.json"


class Manifest(BaseModel):
    """Version 2 adds `reader` and `texts`."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2]
    role: str
    base_model: str
    shorthand: int | None = None
    """The version of the shorthand that a translator reads and writes."""
    reader: str | None = None
    """The version of the reader whose job a translator has learnt, in place of the shorthand."""
    steps: int | None = None
    """The version of the prompt and the steps that a reasoner reads and writes."""
    backtrack_token: int | None = None
    """The id of a reasoner's `<backtrack>`, if it was trained with one."""
    token_added: bool = False
    """Whether that id is new to the base model, in which case only an export can be served."""
    started_from: str | None = None
    """The SHA-256 of the weights that training went on from."""
    recipe: dict[str, JsonValue]
    examples: int
    examples_sha256: str
    seed: int
    texts: tuple[str, ...] = ()
    """A digest of each text that a reader was trained on, so that none is used to calibrate it."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Raises a `ValueError` that names the file and the cause."""
        return read_record(cls, folder / MANIFEST)

    def write(self, folder: Path) -> None:
        """Comes last, and whole or not at all, so a folder that has one is complete."""
        write_record(self, folder / MANIFEST)


def model_id(name: str) -> str:
    """One spelling for a model: its name on the Hub, or its folder's full path."""
    return str(Path(name).resolve()) if Path(name).is_dir() else name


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
        if manifest.steps != ledger_format.VERSION:
            raise ValueError(
                f"{folder} writes steps of version {manifest.steps}, and this version of "
                f"LogicTrack reads version {ledger_format.VERSION}. Train it again"
            )
        token = manifest.backtrack_token
        return cls(Training.STEPS if token is None else Training.BACKTRACKS, token)

    @classmethod
    def of_model(cls, model: str) -> Self:
        """A folder from `train export` is a whole model that keeps its manifest."""
        folder = Path(model)
        return cls.of(Manifest.read(folder), folder) if (folder / MANIFEST).exists() else cls()


UNTRAINED = Tuning()
