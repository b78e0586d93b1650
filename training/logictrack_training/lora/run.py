"""From examples to an adapter that vLLM can load."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from accelerate import PartialState
from peft.utils import SAFETENSORS_WEIGHTS_NAME
from transformers import (
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PrinterCallback,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from logictrack_training.lora import hardware
from logictrack_training.lora.adapting import SavesAdapter
from logictrack_training.lora.backtrack import Backtrack, add_token, silence_twins
from logictrack_training.lora.exchange import Exchange
from logictrack_training.lora.folder import Folder
from logictrack_training.lora.progress import Progress
from logictrack_training.lora.recipe import Recipe
from logictrack_training.lora.saved import finished_adapter
from logictrack_training.lora.tokens import require_fit, tokenized
from logictrack_training.lora.trainer import LoraTrainer
from logictrack_vllm.adapters.manifest import MANIFEST, Manifest, model_id
from logictrack_vllm.audit.steps import BACKTRACK

Example = TypeVar("Example")


@dataclass(frozen=True)
class Course:
    """What an adapter is to learn. `start` is an adapter whose weights it begins with."""

    role: str
    shorthand: int | None = None
    reader: str | None = None
    texts: tuple[str, ...] = ()
    steps: int | None = None
    backtrack: Backtrack | None = None
    mask_wrong_steps: bool = False
    start: Path | None = None


@dataclass(frozen=True)
class Materials(Generic[Example]):
    """What a trainer is made from. `model` has no adapter yet."""

    recipe: Recipe
    examples: Sequence[Example]
    course: Course
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    checkpoints: Path
    seed: int

    @property
    def backtrack_token(self) -> int | None:
        return self.course.backtrack.token if self.course.backtrack else None


def train(
    recipe: Recipe, examples: Sequence[Exchange], out: Path, seed: int, course: Course
) -> bool:
    """Supervised training."""
    return train_with(_supervised, recipe, examples, out, seed, course)


def train_with(
    make: Callable[[Materials[Example]], SavesAdapter],
    recipe: Recipe,
    examples: Sequence[Example],
    out: Path,
    seed: int,
    course: Course,
) -> bool:
    """Goes on from what `out` holds. Of several processes, only the one that saves gets True."""
    recipe = recipe.model_copy(update={"model": model_id(recipe.model)})
    course = _keeping_token(course, out)
    manifest = _manifest(recipe, examples, seed, course)
    folder = Folder(out, manifest)
    folder.refuse_other_work()
    saves: bool = PartialState(cpu=hardware.on_cpu()).is_main_process
    if folder.finished:
        print(f"{out} is already trained", file=sys.stderr)
        return saves
    with folder.writing() if saves else nullcontext():
        trainer = make(_materials(recipe, examples, folder, course))
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(Progress())
        trainer.add_callback(_Seal(folder))
        checkpoint = folder.last_checkpoint()
        try:
            trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
        except KeyboardInterrupt:
            print("Stopped. The same command goes on from the last checkpoint", file=sys.stderr)
            raise
        if saves:
            trainer.save_adapter(out)
            manifest.write(out)
    return saves


def _keeping_token(course: Course, out: Path) -> Course:
    """Weights that have learnt a spare token go on with it, though we would now choose another."""
    begun = [out, *out.glob("checkpoints/*"), *filter(None, [course.start])]
    earlier = next((Manifest.read(each) for each in begun if (each / MANIFEST).exists()), None)
    if not earlier or earlier.backtrack_token is None or earlier.token_added:
        return course
    if course.backtrack is None or course.backtrack.added:
        return course
    return replace(course, backtrack=Backtrack(earlier.backtrack_token, added=False))


def _manifest(recipe: Recipe, examples: Sequence[object], seed: int, course: Course) -> Manifest:
    backtrack = course.backtrack
    return Manifest(
        version=2,
        role=course.role,
        base_model=recipe.model,
        shorthand=course.shorthand,
        reader=course.reader,
        texts=course.texts,
        steps=course.steps,
        backtrack_token=backtrack.token if backtrack else None,
        token_added=bool(backtrack and backtrack.added),
        started_from=start_digest(course.start, recipe, course) if course.start else None,
        recipe=recipe.model_dump(),
        examples=len(examples),
        examples_sha256=hashlib.sha256(json.dumps(examples).encode()).hexdigest(),
        seed=seed,
    )


def start_digest(start: Path, recipe: Recipe, course: Course) -> str:
    """Raises `ValueError` if this run cannot go on from that adapter."""
    manifest = finished_adapter(start, course.role)
    earlier, token = manifest.recipe, manifest.backtrack_token
    terms = {"model": model_id(recipe.model), "rank": recipe.rank, "alpha": recipe.alpha}
    for key, wanted in terms.items():
        if earlier.get(key) != wanted:
            raise ValueError(f"{start} has {key} {earlier.get(key)}, and the recipe has {wanted}")
    if course.backtrack and token is not None and manifest.token_added != course.backtrack.added:
        advice = "Give" if manifest.token_added else "Leave out"
        raise ValueError(
            f"{start} has token {token} for {BACKTRACK}, and this run would have "
            f"{course.backtrack.token}. {advice} --add-token"
        )
    return hashlib.sha256((start / SAFETENSORS_WEIGHTS_NAME).read_bytes()).hexdigest()


def _materials(
    recipe: Recipe, examples: Sequence[Example], folder: Folder, course: Course
) -> Materials[Example]:
    tokenizer = AutoTokenizer.from_pretrained(recipe.model)
    hardware.keep_freed_memory()
    model = hardware.load_model(recipe.model, long_examples=course.reader is not None)
    if folder.manifest.token_added:
        add_token(model, tokenizer)
    elif course.backtrack:
        silence_twins(model, course.backtrack.token)
    seed = folder.manifest.seed
    return Materials(recipe, examples, course, model, tokenizer, folder.checkpoints, seed)


def _supervised(given: Materials[Exchange]) -> LoraTrainer:
    masks = given.course.mask_wrong_steps
    dataset = tokenized(
        given.examples, given.tokenizer, given.backtrack_token, mask_wrong_steps=masks
    )
    require_fit(dataset, given.model.config)
    where = given.checkpoints, given.seed, given.course.start
    return LoraTrainer(given.recipe, given.model, given.tokenizer, dataset, *where)


class _Seal(TrainerCallback):
    """Marks a checkpoint as whole, which also lets it be served."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        PartialState().wait_for_everyone()
        if state.is_world_process_zero:
            self._folder.manifest.write(self._folder.checkpoint(state.global_step))
