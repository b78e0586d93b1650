"""TRL's GRPO, with an advantage for each step in place of one for the whole reply."""

import asyncio
import json
import sys
from collections.abc import Sequence
from typing import Any

import torch
from accelerate.utils import gather_object
from datasets import Dataset
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from logictrack_training.grpo.advantages import Advantage, Attempt, advantages, spread
from logictrack_training.grpo.lines import Decoded, Line, graded_lines
from logictrack_training.grpo.problems import Exercise
from logictrack_training.grpo.recipe import GrpoRecipe
from logictrack_training.lora.adapting import SavesAdapter, adapted, arguments
from logictrack_training.lora.exchange import Exchange
from logictrack_training.lora.run import Materials
from logictrack_training.lora.tokens import require_fit, tokenized
from logictrack_vllm.audit.actions.grades import ActionRates
from logictrack_vllm.reading.model import Message, ModelError
from logictrack_vllm.rewards import ChainScore, LogicReward, Rollout, problem_in

Batch = dict[str, Any]


class ProofTrainer(SavesAdapter, GRPOTrainer):
    """TRL samples, and compares the outcomes in each group. We then say which tokens get what."""

    def __init__(self, given: Materials[Exercise], recipe: GrpoRecipe, reward: LogicReward) -> None:
        _require_room(given, recipe.max_tokens)
        # Arrow would give every problem the columns of all the others.
        rows = [{**each, "problem": json.dumps(each["problem"])} for each in given.examples]
        GRPOTrainer.__init__(
            self,
            adapted(given.model, recipe, given.seed, given.course.start),
            reward_funcs=self.outcome,
            args=_config(given, recipe),
            train_dataset=Dataset.from_list(rows),
            processing_class=given.tokenizer,
        )
        self._recipe = recipe
        self._reward = reward
        special = (id for id, each in given.tokenizer.added_tokens_decoder.items() if each.special)
        self._silent = {*special, *filter(None, [given.backtrack_token])}
        self._lines: list[list[Line]] = []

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
        _require_audits(scores)
        self._lines = list(map(graded_lines, decoded, scores, right))
        return [
            float(score.trace.answer in answers) if score.trace else None
            for score, answers in zip(scores, right, strict=True)
        ]

    def _generate_and_score_completions(self, inputs: list[Batch]) -> Batch:
        batch: Batch = super()._generate_and_score_completions(inputs)
        own = list(map(Attempt, self._lines, batch["advantages"].tolist()))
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

    def _generate_single_turn(self, *args: Any) -> Any:
        """The adapter's weights are wider than the model's, and TRL samples with no autocast."""
        with self.accelerator.autocast():
            return super()._generate_single_turn(*args)  # type: ignore[no-untyped-call]

    def _compute_loss(self, model: torch.nn.Module, inputs: Batch) -> Any:
        """TRL trims the padding off each pass's tensors, but takes advantages to have none."""
        trimmed = inputs["advantages"][:, : inputs["completion_ids"].size(1)]
        inputs = inputs | {"advantages": trimmed}
        return super()._compute_loss(model, inputs)  # type: ignore[no-untyped-call]

    def _report(self, attempts: Sequence[Attempt], found: list[list[Advantage]]) -> None:
        rates = ActionRates.of(line.grade for each in attempts for line in each.lines if line.grade)
        lines = [line for each in found for line in each]
        by_checks = sum(abs(line.step) > 1e-9 for line in lines)
        by_outcome = sum(line.outcome != 0 for line in lines)
        metrics = self._metrics["train"]
        metrics["fvr"].append(rates.fvr)
        metrics["rvr"].append(rates.rvr)
        if self.accelerator.is_main_process:
            print(
                f"rollouts: {metrics['reward'][-1]:.0%} right, FVR {rates.fvr:.0%}, "
                f"RVR {rates.rvr:.0%}; of {len(lines)} lines, {by_checks} have an advantage from "
                f"their checks and {by_outcome} from the outcome",
                file=sys.stderr,
            )


def _require_room(given: Materials[Exercise], max_tokens: int) -> None:
    """Each prompt must leave room for the longest rollout."""
    empty = [Message(role="assistant", content="")]
    exchanges = [Exchange(prompt=each["prompt"], completion=empty) for each in given.examples]
    prompts = tokenized(exchanges, given.tokenizer)["input_ids"]
    longest = [[*ids, *[0] * max_tokens] for ids in prompts]
    require_fit(Dataset.from_dict({"input_ids": longest}), given.model.config)


def _require_audits(scores: Sequence[ChainScore]) -> None:
    """A server that has gone away must not leave the run to finish on nothing."""
    if not any(score.trace for score in scores):
        raise ModelError(f"no rollout could be audited: {scores[0].fault}")


def _config(given: Materials[Exercise], recipe: GrpoRecipe) -> GRPOConfig:
    # TRL's GRPO counts the tokens by itself.
    own: dict[str, Any] = {"logging_steps": 1, "include_num_input_tokens_seen": "no"}
    return GRPOConfig(
        **arguments(recipe, given.checkpoints, given.seed) | own,
        num_generations=recipe.rollouts,
        temperature=recipe.temperature,
        max_completion_length=recipe.max_tokens,
        beta=recipe.kl_weight,
        epsilon=0.2,
        loss_type="dapo",
        scale_rewards="group",
        mask_truncated_completions=False,
        chat_template_kwargs={"enable_thinking": False},
    )
