"""What the audits of one set of chains come to."""

from collections.abc import Iterator, Sequence

from logictrack_benchmarks.chains.sets import Written
from logictrack_vllm.audit.proposals import Outcome
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.chains.report import Audit, Rates, share, shortfalls

Audited = Sequence[tuple[Written, Audit]]


def scores(audited: Audited) -> dict[str, str]:
    """Only `verified` is a pass."""
    audits = [audit for _, audit in audited]
    right = [audit.answer in chain.row.right for chain, audit in audited]
    wrong = [audit for audit, is_right in zip(audits, right, strict=True) if not is_right]
    sound = [audit.status for audit, is_right in zip(audits, right, strict=True) if is_right]
    answered = [audit for audit in wrong if audit.answer]
    proposals = [each.outcome for audit in audits for each in audit.proposals]
    return {
        "Problems": str(len({chain.row.id for chain, _ in audited})),
        **Rates.of([audit.status is Status.VERIFIED for audit in audits], right).shown(),
        "Right answers passed": share(sound.count(Status.VERIFIED), len(sound)),
        "Right answers conditional": share(sound.count(Status.CONDITIONAL), len(sound)),
        **shortfalls(audits),
        "Answer proved, no claim faulted": share(sum(map(_is_proved, audits)), len(audits)),
        "Wrong answers faulted": share(sum(each.is_faulted for each in answered), len(answered)),
        "Proposed premises used": share(proposals.count(Outcome.USED), len(proposals)),
        **dict(_mistakes(audited)),
        **dict(_reflected(audited)),
    }


def table(columns: dict[str, dict[str, str]]) -> str:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    rows += [[name, *(column.get(name, "") for column in columns.values())] for name in names]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _is_proved(audit: Audit) -> bool:
    """Weaker than a pass, since some of the chain may not have been checked."""
    return audit.answer_status is Status.VERIFIED and audit.first_bad is None


def _mistakes(audited: Audited) -> Iterator[tuple[str, str]]:
    if marked := [(chain.mistake, audit) for chain, audit in audited if chain.mistake]:
        found = sum(bool(a.first_bad and a.first_bad.line == line) for line, a in marked)
        yield "Marked step named first bad", share(found, len(marked))
        passed = sum(audit.status is Status.VERIFIED for _, audit in marked)
        yield "Marked chains passed", share(passed, len(marked))


def _reflected(audited: Audited) -> Iterator[tuple[str, str]]:
    if any(audit.reflection or audit.reflection_error for _, audit in audited):
        last = [(chain, audit.reflection or audit) for chain, audit in audited]
        passed = [audit.status is Status.VERIFIED for _, audit in last]
        rates = Rates.of(passed, [audit.answer in chain.row.right for chain, audit in last])
        yield from ((f"{name}, reflected", value) for name, value in rates.shown().items())
