"""The settings for DPO. The defaults fit an adapter from `train sft` with its own defaults."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt

from logictrack_training.lora.recipe import Recipe

RECIPES = Path(__file__).with_name("recipes")


class DpoRecipe(Recipe):
    rank: int = Field(32, ge=1, le=512)
    alpha: PositiveInt = 64
    learning_rate: PositiveFloat = 5e-6
    warmup: float = Field(0.1, ge=0, lt=1)
    batch: PositiveInt = 16
    device_batch: PositiveInt = 1
    gradient_checkpointing: bool = True
    checkpoint_steps: PositiveInt = 50
    beta: PositiveFloat = 0.1
    """The higher it is, the closer the model stays to its reference."""
