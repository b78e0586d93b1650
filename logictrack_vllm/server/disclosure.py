"""What a client gets to see of an answer."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from logictrack_vllm.audit.account import questions
from logictrack_vllm.audit.trace import Given, Status, Trace
from logictrack_vllm.reading.problem import ReadBy
from logictrack_vllm.search.events import Event, Finished, Kept, Text, Translated
from logictrack_vllm.server import metrics

# What the user gave, and the verdict. A `reason` may quote the model, or give the answer away.
_HARMLESS = (
    *("method", "search", "reading", "status", "answer_status", "budget", "adapters", "rules"),
    *("question", "set_aside", "doubts", "clash", "calibration", "missing"),
)


@dataclass
class Disclosure:
    """With `withhold`, only a verified answer and its proof go out, once that is known."""

    reasoning: bool
    withhold: bool
    _held: dict[int, list[Event]] = field(default_factory=lambda: defaultdict(list))

    def release(self, choice: int, event: Event) -> list[Event]:
        if isinstance(event, Text) and event.field == "reasoning" and not self.reasoning:
            return []
        if not self.withhold:
            return [event]
        match event:
            case Translated():
                return [event.model_copy(update=_problem(event))]
            case Kept() | Text():
                self._held[choice].append(event)
            case Finished(trace=trace) if trace.status is Status.VERIFIED:
                premises = tuple(_bare(each) if each.assumed else each for each in trace.premises)
                unproved = {"rejected": (), "first_answer": None, "premises": premises}
                proof = trace.model_copy(update=unproved)
                return [*self._held.pop(choice, ()), Finished(proof)]
            case Finished(trace=trace):
                metrics.WITHHELD.inc()
                said = questions(trace.missing), f"[withheld: the answer is {trace.status}]"
                notice = Text("content", "\n\n".join(filter(None, said)))
                harmless = {name: getattr(trace, name) for name in _HARMLESS}
                return [notice, Finished(Trace(withheld=True, **harmless, **_problem(trace)))]
        return []


def _problem(source: Trace | Translated) -> dict[str, Any]:
    return {
        "premises": tuple(map(_bare, source.premises)),
        "claim": source.claim and _bare(source.claim),
        "options": tuple(map(_bare, source.options)),
        "quantity": source.quantity and _bare(source.quantity),
    }


def _bare(given: Given) -> Given:
    """A premise can talk to the translator, so none of that model's own words may go out."""
    if given.read_by is ReadBy.MODEL or given.formula is None:
        reason = "it could not be translated" if given.read_by is None else "it is withheld"
        kept = given.model_dump(include={"id", "source", "read_by"})
        return Given(text=given.source or "", reason=reason, **kept)
    return given.model_copy(update={"text": given.source} if given.id and given.typed else {})
