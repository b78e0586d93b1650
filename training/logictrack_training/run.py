"""A run: what it is to learn, the folder that keeps it, and how it starts, resumes and ends."""

import hashlib
import json
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import torch
from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from safetensors import SafetensorError, safe_open
from transformers import PreTrainedModel

from logictrack_training import hardware, processes
from logictrack_training.backtrack import Backtrack, add_token, silence_twins
from logictrack_training.recipes import Recipe
from logictrack_training.sources import is_private
from logictrack_training.tokens import ChatEncoder, load_tokenizer
from logictrack_vllm.adapters.folder import REASONER
from logictrack_vllm.adapters.manifest import MANIFEST, Manifest, model_id
from logictrack_vllm.audit.methods import ledger_format
from logictrack_vllm.audit.steps import BACKTRACK
from logictrack_vllm.files import locked

AnyRecipe = TypeVar("AnyRecipe", bound=Recipe, covariant=True)


@dataclass(frozen=True)
class Course(Generic[AnyRecipe]):
    """What an adapter is to learn, and the folder `out` that gets its checkpoints and then itself.

    Each example comes with the place that it is from. `start` is an adapter whose weights it begins
    with, and `marks` are the manifest's fields that say which format it learns. `sources` are the
    user's files that the examples come from.
    """

    recipe: AnyRecipe
    examples: Sequence[tuple[str, Any]]
    out: Path
    seed: int
    start: Path | None = None
    backtrack: Backtrack | None = None
    role: str = REASONER
    marks: dict[str, Any] = field(default_factory=lambda: {"steps": ledger_format.VERSION})
    sources: Sequence[Path] = ()

    @cached_property
    def manifest(self) -> Manifest:
        """The adapter and each checkpoint count only once they have it."""
        base, backtrack = model_id(self.recipe.model), self.backtrack
        examples = json.dumps([example for _, example in self.examples])
        if self.start:
            check_start(self.start, self.recipe, backtrack)
        return Manifest(
            version=2,
            role=self.role,
            base_model=base,
            backtrack_token=backtrack.token if backtrack else None,
            token_added=bool(backtrack and backtrack.added),
            started_from=_digest(self.start / SAFETENSORS_WEIGHTS_NAME) if self.start else None,
            recipe=self.recipe.model_dump() | {"model": base},
            examples=len(self.examples),
            examples_sha256=hashlib.sha256(examples.encode()).hexdigest(),
            seed=self.seed,
            **self.marks,
        )

    @property
    def is_private(self) -> bool:
        """Weights can repeat what they learnt, so they are as private as any of its sources."""
        start = [self.start / SAFETENSORS_WEIGHTS_NAME] if self.start else []
        return any(map(is_private, [*self.sources, *start]))

    @property
    def checkpoints(self) -> Path:
        return self.out / "checkpoints"

    @property
    def reached(self) -> Path | None:
        """The finished adapter, or else the last whole checkpoint."""
        if (self.out / MANIFEST).exists():
            return self.out
        whole = (each.parent for each in self.checkpoints.glob(f"checkpoint-*/{MANIFEST}"))
        return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)


class Teaching(Protocol):
    def teach(self) -> None:
        """Trains on from what the course's folder holds, and leaves the finished adapter there."""


Teacher = Callable[[Course[AnyRecipe], PreTrainedModel, ChatEncoder], Teaching]


def train(teacher: Teacher[AnyRecipe], course: Course[AnyRecipe]) -> None:
    """On every GPU that can take an even share of the batch, unless a launcher has chosen."""
    course = _keeping_token(course)
    _refuse_other_work(course)
    if course.reached == course.out:
        print(f"{course.out} is already trained", file=sys.stderr)
        return
    work, devices = partial(_work, teacher, course), hardware.devices()
    with locked(course.checkpoints) if processes.is_first() else nullcontext():
        if course.is_private and processes.is_first():
            course.checkpoints.chmod(0o700)
        try:
            if devices == 1 or processes.are_launched():
                work()
            else:
                sharers = course.recipe.sharers(devices)
                batch = f"each batch of {course.recipe.batch}"
                print(f"{sharers} of the {devices} devices share {batch}", file=sys.stderr)
                processes.spread(work, sharers)
        except KeyboardInterrupt:
            print("Stopped. The same command goes on from the last checkpoint", file=sys.stderr)
            raise


def _work(teacher: Teacher[AnyRecipe], course: Course[AnyRecipe]) -> None:
    manifest = course.manifest
    hardware.keep_freed_memory()
    model = hardware.load_model(manifest.base_model, long_examples=manifest.reader is not None)
    tokenizer = load_tokenizer(manifest.base_model)
    if manifest.token_added:
        add_token(model, tokenizer)
    elif course.backtrack:
        silence_twins(model, course.backtrack.token)
    try:
        teacher(course, model, ChatEncoder(tokenizer, manifest.backtrack_token)).teach()
    except torch.OutOfMemoryError:
        weights = model.get_memory_footprint() / hardware.GIB
        raise ValueError(
            f"a GPU ran out of memory. Each holds all {weights:.1f} GiB of the model. Stop what "
            "else runs there, lower the recipe's device_batch, or train a smaller model"
        ) from None


def _keeping_token(course: Course[AnyRecipe]) -> Course[AnyRecipe]:
    """Weights that have learnt a spare token go on with it, though we would now choose another."""
    begun = course.reached or course.start
    if not (begun and course.backtrack) or course.backtrack.added:
        return course
    learnt = Backtrack.in_manifest(Manifest.read(begun))
    return replace(course, backtrack=learnt) if learnt and not learnt.added else course


def _refuse_other_work(course: Course[Recipe]) -> None:
    out, manifest = course.out, course.manifest
    if course.reached:
        if changes := _changes(Manifest.read(course.reached), manifest):
            raise ValueError(f"{out} holds another run ({changes}). Give a new --out")
    elif out.exists() and any(out.iterdir()) and not course.checkpoints.is_dir():
        raise ValueError(f"{out} is not empty, and holds no run. Give a new --out")


def _changes(earlier: Manifest, later: Manifest) -> str:
    apart = {"version", "recipe", "base_model", "examples_sha256", "texts"}
    old, new = (each.recipe | each.model_dump(exclude=apart) for each in (earlier, later))
    changes = [f"{key} {old.get(key)}, not {new[key]}" for key in new if old.get(key) != new[key]]
    if not changes and earlier.examples_sha256 != later.examples_sha256:
        return "other examples"
    return "; ".join(changes)


def finished_adapter(path: Path, role: str = REASONER) -> Manifest:
    """Raises a `ValueError` before any model loads, and before PEFT looks for it on the Hub."""
    for name in (CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME, MANIFEST):
        if not (path / name).is_file():
            raise ValueError(f"{path} is not an adapter that training finished: it has no {name}")
    manifest = Manifest.read(path)
    if manifest.role != role:
        raise ValueError(f"{path} was trained as a {manifest.role}, not as a {role}")
    try:
        with safe_open(path / SAFETENSORS_WEIGHTS_NAME, "pt"):
            return manifest
    except SafetensorError as error:
        raise ValueError(f"{path / SAFETENSORS_WEIGHTS_NAME} is damaged: {error}") from None


def check_start(start: Path, recipe: Recipe, backtrack: Backtrack | None = None) -> None:
    """Raises `ValueError` if a reasoner's run cannot go on from that adapter."""
    manifest = finished_adapter(start)
    earlier, learnt = manifest.recipe, Backtrack.in_manifest(manifest)
    terms = {"model": model_id(recipe.model), "rank": recipe.rank, "alpha": recipe.alpha}
    for key, wanted in terms.items():
        if earlier.get(key) != wanted:
            raise ValueError(f"{start} has {key} {earlier.get(key)}, and the recipe has {wanted}")
    if backtrack and learnt and learnt.added != backtrack.added:
        raise ValueError(
            f"{start} has token {learnt.token} for {BACKTRACK}, and this run would have "
            f"{backtrack.token}. {'Give' if learnt.added else 'Leave out'} --add-token"
        )


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def train_reasoner(teacher: Teacher[AnyRecipe], course: Course[AnyRecipe]) -> None:
    """Then says how to use it."""
    print(f"Training {course.recipe.model}", file=sys.stderr)
    train(teacher, course)
    folder, whole = (shlex.quote(str(each)) for each in (course.out, course.out.resolve()))
    if course.backtrack and course.backtrack.added:
        print("<backtrack> was added to the vocabulary, so vLLM cannot load this adapter as it is.")
        print(f"To use it, export it first: logictrack train export {folder} --out FOLDER")
    else:
        print(f"To use it: logictrack serve --reasoner-adapter {folder}")
        print(f"To swap it in: logictrack adapter load ALIAS {whole}")


def token_of(start: Path | None) -> Backtrack | None:
    """For training that teaches no token. An adapter that has `<backtrack>` keeps it."""
    return Backtrack.in_manifest(finished_adapter(start)) if start else None
