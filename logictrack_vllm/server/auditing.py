"""What the routes share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from fastapi import Request
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.adapters.aliases import Aliases, Lineup
from logictrack_vllm.adapters.register import Version
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.policies.rule_set import RuleSet
from logictrack_vllm.reading.problem import Policy
from logictrack_vllm.runtime.processes import Ranks
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.server.capacity import Capacity
from logictrack_vllm.server.trace_log import TraceLog
from logictrack_vllm.service import Service

_REMOTE_SAMPLING = {"temperature", "top_p", "frequency_penalty", "presence_penalty"}


@dataclass(frozen=True)
class Auditing:
    """It lives at `app.state.logictrack`."""

    chat: OpenAIServingChat
    service: Service
    cast: Cast
    rule_sets: Mapping[str, RuleSet]
    policies: Mapping[str, Policy]
    aliases: Aliases
    ranks: Ranks
    capacity: Capacity
    log: TraceLog | None

    def roles(
        self,
        request: ChatCompletionRequest,
        lineup: Lineup | None = None,
        http: Request | None = None,
        rank: int | None = None,
    ) -> Roles:
        """`request` gives the reasoner's sampling. The caller holds the `lineup` and the `rank`."""
        local = LocalEngine(self.chat, request, http, lineup or Lineup())
        local.rank = local.rank if rank is None else rank
        sampling = request.model_dump(include=_REMOTE_SAMPLING, exclude_none=True)
        return self.cast.roles(local, sampling, request.cache_salt)

    @contextmanager
    def reading(
        self, cache_salt: str | None = None, rank: int | None = None
    ) -> Iterator[tuple[Roles, Version | None]]:
        """The base model in every role, with the translator's adapter and its version, if any."""
        request = ChatCompletionRequest(messages=[], cache_salt=cache_salt)
        with self.aliases.holding(None) as lineup:
            adapter = lineup.translator
            yield self.roles(request, Lineup(translator=adapter), rank=rank), adapter


def signed(trace: Trace, reasoner: Version | None, translator: Version | None) -> Trace:
    """Names the versions that took part. Only method `ledger` uses the translator's."""
    used = reasoner, translator if trace.method == "ledger" else None
    return trace.model_copy(update={"adapters": {each.role: each.name for each in used if each}})
