"""`eval-translator`'s stages and report."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal, TypeVar

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.generated import Pair
from logictrack_benchmarks.harness.damage import DAMAGEABLE, StepDamage
from logictrack_benchmarks.harness.equivalence import Match
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.machine import hardware, this_machine
from logictrack_benchmarks.harness.report import RunReport, Section, Share
from logictrack_benchmarks.harness.runner import Item, run_all
from logictrack_benchmarks.harness.sentences import (
    CheckedStep,
    DecidedRow,
    Detail,
    Examiner,
    MarkedRow,
    MarkedSentence,
)
from logictrack_vllm.audit.trace import Frozen, StepStatus
from logictrack_vllm.files import write_record
from logictrack_vllm.reading.problem import ReadBy

Measures = dict[str, str | int | Share]
Marked = TypeVar("Marked", bound=MarkedRow)

_MOST_THRESHOLDS = 100
_NOTES = {
    "Sentences": "Premises, claims and options. Only ProofWriter, ProntoQA and generated sentences "
    "have gold formulas in their own words, and a refusal is not equivalent. A sentence is new if "
    "no train row has it. A formula is wrong if it differs from gold by more than naming.",
    "Decisions": "Rows whose decision, from the premises that were read, gives the label.",
    "Verifiable decisions": "Coverage is the rows whose decision a server would stand by with no "
    "second opinion. Precision is against gold logic, or against the label where there is none.",
    "Steps verified": "A correct step from each row, and the same damaged in ways after which it "
    "does not follow. A reader that refuses everything verifies no damage, so one column counts "
    "only the damage to steps that were verified.",
}


class SentenceResults(Frozen):
    """`results.json`."""

    version: Literal[1] = 1
    translator: str
    split: str
    seed: int
    settings: dict[str, int | float]
    tables: dict[str, list[Measures]]

    def report(self) -> RunReport:
        about = {"Rows": f"split {self.split}, seed {self.seed}", **self.settings}
        return RunReport(
            self.translator,
            about | {"Intervals": "Wilson's, at 95%"} | hardware(this_machine()),
            [Section(title, _NOTES.get(title, ""), lines) for title, lines in self.tables.items()],
        )


@dataclass(frozen=True)
class SentencePlan:
    """`familiar` has the sentences that a train split holds word for word."""

    items: Sequence[Row | Pair]
    familiar: frozenset[str]
    limit: int | None
    concurrency: int


async def examine_all(
    plan: SentencePlan, examiner: Examiner, folder: Folder, results: SentenceResults
) -> str:
    """Returns the report. The folder has the results so far after each stage."""

    def keep(name: str, details: Sequence[Detail], tables: dict[str, list[Measures]]) -> str:
        folder.write_lines(name, (each.model_dump_json() for each in details))
        results.tables.update((title, lines) for title, lines in tables.items() if lines)
        write_record(results, folder.path / "results.json")
        return folder.publish(results.report())

    rows = await run_all(examiner.examine, plan.items, plan.concurrency, "rows")
    # An earlier run's would pass for those of a run that does not get as far.
    (folder.path / "steps.jsonl").unlink(missing_ok=True)
    measured = _sentences(rows, plan.familiar), _decisions(rows), _verifiable(rows)
    report = keep("rows.jsonl", rows, dict(zip(_NOTES, map(list, measured), strict=False)))
    if stories := [r for r in plan.items if isinstance(r, Row) and r.benchmark in DAMAGEABLE]:
        thresholds = range(min(plan.limit or _MOST_THRESHOLDS, _MOST_THRESHOLDS))
        check = partial(examiner.check_steps, results.seed)
        found = await run_all(check, [*stories, *thresholds], plan.concurrency, "steps")
        checked = list(chain(*found))
        report = keep("steps.jsonl", checked, {"Steps verified": list(_steps(checked))})
    return report


def _sentences(rows: Sequence[MarkedRow], familiar: Collection[str] = ()) -> Iterator[Measures]:
    for name, group in _by_tier(rows):
        stated = _stated(group)
        new = {each.text: each.match for each in stated if each.gold and each.text not in familiar}
        yield {
            "Data set": name,
            "Distinct": len({each.text for each in stated}),
            "Translated": Share.of(each.formula is not None for each in stated),
            "By the grammar": Share.of(each.read_by is ReadBy.GRAMMAR for each in stated),
            "By a model": Share.of(each.read_by is ReadBy.MODEL for each in stated),
            "Equivalent to gold": Share.of(e.match is Match.EQUIVALENT for e in stated if e.gold),
            "Equivalent, of new": Share.of(match is Match.EQUIVALENT for match in new.values()),
            "Wrong, of the grammar's": _wrong(stated, ReadBy.GRAMMAR),
            "Wrong, of a model's": _wrong(stated, ReadBy.MODEL),
        }


def _decisions(rows: Sequence[MarkedRow]) -> Iterator[Measures]:
    for name, group in _by_tier(_outcomes(rows)):
        yield {
            "Data set": name,
            "Right": Share.of(row.right for row in group),
            "No decision": sum(row.decided.answer is None for row in group),
        }


def _verifiable(rows: Sequence[MarkedRow]) -> Iterator[Measures]:
    for name, group in _by_tier(_outcomes(rows)):
        passed = [row for row in group if row.decided.is_verifiable]
        yield {
            "Data set": name,
            "Coverage": Share.of(row.decided.is_verifiable for row in group),
            "Precision": Share.of(row.agrees for row in passed),
            "Judged by gold logic": sum(row.by_gold is not None for row in passed),
            "Judged by the label": sum(row.by_gold is None for row in passed),
            "Agree with the label": Share.of(row.right for row in passed),
        }


def _steps(checked: Sequence[CheckedStep]) -> Iterator[Measures]:
    def verified(group: Iterable[CheckedStep], damages: Collection[StepDamage | None]) -> Share:
        return Share.of(s.status is StepStatus.VERIFIED for s in group if s.damage in damages)

    controls = (s for s in checked if s.damage is None and s.status is StepStatus.VERIFIED)
    controlled = {(step.benchmark, step.row) for step in controls}
    groups = _grouped((step.benchmark, step) for step in checked)
    for name, group in [*groups, ("all", checked)] if checked else []:
        yield {
            "Data set": name,
            "Undamaged": verified(group, [None]),
            "Damaged": verified(group, list(StepDamage)),
            "Damaged, of a verified step": verified(
                (step for step in group if (step.benchmark, step.row) in controlled),
                list(StepDamage),
            ),
            **{damage.capitalize(): verified(group, [damage]) for damage in StepDamage},
        }


def _wrong(stated: Iterable[MarkedSentence], reader: ReadBy) -> Share:
    """Beyond the naming of symbols."""
    matches = (each.match for each in stated if each.match and each.read_by is reader)
    return Share.of(match not in (Match.EQUIVALENT, Match.RENAMED) for match in matches)


def _stated(rows: Iterable[MarkedRow]) -> list[MarkedSentence]:
    return [sentence for row in rows for sentence in row.sentences]


def _outcomes(rows: Iterable[MarkedRow]) -> list[DecidedRow]:
    return [row for row in rows if isinstance(row, DecidedRow)]


def _by_tier(rows: Sequence[Marked]) -> Iterator[tuple[str, list[Marked]]]:
    for name, group in _grouped((row.benchmark, row) for row in rows):
        yield name, group
        yield from sorted(_grouped((f"{name}: {row.tier}", row) for row in group if row.tier))


def _grouped(pairs: Iterable[tuple[str, Item]]) -> list[tuple[str, list[Item]]]:
    groups: defaultdict[str, list[Item]] = defaultdict(list)
    for name, item in pairs:
        groups[name].append(item)
    return list(groups.items())
