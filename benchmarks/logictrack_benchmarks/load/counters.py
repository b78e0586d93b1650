"""The server's own running totals, from /metrics."""

import re

import openai
from openai import AsyncOpenAI

from logictrack_vllm.engines.remote import failures

_SERIES = {
    "kv_lookups": "vllm:prefix_cache_queries_total",
    "kv_hits": "vllm:prefix_cache_hits_total",
    # Unlike its count of finished requests, this one includes those that a rewind aborts.
    "model_calls": "vllm:time_to_first_token_seconds_count",
    "premise_lookups": 'logictrack_cache_lookups_total{cache="premises"}',
    "premise_hits": 'logictrack_cache_hits_total{cache="premises"}',
    "solver_checks": "logictrack_solver_queue_seconds_count",
    "solver_queue_seconds": "logictrack_solver_queue_seconds_sum",
}


async def read_counters(client: AsyncOpenAI) -> dict[str, float]:
    """A counter that the server does not show is left out."""
    address = str(client.base_url.join("../metrics"))
    with failures("server"):
        try:
            return _totals(await client.get(address, cast_to=str, options={"timeout": 60}))
        except openai.APIStatusError:  # A proxy may pass only /v1 on.
            return {}


def gained(before: dict[str, float], after: dict[str, float]) -> dict[str, float]:
    return {name: total - before.get(name, 0) for name, total in after.items()}


def _totals(metrics: str) -> dict[str, float]:
    """Each data-parallel rank has a line of its own."""
    lines = {
        name: re.findall(rf"^{re.escape(series)}(?:\{{.*\}})? (\S+)$", metrics, re.MULTILINE)
        for name, series in _SERIES.items()
    }
    return {name: sum(map(float, values)) for name, values in lines.items() if values}
