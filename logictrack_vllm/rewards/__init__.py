"""Verdicts as rewards, for post-training. Nothing here imports vLLM. See docs/rewards.md."""

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.rewards.columns import with_prompt
from logictrack_vllm.rewards.function import LogicReward
from logictrack_vllm.rewards.scores import ChainScore, Credit, Rollout, StepScore

__all__ = ["ChainScore", "Credit", "LogicReward", "Rollout", "Span", "StepScore", "with_prompt"]
