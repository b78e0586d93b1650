"""The server's own running totals: ours from the status route, and vLLM's from /metrics."""

import re
from typing import Any, cast

import openai
from openai import AsyncOpenAI, RequestOptions

from logictrack_vllm.engines.remote import failures

_VLLM = {
    "kv_lookups": "vllm:prefix_cache_queries_total",
    "kv_hits": "vllm:prefix_cache_hits_total",
    # Unlike its count of finished requests, this one includes those that a rewind aborts.
    "model_calls": "vllm:time_to_first_token_seconds_count",
}


async def read_counters(client: AsyncOpenAI) -> dict[str, float]:
    """A counter that the server does not show is left out."""
    with failures("server"):
        options: RequestOptions = {"timeout": 60, "params": {"totals": "true"}}
        status = await client.get("logictrack/status", cast_to=object, options=options)
        ours: dict[str, float] = cast(dict[str, Any], status).get("totals", {})
        return ours | _totals(await _metrics(client))


def gained(before: dict[str, float], after: dict[str, float]) -> dict[str, float]:
    return {name: after[name] - before[name] for name in after if name in before}


async def _metrics(client: AsyncOpenAI) -> str:
    address = str(client.base_url.join("../metrics"))
    try:
        return await client.get(address, cast_to=str, options={"timeout": 60})
    except openai.APIStatusError:  # A proxy may pass only /v1 on.
        return ""


def _totals(metrics: str) -> dict[str, float]:
    """Each data-parallel rank has a line of its own."""
    lines = {
        name: re.findall(rf"^{metric}\{{.*\}} (\S+)$", metrics, re.MULTILINE)
        for name, metric in _VLLM.items()
    }
    return {name: sum(map(float, values)) for name, values in lines.items() if values}
