"""What a client gets to see of an answer."""

from collections import defaultdict
from dataclasses import dataclass, field

from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.search.events import Event, Finished, Text, Translated
from logictrack_vllm.server import metrics

# What the user gave, and the verdict. A `reason` may quote the model, or give the answer away.
_HARMLESS = (
    *("method", "search", "status", "answer_status", "budget", "adapters", "rules"),
    *("premises", "claim", "options", "question", "set_aside", "doubts", "clash"),
)


@dataclass
class Disclosure:
    """With `withhold`, nothing of a choice goes out before its verdict."""

    reasoning: bool
    withhold: bool
    _held: dict[int, list[Event]] = field(default_factory=lambda: defaultdict(list))

    def release(self, choice: int, event: Event) -> list[Event]:
        if isinstance(event, Text) and event.field == "reasoning" and not self.reasoning:
            return []
        if not self.withhold or isinstance(event, Translated):
            return [event]
        self._held[choice].append(event)
        if not isinstance(event, Finished):
            return []
        held, trace = self._held.pop(choice), event.trace
        if trace.status is Status.VERIFIED:
            return held
        metrics.WITHHELD.inc()
        notice = Text("content", f"[withheld: the answer is {trace.status}]")
        rest = Trace(withheld=True, **{name: getattr(trace, name) for name in _HARMLESS})
        return [notice, Finished(rest)]
