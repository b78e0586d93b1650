"""Verdicts as rewards, for post-training. Nothing here imports vLLM. See docs/training.md."""

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.rewards.columns import problem_in, with_prompt
from logictrack_vllm.rewards.credit import distrust
from logictrack_vllm.rewards.function import LogicReward
from logictrack_vllm.rewards.scores import ChainScore, Credit, Rollout, StepScore, Token

__all__ = [
    "ChainScore",
    "Credit",
    "LogicReward",
    "Rollout",
    "Span",
    "StepScore",
    "Token",
    "distrust",
    "problem_in",
    "with_prompt",
]
