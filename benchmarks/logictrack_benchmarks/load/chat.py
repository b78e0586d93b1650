"""One streamed chat request, read as any client would read it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from openai import AsyncStream

from logictrack_benchmarks.accuracy.client import Json, Server
from logictrack_benchmarks.load.records import Tokens
from logictrack_vllm.audit.trace import StepStatus, Trace
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.reading.model import EngineError


@dataclass(frozen=True)
class Streamed:
    """`verified_at` is the `time.perf_counter()` at which the first verified step came."""

    content: str
    trace: Trace
    ran_out: bool
    tokens: Tokens
    verified_at: float | None


@dataclass(frozen=True)
class Chat:
    """What the requests of one block share."""

    server: Server
    salt: str
    max_tokens: int

    async def send(
        self, messages: Sequence[Mapping[str, str]], logictrack: Json | bool, seed: int
    ) -> Streamed:
        """Raises `EngineError` if the reply does not come whole."""
        body = {
            "model": self.server.model,
            "messages": messages,
            "logictrack": logictrack,
            "seed": seed,
            "cache_salt": self.salt,
            "max_completion_tokens": self.max_tokens,
            # Left out, plain vLLM would take the model's own default, and the arms would differ.
            "temperature": self.server.setup.settings["temperature"],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        with failures("server"):
            stream = await self.server.client.post(
                "chat/completions",
                body=body,
                cast_to=object,
                stream=True,
                stream_cls=AsyncStream[Any],
            )
            async with stream:
                return await _read(stream)


async def _read(stream: AsyncStream[Any]) -> Streamed:
    pieces: list[str] = []
    times: list[float] = []
    last = usage = None
    async for chunk in stream:
        usage = chunk.get("usage") or usage
        for choice in chunk["choices"]:
            if text := choice["delta"].get("content"):
                pieces.append(text)
                times.append(time.perf_counter())
            if choice.get("finish_reason"):
                last = chunk
    if not (last and usage):
        raise EngineError("the server broke off its reply", 502)
    trace = Trace.model_validate(last.get("logictrack"))
    # Each step is one piece. Asking for progress events would give the server more to do.
    steps = zip(trace.steps, times, strict=False)
    verified_at = next((at for step, at in steps if step.status is StepStatus.VERIFIED), None)
    ran_out = last["choices"][0]["finish_reason"] == "length"
    return Streamed("".join(pieces), trace, ran_out, _tokens(usage, trace), verified_at)


def _tokens(usage: Json, trace: Trace) -> Tokens:
    details = usage.get("completion_tokens_details") or {}
    return Tokens(
        kept=usage["completion_tokens"],
        discarded=details.get("discarded_tokens", 0),
        translation=details.get("translation_tokens", 0),
        judge=details.get("judge_tokens", 0),
        recomputed=sum(each.recomputed_tokens or 0 for each in trace.rejected),
    )
