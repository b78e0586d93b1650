"""The parts of vLLM's chat handler and engine that are not public, and our patches to them.

Nothing outside `runtime/` touches them, so this is the file to check against a new vLLM.
"""

from collections import ChainMap
from collections.abc import AsyncGenerator, Callable, Mapping
from functools import partial
from typing import Any

from fastapi import Request
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.entrypoints.serve.engine.protocol import ErrorResponse
from vllm.inputs import EngineInput
from vllm.lora.request import LoRARequest
from vllm.outputs import RequestOutput


async def unknown_model(
    chat: OpenAIServingChat, request: ChatCompletionRequest
) -> ErrorResponse | None:
    """vLLM's refusal, if it serves no model of the request's name."""
    return await chat._check_model(request)


def lora_of(chat: OpenAIServingChat, request: ChatCompletionRequest) -> LoRARequest | None:
    return chat._maybe_get_adapters(request)


def request_id(chat: OpenAIServingChat, http: Request, given: str | None) -> str | None:
    """The one in the client's header, or else the one that was `given`."""
    return chat._base_request_id(http, given)


def priority_of(
    chat: OpenAIServingChat, request: ChatCompletionRequest, http: Request | None
) -> int:
    return chat._get_priority(request, http)


def asked_rank(chat: OpenAIServingChat, http: Request | None) -> int | None:
    """The data-parallel rank in the client's header."""
    return chat._get_data_parallel_rank(http)


def token_ids(chat: OpenAIServingChat, prompt: EngineInput) -> list[int]:
    return chat._extract_prompt_components(prompt).token_ids or []


def api_processes(chat: OpenAIServingChat) -> tuple[int, int]:
    """How many API processes the server has, and this one's place among them."""
    parallel = chat.engine_client.vllm_config.parallel_config
    return parallel._api_process_count, parallel._api_process_rank


def queues(chat: OpenAIServingChat) -> list[float]:
    """The submissions on each rank, from any process. Only a data-parallel client has them."""
    counts = getattr(_engine(chat).engine_core, "lb_engines", [(0, 0, 0)])
    return [waiting + running for waiting, running, _ in counts]


async def remove_lora(chat: OpenAIServingChat, lora_id: int) -> None:
    await _engine(chat).remove_lora(lora_id)


def list_loras(chat: OpenAIServingChat, ours: Mapping[str, LoRARequest]) -> None:
    """Adds a live mapping to the one table in which every route looks its model up."""
    models: Any = chat.models
    models.lora_requests = ChainMap(models.lora_requests, ours)  # type: ignore[arg-type]


def wrap_generate(
    chat: OpenAIServingChat, wrapper: Callable[..., AsyncGenerator[RequestOutput]]
) -> None:
    """Every route decodes through this one method. `wrapper` gets it, and then its arguments."""
    _engine(chat).generate = partial(wrapper, chat.engine_client.generate)


def wrap_shutdown(chat: OpenAIServingChat, wrapper: Callable[..., None]) -> None:
    """`wrapper` gets the engine's own `shutdown`, and then its arguments."""
    _engine(chat).shutdown = partial(wrapper, chat.engine_client.shutdown)


def _engine(chat: OpenAIServingChat) -> Any:
    """It has more than its protocol declares."""
    return chat.engine_client
