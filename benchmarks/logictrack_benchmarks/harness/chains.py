"""`eval-audit`'s run and report: published chains are audited, and only `verified` is a pass."""

import json
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence

from logictrack_benchmarks.data import Written
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.machine import hardware, this_machine
from logictrack_benchmarks.harness.report import RunReport, Section, turned
from logictrack_benchmarks.harness.runner import run_all
from logictrack_vllm.api import ChainRequest, Unaudited
from logictrack_vllm.audit.proposals import Fate
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.chains.report import Audit, Rates, share, shortfalls

Audited = Sequence[tuple[Written, Audit]]


async def audit_sets(
    audit: Callable[[Written], Awaitable[Audit | Unaudited]],
    sets: Mapping[str, Sequence[Written]],
    split: str,
    folder: Folder,
    concurrency: int,
) -> RunReport:
    """Rates would mislead if a chain has no audit, so that raises at the end."""
    columns, errors = {}, list[str]()
    for name, chains in sets.items():
        results = await run_all(audit, chains, concurrency, name)
        audited = [(c, r) for c, r in zip(chains, results, strict=True) if isinstance(r, Audit)]
        errors += [each.error for each in results if isinstance(each, Unaudited)]
        folder.write_lines(f"{name}-{split}.jsonl", (_line(*each) for each in audited))
        columns[name] = _scores(audited)
    if errors:
        raise ValueError(
            f"{len(errors)} not audited, and the rest are in {folder.path}: {errors[0]}"
        )
    note = (
        "A chain passes if it is verified. Precision is the share of those whose answer is right, "
        "and VCAR the share of all chains that pass and are right. A chain is faulted for a bad "
        "claim or a refuted answer. A marked step is the first that people found wrong."
    )
    about = {"Chains": f"split {split}", **hardware(this_machine())}
    return RunReport("Audits of published chains", about, [Section("Rates", note, turned(columns))])


def chain_request(chain: Written, reflect: bool, reading: str | None) -> ChainRequest:
    """The flag's `reading` outranks the row's."""
    asked = {"messages": chain.row.messages, "reasoning": chain.reasoning, "reflect": reflect}
    return ChainRequest.model_validate(
        asked | chain.row.given | ({"reading": reading} if reading else {})
    )


def _line(chain: Written, audit: Audit) -> str:
    known = {"id": chain.row.id, "sample": chain.sample, "gold": chain.row.gold}
    return json.dumps(known | {"mistake": chain.mistake} | audit.model_dump(mode="json"))


def _scores(audited: Audited) -> dict[str, str]:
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
        "Proposed premises used": share(proposals.count(Fate.USED), len(proposals)),
        **dict(_mistakes(audited)),
        **dict(_reflected(audited)),
    }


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
