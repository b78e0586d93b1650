"""The settings of a run, as a TOML file holds them."""

import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from logictrack_vllm.files import explain, parse_toml, read_text

_SHIPPED = tomllib.loads(read_text(Path(__file__).with_suffix(".toml")))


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
    def read(cls, kind: str, name: str, **overrides: object) -> Self:
        """`name` is a TOML file, or a shipped recipe of that `kind`. None overrides nothing."""
        shipped = _SHIPPED[kind]
        if name not in shipped and not name.lower().endswith(".toml"):
            known = ", ".join(sorted(shipped))
            raise ValueError(f"there is no recipe {name}: give {known} or a .toml file")
        given = {key: value for key, value in overrides.items() if value is not None}
        own = shipped[name] if name in shipped else parse_toml(read_text(name), f"recipe {name}")
        try:
            return cls.model_validate(own | given)
        except ValidationError as error:
            raise ValueError(f"recipe {name}: {explain(error)}") from None

    def on(self, model: str) -> Self:
        return self.model_copy(update={"model": model})

    def sharers(self, devices: int) -> int:
        """The most of so many devices that can share an update evenly."""
        return _largest_divisor(self.batch, devices)

    def split(self, devices: int) -> tuple[int, int]:
        """The examples in each pass of a device, and the passes that make one update."""
        share, left_over = divmod(self.batch, devices)
        if left_over:
            raise ValueError(f"{devices} devices cannot share a batch of {self.batch} evenly")
        size = _largest_divisor(share, self.device_batch)
        return size, share // size


def _largest_divisor(number: int, most: int) -> int:
    return max(each for each in range(1, most + 1) if number % each == 0)


class _LargeModelRecipe(Recipe):
    """The LogicTrack paper's adapter and batch, which DPO keeps so that it can go on from SFT."""

    rank: int = Field(32, ge=1, le=512)
    alpha: PositiveInt = 64
    batch: PositiveInt = 16
    gradient_checkpointing: bool = True
    checkpoint_steps: PositiveInt = 50


class SftRecipe(_LargeModelRecipe):
    """The defaults are those of the LogicTrack paper."""

    epochs: PositiveInt = 2
    learning_rate: PositiveFloat = 3e-5
    warmup: float = Field(0.05, ge=0, lt=1)
    max_grad_norm: PositiveFloat = 0.3
    device_batch: PositiveInt = 2
    mask_wrong_steps: bool = False
    """Whether a wrong step is left out of the loss. The `<backtrack>` after it never is."""


class DpoRecipe(_LargeModelRecipe):
    learning_rate: PositiveFloat = 5e-6
    warmup: float = Field(0.1, ge=0, lt=1)
    device_batch: PositiveInt = 1
    beta: PositiveFloat = 0.1
    """The higher it is, the closer the model stays to its reference."""


class GrpoRecipe(_LargeModelRecipe):
    """`examples` counts problems, and `batch` and `device_batch` count rollouts."""

    learning_rate: PositiveFloat = 1e-5
    batch: PositiveInt = 64
    device_batch: PositiveInt = 4
    checkpoint_steps: PositiveInt = 10
    rollouts: int = Field(8, ge=2)
    """Of each problem: the group within which outcomes are compared."""
    temperature: PositiveFloat = 1.0
    max_tokens: PositiveInt = 512
    kl_weight: NonNegativeFloat = 0.02
    step_weight: NonNegativeFloat = 1.0
    outcome_weight: NonNegativeFloat = 0.5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.batch % self.rollouts:
            raise ValueError(f"a batch of {self.batch} is not whole groups of {self.rollouts}")
        if not (self.step_weight or self.outcome_weight):
            raise ValueError("with step_weight and outcome_weight both 0, nothing is learnt")
        return self
