"""`train grpo`: TRL's GRPO, with an advantage for each step in place of one for the whole reply."""

import argparse
import asyncio
import json
import random
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

import torch
from accelerate.utils import gather_object
from datasets import Dataset
from transformers import PreTrainedModel
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.gold import logic_of
from logictrack_training.advantages import (
    Advantage,
    Decoded,
    Episode,
    GradedLine,
    advantages,
    graded_lines,
    spread,
)
from logictrack_training.recipes import GrpoRecipe
from logictrack_training.run import Course, finished_adapter, token_of, train_reasoner
from logictrack_training.sources import Rows
from logictrack_training.tokens import ChatEncoder, require_fit
from logictrack_training.trainer import AdapterTrainer, arguments
from logictrack_vllm.audit.actions.grades import ActionRates
from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import Message, ModelError
from logictrack_vllm.rewards import LogicReward, Rollout, problem_in
from logictrack_vllm.settings import ReadingMode


def run(args: argparse.Namespace) -> int:
    """Training goes on from an adapter, so that settles its model and its shape."""
    start = finished_adapter(args.start)
    given = {name: start.recipe.get(name) for name in ("rank", "alpha")}
    given |= {"model": args.model or start.base_model, "examples": args.examples}
    recipe = GrpoRecipe.read("grpo", args.recipe, **given)
    problems = exercises(args.names, args.data, recipe.examples, args.seed, served=bool(args.url))
    if len(problems) < (needed := recipe.batch // recipe.rollouts):
        raise ValueError(f"one update takes {needed} problems, and there are {len(problems)}")
    backtrack, own = token_of(args.start), [*filter(Path.is_file, map(Path, args.names))]
    course = Course(recipe, problems, args.out, args.seed, args.start, backtrack, sources=own)
    train_reasoner(partial(ProofTrainer, url=args.url, reading=args.reading), course)
    return 0


class Exercise(TypedDict):
    """`problem` has the columns that a reward reads, and `right` the answers that count."""

    prompt: list[Message]
    problem: dict[str, Any]
    right: list[str]


def exercises(
    names: Sequence[str], data: Path | None, count: int | None, seed: int, *, served: bool
) -> list[tuple[str, Exercise]]:
    """From train splits only. Unless a server translates, a row must bring its formulas."""
    rows = [row for pool in Rows.load(names, data, validation=0).pools for row in pool]
    random.Random(seed).shuffle(rows)
    found: list[tuple[str, Exercise]] = []
    for seen, row in enumerate(rows, 1):
        if columns := _sentences(row) if served else _formulas(row):
            found.append(_exercise(row, columns))
        if len(found) == count or seen == len(rows):
            break
    if not found:
        raise ValueError("no row has formulas for its premises and claim. Give --url to translate")
    if len(found) < seen:
        print(f"Left out {seen - len(found):,} rows that have no formulas", file=sys.stderr)
    return found


def _exercise(row: Row, columns: dict[str, Any]) -> tuple[str, Exercise]:
    place = f"row {row.id} of {row.benchmark}"
    try:
        prompt = TrainedFormat().briefing(problem_in(columns), row.instruction)
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
    return place, Exercise(prompt=prompt, problem=columns, right=row.right)


def _sentences(row: Row) -> dict[str, Any]:
    return {**row.given, "prompt": row.messages}


def _formulas(row: Row) -> dict[str, Any] | None:
    if not ((logic := logic_of(row)) and logic.claim):
        return None
    return {"premises": [_given(*each) for each in logic.premises], "claim": _given(*logic.claim)}


def _given(text: str, formula: Formula) -> dict[str, str]:
    return {"text": text, "formula": to_text(formula)}


class ProofTrainer(AdapterTrainer, GRPOTrainer):
    """TRL samples, and compares the outcomes in each group. We then say which tokens get what."""

    def __init__(
        self,
        course: Course[GrpoRecipe],
        model: PreTrainedModel,
        encoder: ChatEncoder,
        url: str | None,
        reading: ReadingMode,
    ) -> None:
        problems, recipe = [each for _, each in course.examples], course.recipe
        longest = [len(encoder.prompt(each["prompt"])) + recipe.max_tokens for each in problems]
        require_fit(course.examples, longest, model.config)
        # Arrow would give every problem the columns of all the others.
        rows = [{**each, "problem": json.dumps(each["problem"])} for each in problems]
        super().__init__(
            course,
            model,
            reward_funcs=self.outcome,
            args=_config(course),
            train_dataset=Dataset.from_list(rows),
            processing_class=encoder.tokenizer,
        )
        self._recipe = recipe
        self._encoder = encoder
        self._reward = LogicReward(url, reading=reading)
        added = encoder.tokenizer.added_tokens_decoder
        special = (token for token, each in added.items() if each.special)
        self._silent = {*special, *filter(None, [encoder.backtrack])}
        self._lines: list[list[GradedLine]] = []

    def outcome(
        self, completion_ids: list[list[int]], problem: list[str], right: list[list[str]], **_: Any
    ) -> list[float | None]:
        """The reward function: 1 for a right answer. It keeps the lines for the advantages."""
        decoded = [
            Decoded.of(ids, self._tokenizer, self.eos_token_ids, self._silent)
            for ids in completion_ids
        ]
        rollouts = [
            Rollout(problem_in(json.loads(columns)), each.text)
            for columns, each in zip(problem, decoded, strict=True)
        ]
        scores = asyncio.run(self._reward.score(rollouts))
        # A server that has gone away must not leave the run to finish on nothing.
        if not any(gather_object([score.trace is not None for score in scores])):
            raise ModelError(f"no rollout could be audited: {scores[0].fault}")
        self._lines = list(map(graded_lines, decoded, scores, right))
        return [
            float(score.trace.answer in answers) if score.trace else None
            for score, answers in zip(scores, right, strict=True)
        ]

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch: dict[str, Any] = super()._generate_and_score_completions(inputs)
        own = list(map(Episode, self._lines, batch["advantages"].tolist()))
        # A group may be spread over several devices, and the baselines are the whole batch's.
        attempts = gather_object(own)
        found = advantages(attempts, self._recipe.rollouts)
        self._report(attempts, found)
        start = self.accelerator.process_index * len(own)
        length = batch["completion_ids"].size(1)
        weights = self._recipe.step_weight, self._recipe.outcome_weight
        tokens = [spread(lines, length, *weights) for lines in found[start : start + len(own)]]
        # TRL takes the mean over the batch's tokens, and ours is to be over its lines.
        scale = float(batch["num_items_in_batch"]) / max(sum(map(len, found)), 1)
        return batch | {"advantages": scale * torch.tensor(tokens, device=self.accelerator.device)}

    def _tokenize_prompts(self, prompts: list[list[Message]]) -> tuple[list[list[int]], None]:
        """As they will be served. There are no images."""
        return list(map(self._encoder.prompt, prompts)), None

    def _generate_single_turn(self, *args: Any) -> Any:
        """The adapter's weights are wider than the model's, and TRL samples with no autocast."""
        with self.accelerator.autocast():
            return super()._generate_single_turn(*args)  # type: ignore[no-untyped-call]

    def _compute_loss(self, model: torch.nn.Module, inputs: dict[str, Any]) -> Any:
        """TRL trims the padding off each pass's tensors, but takes advantages to have none."""
        trimmed = inputs["advantages"][:, : inputs["completion_ids"].size(1)]
        inputs = inputs | {"advantages": trimmed}
        return super()._compute_loss(model, inputs)  # type: ignore[no-untyped-call]

    def _report(self, attempts: Sequence[Episode], found: list[list[Advantage]]) -> None:
        rates = ActionRates.of(line.grade for each in attempts for line in each.lines if line.grade)
        lines = [line for each in found for line in each]
        by_checks = sum(abs(line.step) > 1e-9 for line in lines)
        by_outcome = sum(line.outcome != 0 for line in lines)
        metrics = self._metrics["train"]
        metrics["fvr"].append(rates.fvr)
        metrics["rvr"].append(rates.rvr)
        print(
            f"rollouts: {metrics['reward'][-1]:.0%} right, FVR {rates.fvr:.0%}, "
            f"RVR {rates.rvr:.0%}; of {len(lines)} lines, {by_checks} have an advantage from "
            f"their checks and {by_outcome} from the outcome",
            file=sys.stderr,
        )


def _config(course: Course[GrpoRecipe]) -> GRPOConfig:
    # TRL's GRPO counts the tokens by itself.
    own: dict[str, Any] = {"logging_steps": 1, "include_num_input_tokens_seen": "no"}
    recipe = course.recipe
    return GRPOConfig(
        **arguments(course) | own,
        num_generations=recipe.rollouts,
        temperature=recipe.temperature,
        max_completion_length=recipe.max_tokens,
        beta=recipe.kl_weight,
        epsilon=0.2,
        loss_type="dapo",
        scale_rewards="group",
        mask_truncated_completions=False,
    )
