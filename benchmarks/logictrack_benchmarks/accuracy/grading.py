"""The label that a reply amounts to."""

import re

from logictrack_benchmarks.data.values import only_value, read_value
from logictrack_benchmarks.row import Row
from logictrack_vllm.audit.extraction import extract_answer
from logictrack_vllm.audit.ledger import lines_of
from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.pool import SolverPool

_INCONSISTENT = "Inconsistent"
_SYNONYMS = {"yes": "True", "no": "False", "uncertain": "Unknown", "maybe": "Unknown"}


def predicted(row: Row, trace: Trace, content: str) -> str | None:
    """The trace's answer or, where the question was read as an open one, the reply's words."""
    if trace.status is Status.INCONSISTENT and _INCONSISTENT in row.labels:
        return row.labels[_INCONSISTENT]
    if row.asks_for_value:
        said = trace.answer or only_value(trace.answer_text or extract_answer(content) or "")
        return row.gold if said and read_value(said) == read_value(row.gold) else said
    if trace.answer:
        return row.labels.get(trace.answer)
    words = re.findall(r"\w[\w-]*", trace.answer_text or extract_answer(content) or "")
    known = {word: row.labels[ours] for word, ours in _SYNONYMS.items() if ours in row.labels}
    known |= {ours.lower(): label for ours, label in row.labels.items()}
    known |= {label.lower(): label for label in row.labels.values()}
    return known.get(words[0].lower()) if words else None


async def solved(pool: SolverPool, row: Row, trace: Trace) -> str | None:
    """The solver's own answer, from the premises that were translated."""
    premises = lines_of(trace.premises)
    if trace.claim and trace.claim.formula:
        decision = await decide(pool, premises, trace.claim.formula, scenarios=False)
        return row.labels.get(decision.result.capitalize())
    entailed = [
        name
        for name, option in lines_of(trace.options).items()
        if (await decide(pool, premises, option, scenarios=False)).result is Result.TRUE
    ]
    return row.labels.get(entailed[0]) if len(entailed) == 1 else None
