"""A trained translator on disk, checked before any model loads."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import safetensors
from pydantic import BaseModel, Field, ValidationError

from logictrack_vllm.audit.translation import shorthand
from logictrack_vllm.engines.manifest import MANIFEST, Manifest, model_id
from logictrack_vllm.files import read_text
from logictrack_vllm.settings import Settings, explain

MAX_RANK = 512
_CONFIG = "adapter_config.json"
_WEIGHTS = "adapter_model.safetensors"


class _Config(BaseModel):
    peft_type: Literal["LORA"]
    r: int = Field(ge=1, le=MAX_RANK)
    lora_alpha: float


@dataclass(frozen=True)
class Adapter:
    path: Path
    name: str
    """Holds a hash of the files, so no cached KV or translation outlives a change to them."""
    base_model: str
    rank: int

    @classmethod
    def translator(cls, settings: Settings) -> Self | None:
        """The one that the settings name. Raises `ValueError` if it cannot be used."""
        if (path := settings.translator_adapter) is None:
            return None
        manifest = _manifest(path)
        if manifest.role != "translator":
            raise ValueError(f"{path} was trained as a {manifest.role}, not as a translator")
        if manifest.shorthand != shorthand.VERSION:
            raise ValueError(
                f"{path} writes shorthand {manifest.shorthand}, and this version of LogicTrack "
                f"reads shorthand {shorthand.VERSION}. Train it again"
            )
        config = read_text(path / _CONFIG)
        try:
            rank = _Config.model_validate_json(config).r
        except ValidationError as error:
            raise ValueError(f"{path / _CONFIG}: {explain(error)}") from None
        digest = hashlib.sha256(config.encode() + _weights(path / _WEIGHTS, rank)).hexdigest()
        return cls(path.resolve(), f"translator-{digest[:16]}", manifest.base_model, rank)

    def check_base(self, model: str) -> None:
        if model_id(model) != self.base_model:
            raise ValueError(
                f"{self.path} was trained on {self.base_model}, so it cannot run on {model}. "
                f"Start that model, or train another with `train translator --model {model}`"
            )


def _manifest(path: Path) -> Manifest:
    if not path.is_dir():
        raise ValueError(
            f"there is no adapter at {path}. Name the folder that `train translator` wrote"
        )
    if not (path / MANIFEST).exists():
        raise ValueError(f"{path} has no {MANIFEST}: its training is unfinished, or was not ours")
    return Manifest.read(path)


def _weights(path: Path, rank: int) -> bytes:
    try:
        content = path.read_bytes()
        shapes = [tensor["shape"] for _, tensor in safetensors.deserialize(content)]
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}.") from None
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not shapes or any(rank not in shape for shape in shapes):
        raise ValueError(f"{path} does not hold LoRA weights of rank {rank}")
    return content
