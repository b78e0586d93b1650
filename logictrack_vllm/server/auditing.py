"""What the routes share."""

from collections.abc import Mapping
from dataclasses import dataclass

from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.lora.request import LoRARequest

from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.search.service import Service


@dataclass(frozen=True)
class Auditing:
    """It lives at `app.state.logictrack`."""

    chat: OpenAIServingChat
    service: Service
    cast: Cast
    policies: Mapping[str, Problem]
    translator: LoRARequest | None
