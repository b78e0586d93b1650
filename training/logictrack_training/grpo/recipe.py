"""The settings for GRPO. The defaults are ours, for a model of some billions on a GPU."""

from pathlib import Path
from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from logictrack_training.lora.recipe import Recipe

RECIPES = Path(__file__).with_name("recipes")


class GrpoRecipe(Recipe):
    """`examples` counts problems, and `batch` and `device_batch` count rollouts."""

    learning_rate: PositiveFloat = 1e-5
    batch: PositiveInt = 64
    device_batch: PositiveInt = 4
    gradient_checkpointing: bool = True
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
