"""The label that a reply amounts to."""

from logictrack_benchmarks.data import Row
from logictrack_vllm.audit.answer_reader import AnswerReader, amount_in
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Status, Trace
from logictrack_vllm.audit.trust import solve
from logictrack_vllm.logic.pool import SolverPool

_INCONSISTENT = "Inconsistent"


def predicted(row: Row, trace: Trace, content: str) -> str | None:
    """The trace's answer or, where the question was read as an open one, the reply's words."""
    if trace.status is Status.INCONSISTENT and _INCONSISTENT in row.labels:
        return row.labels[_INCONSISTENT]
    if trace.answer:
        return _label(row, trace.answer)
    reader = _reader(row)
    if trace.answer_text:
        answer = reader.leading(trace.answer_text)
    else:
        answer = found.answer if (found := reader.final(content)) else reader.value(content)
    return _label(row, answer.value) if answer else None


def _reader(row: Row) -> AnswerReader:
    """It also knows the benchmark's own word for each answer."""
    if row.asks_for_value:
        return AnswerReader(quantity=True, units=row.message.lower())
    letters = [ours for ours in row.labels if len(ours) == 1]
    aliases = {"maybe": Label.UNKNOWN.value} | {ours.lower(): ours for ours in row.labels}
    return AnswerReader(
        claim=not letters,
        options=dict.fromkeys(letters, "") | dict(zip(letters, row.options, strict=False)),
        aliases=aliases | {theirs.lower(): ours for ours, theirs in row.labels.items()},
    )


async def solved(pool: SolverPool, row: Row, trace: Trace) -> str | None:
    """The solver's own answer, from the premises that were translated."""
    if trace.clash:
        return row.labels.get(_INCONSISTENT)
    return _label(row, (await solve(pool, Ledger.of(trace))).answer)


def _label(row: Row, answer: str | None) -> str | None:
    """A wrong amount is still an answer, even to a row whose answer is Unknown."""
    value = amount_in(answer or "")
    if row.asks_for_value:
        return row.gold if value == amount_in(row.gold) else answer
    return row.labels.get(answer or "", value)
