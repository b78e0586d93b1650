"""The label that a reply amounts to."""

import re

from logictrack_benchmarks.row import Row
from logictrack_vllm.audit.extraction import extract_answer
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.solution import solve
from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.search.calibrating import labelled_value, value_in

_INCONSISTENT = "Inconsistent"
_SYNONYMS = {"yes": "True", "no": "False", "uncertain": "Unknown", "maybe": "Unknown"}


def predicted(row: Row, trace: Trace, content: str) -> str | None:
    """The trace's answer or, where the question was read as an open one, the reply's words."""
    if trace.status is Status.INCONSISTENT and _INCONSISTENT in row.labels:
        return row.labels[_INCONSISTENT]
    if row.asks_for_value:
        said = trace.answer or value_in(trace.answer_text or extract_answer(content) or "")
        return _label(row, said)
    if trace.answer:
        return _label(row, trace.answer)
    words = re.findall(r"\w[\w-]*", trace.answer_text or extract_answer(content) or "")
    known = {word: row.labels[ours] for word, ours in _SYNONYMS.items() if ours in row.labels}
    known |= {ours.lower(): label for ours, label in row.labels.items()}
    known |= {label.lower(): label for label in row.labels.values()}
    return known.get(words[0].lower()) if words else None


async def solved(pool: SolverPool, row: Row, trace: Trace) -> str | None:
    """The solver's own answer, from the premises that were translated."""
    if trace.clash:
        return row.labels.get(_INCONSISTENT)
    return _label(row, (await solve(pool, Ledger.of(trace))).answer)


def _label(row: Row, answer: str | None) -> str | None:
    """A wrong amount is still an answer, even to a row whose answer is Unknown."""
    value = labelled_value(answer or "")
    if row.asks_for_value:
        return row.gold if value == labelled_value(row.gold) else answer
    return row.labels.get(answer or "", value)
