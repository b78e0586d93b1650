"""Verdicts as rewards, for post-training. Nothing here imports vLLM. See docs/training.md."""

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.rewards.function import LogicReward
from logictrack_vllm.rewards.scores import ChainScore, Credit, Rollout, StepScore, Token
from logictrack_vllm.rewards.scoring import distrust
from logictrack_vllm.rewards.written import problem_in, with_prompt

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
