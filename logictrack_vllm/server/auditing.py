"""What the routes share."""

from collections.abc import Mapping
from dataclasses import dataclass

from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.adapters.aliases import Aliases
from logictrack_vllm.adapters.register import Version
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.policies.rule_set import RuleSet
from logictrack_vllm.reading.problem import Policy
from logictrack_vllm.runtime.processes import Ranks
from logictrack_vllm.server.capacity import Capacity
from logictrack_vllm.server.trace_log import TraceLog
from logictrack_vllm.service import Service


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


def signed(trace: Trace, reasoner: Version | None, translator: Version | None) -> Trace:
    """Names the versions that took part. Only method `ledger` uses the translator's."""
    used = reasoner, translator if trace.method == "ledger" else None
    return trace.model_copy(update={"adapters": {each.role: each.name for each in used if each}})
