"""The settings for training a reasoner. The defaults are those of the LogicTrack paper."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt

from logictrack_training.lora.recipe import Recipe

RECIPES = Path(__file__).with_name("recipes")


class ReasonerRecipe(Recipe):
    epochs: PositiveInt = 2
    rank: int = Field(32, ge=1, le=512)
    alpha: PositiveInt = 64
    learning_rate: PositiveFloat = 3e-5
    warmup: float = Field(0.05, ge=0, lt=1)
    max_grad_norm: PositiveFloat = 0.3
    batch: PositiveInt = 16
    device_batch: PositiveInt = 2
    gradient_checkpointing: bool = True
    checkpoint_steps: PositiveInt = 50
    mask_wrong_steps: bool = False
    """Whether a wrong step is left out of the loss. The `<backtrack>` after it never is."""
