"""A LoRA adapter's folder, read and checked as far as that needs no model."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Self

import safetensors
from pydantic import BaseModel, Field, ValidationError

from logictrack_vllm.adapters.manifest import MANIFEST, UNTRAINED, Manifest, Tuning, model_id
from logictrack_vllm.files import explain, read_text
from logictrack_vllm.reading import shorthand
from logictrack_vllm.settings import Settings

MAX_RANK = 512
CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"
FILES = (MANIFEST, CONFIG, WEIGHTS)

REASONER = "reasoner"
TRANSLATOR = "translator"
"""Each is a role, and the alias of the adapter that the settings name for it."""

_MATRIX = re.compile(r".+\.lora_[AB]\.weight")
_Rank = Annotated[int, Field(ge=1, le=MAX_RANK)]


class _Config(BaseModel):
    peft_type: Literal["LORA"]
    r: _Rank
    lora_alpha: float = Field(allow_inf_nan=False)
    rank_pattern: dict[str, _Rank] | None = None
    base_model_name_or_path: str | None = None

    @property
    def ranks(self) -> set[int]:
        return {self.r, *(self.rank_pattern or {}).values()}


@dataclass(frozen=True)
class Adapter:
    """It holds its files' content, so what was checked is what gets served."""

    path: Path
    role: str
    base_model: str
    rank: int
    tuning: Tuning
    config: str = field(repr=False)
    weights: bytes = field(repr=False)
    manifest: Manifest | None = field(default=None, repr=False)

    @classmethod
    def read(cls, path: Path, role: str) -> Self:
        """Raises `ValueError` if the folder cannot play that role."""
        manifest = _manifest(path, role)
        text = read_text(path / CONFIG)
        try:
            config = _Config.model_validate_json(text)
        except ValidationError as error:
            raise ValueError(f"{path / CONFIG}: {explain(error)}") from None
        if manifest:
            base, tuning = manifest.base_model, Tuning.of(manifest, path)
        elif config.base_model_name_or_path:
            base, tuning = model_id(config.base_model_name_or_path), UNTRAINED
        else:
            raise ValueError(f"{path / CONFIG} does not name its base model")
        weights = _weights(path / WEIGHTS, config.ranks)
        return cls(path.resolve(), role, base, max(config.ranks), tuning, text, weights, manifest)

    @classmethod
    def translator(cls, settings: Settings) -> Self | None:
        path = settings.translator_adapter
        return cls.read(path, TRANSLATOR) if path else None

    @classmethod
    def named_in(cls, settings: Settings) -> list[Self]:
        path = settings.reasoner_adapter
        both = cls.translator(settings), cls.read(path, REASONER) if path else None
        return [each for each in both if each]

    def digest(self) -> str:
        """Covers all that shapes its replies, so no cached KV or translation outlives a change."""
        digest = hashlib.sha256(self.weights)
        digest.update(f"{self.config}{self.tuning.training.name}{self.tuning.backtrack}".encode())
        digest.update(b"reads" * self.tuning.reads)
        return digest.hexdigest()[:16]

    def version(self, alias: str) -> str:
        return f"{alias}@{self.digest()}"

    def save(self, folder: Path) -> None:
        (folder / CONFIG).write_text(self.config, encoding="utf-8")
        (folder / WEIGHTS).write_bytes(self.weights)
        if self.manifest:
            self.manifest.write(folder)

    def check_base(self, model: str) -> None:
        if model_id(model) != self.base_model:
            raise ValueError(
                f"{self.path} was trained on {self.base_model}, so it cannot run on {model}. "
                f"Start that model, or train another with `--model {model}`"
            )


def _manifest(path: Path, role: str) -> Manifest | None:
    """None for a plain PEFT folder, which can only reason."""
    if not path.is_dir():
        raise ValueError(f"there is no adapter at {path}. Name the folder that training wrote")
    if (path / "config.json").exists() and not (path / CONFIG).exists():
        raise ValueError(f"{path} is a whole model, not an adapter. Serve it as the model")
    if not (path / MANIFEST).exists():
        if role == REASONER and (path / CONFIG).exists():
            return None
        raise ValueError(f"{path} has no {MANIFEST}: it is no {role} that training has finished")
    manifest = Manifest.read(path)
    _check(manifest, path, role)
    return manifest


def _check(manifest: Manifest, path: Path, role: str) -> None:
    if manifest.role != role:
        raise ValueError(f"{path} was trained as a {manifest.role}, not as a {role}")
    if role == TRANSLATOR and manifest.reader is None and manifest.shorthand != shorthand.VERSION:
        raise ValueError(
            f"{path} writes shorthand {manifest.shorthand}, and this version of LogicTrack "
            f"reads shorthand {shorthand.VERSION}. Train it again"
        )
    if manifest.token_added:
        raise ValueError(
            f"{path} adds a token to its model, which vLLM cannot load from an adapter. "
            "Merge it with `logictrack train export`, and serve the result as the model"
        )


def _weights(path: Path, ranks: set[int]) -> bytes:
    try:
        content = path.read_bytes()
        shapes = {name: tensor["shape"] for name, tensor in safetensors.deserialize(content)}
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}.") from None
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if others := [name for name in shapes if not _MATRIX.fullmatch(name)]:
        raise ValueError(
            f"{path} holds {min(others)}, and only the LoRA matrices of linear layers can be "
            "served: no embeddings, modules_to_save, biases or DoRA. Merge it into its model"
        )
    if not shapes or any(ranks.isdisjoint(shape) for shape in shapes.values()):
        raise ValueError(f"{path} does not hold LoRA weights of rank {max(ranks)}")
    return content


def role_of(alias: str) -> str:
    return TRANSLATOR if alias == TRANSLATOR else REASONER


def check_alias(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise ValueError("an alias is up to 64 letters, digits, dots, hyphens and underscores")
