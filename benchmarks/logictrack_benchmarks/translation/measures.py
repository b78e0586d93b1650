"""The lines of each table. docs/evaluation.md defines the measures."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from logictrack_benchmarks.translation.damage import Damage
from logictrack_benchmarks.translation.equivalence import Match
from logictrack_benchmarks.translation.records import Checked, Outcome, Sentences, Translated
from logictrack_benchmarks.translation.report import Line, Share
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.reading.problem import ReadBy

Item = TypeVar("Item")
Marked = TypeVar("Marked", bound=Sentences)


def sentences(rows: Sequence[Sentences], familiar: Collection[str] = ()) -> Iterator[Line]:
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


def decisions(rows: Sequence[Sentences]) -> Iterator[Line]:
    for name, group in _by_tier(_outcomes(rows)):
        yield {
            "Data set": name,
            "Right": Share.of(row.right for row in group),
            "No decision": sum(row.decided.answer is None for row in group),
        }


def verifiable(rows: Sequence[Sentences]) -> Iterator[Line]:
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


def steps(checked: Sequence[Checked]) -> Iterator[Line]:
    def verified(group: Iterable[Checked], damages: Collection[Damage | None]) -> Share:
        return Share.of(s.status is StepStatus.VERIFIED for s in group if s.damage in damages)

    controls = (s for s in checked if s.damage is None and s.status is StepStatus.VERIFIED)
    controlled = {(step.benchmark, step.row) for step in controls}
    groups = _grouped((step.benchmark, step) for step in checked)
    for name, group in [*groups, ("all", checked)] if checked else []:
        yield {
            "Data set": name,
            "Undamaged": verified(group, [None]),
            "Damaged": verified(group, list(Damage)),
            "Damaged, of a verified step": verified(
                (step for step in group if (step.benchmark, step.row) in controlled), list(Damage)
            ),
            **{damage.capitalize(): verified(group, [damage]) for damage in Damage},
        }


def _wrong(stated: Iterable[Translated], reader: ReadBy) -> Share:
    """Beyond the naming of symbols."""
    matches = (each.match for each in stated if each.match and each.read_by is reader)
    return Share.of(match not in (Match.EQUIVALENT, Match.RENAMED) for match in matches)


def _stated(rows: Iterable[Sentences]) -> list[Translated]:
    return [sentence for row in rows for sentence in row.sentences]


def _outcomes(rows: Iterable[Sentences]) -> list[Outcome]:
    return [row for row in rows if isinstance(row, Outcome)]


def _by_tier(rows: Sequence[Marked]) -> Iterator[tuple[str, list[Marked]]]:
    for name, group in _grouped((row.benchmark, row) for row in rows):
        yield name, group
        yield from sorted(_grouped((f"{name}: {row.tier}", row) for row in group if row.tier))


def _grouped(pairs: Iterable[tuple[str, Item]]) -> list[tuple[str, list[Item]]]:
    groups: defaultdict[str, list[Item]] = defaultdict(list)
    for name, item in pairs:
        groups[name].append(item)
    return list(groups.items())
