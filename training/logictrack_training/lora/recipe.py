"""The settings of a run, as a TOML file holds them."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from logictrack_vllm.files import explain, parse_toml, read_text


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = Field(min_length=1)
    examples: PositiveInt | None = None
    """How many to train on, where there are more."""
    epochs: PositiveInt = 1
    rank: int = Field(ge=1, le=512)
    alpha: PositiveInt
    learning_rate: PositiveFloat
    schedule: Literal["linear", "cosine"] = "linear"
    warmup: float = Field(0.03, ge=0, lt=1)
    """The share of the steps over which the learning rate rises."""
    max_grad_norm: PositiveFloat = 1.0
    batch: PositiveInt
    """Examples in one update, over all devices."""
    device_batch: PositiveInt
    """Most examples that one device takes at once."""
    gradient_checkpointing: bool = False
    compile: bool = False
    """Whether `torch.compile` fuses each layer, which takes about a minute first."""
    checkpoint_steps: PositiveInt = 250

    @classmethod
    def read(cls, name: str, shipped: Path, **overrides: object) -> Self:
        """`name` is a TOML file, or the stem of one in `shipped`. An override of None is none."""
        known = {path.stem: path for path in sorted(shipped.glob("*.toml"))}
        if name not in known and not name.lower().endswith(".toml"):
            raise ValueError(f"there is no recipe {name}: give {', '.join(known)} or a .toml file")
        given = {key: value for key, value in overrides.items() if value is not None}
        written = parse_toml(read_text(known.get(name, Path(name))), f"recipe {name}")
        try:
            return cls.model_validate(written | given)
        except ValidationError as error:
            raise ValueError(f"recipe {name}: {explain(error)}") from None

    def split(self, devices: int) -> tuple[int, int]:
        """The examples in each pass of a device, and the passes that make one update."""
        share, left_over = divmod(self.batch, devices)
        if left_over:
            raise ValueError(f"{devices} devices cannot share a batch of {self.batch} evenly")
        size = max(size for size in range(1, self.device_batch + 1) if share % size == 0)
        return size, share // size
