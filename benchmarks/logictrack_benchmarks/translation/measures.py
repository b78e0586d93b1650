"""The lines of each table. docs/evaluation.md defines the measures."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from logictrack_benchmarks.translation.damage import Damage
from logictrack_benchmarks.translation.equivalence import Match
from logictrack_benchmarks.translation.records import (
    Checked,
    Mutant,
    Outcome,
    Sentences,
    Translated,
)
from logictrack_benchmarks.translation.report import Line, Share
from logictrack_vllm.audit.trace import StepStatus

Item = TypeVar("Item")
Marked = TypeVar("Marked", bound=Sentences)


def sentences(rows: Sequence[Sentences], familiar: Collection[str] = ()) -> Iterator[Line]:
    for name, group in _by_tier(rows):
        stated = _stated(group)
        accepted = [each.match for each in stated if each.match]
        new = {each.text: each.match for each in stated if each.gold and each.text not in familiar}
        yield {
            "Data set": name,
            "Distinct": len({each.text for each in stated}),
            "Translated": Share.of(each.formula is not None for each in stated),
            "Equivalent to gold": Share.of(e.match is Match.EQUIVALENT for e in stated if e.gold),
            "Equivalent, of new": Share.of(match is Match.EQUIVALENT for match in new.values()),
            "Wrong, of accepted": Share.of(match is not Match.EQUIVALENT for match in accepted),
            "Wrong beyond naming, of accepted": Share.of(
                match not in (Match.EQUIVALENT, Match.RENAMED) for match in accepted
            ),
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
            **_coverage_and_precision(group),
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


def guard(runs: Mapping[str, Sequence[Sentences]]) -> Iterator[Line]:
    """`runs` has the same rows with the guard on, and off."""
    for name in dict.fromkeys(row.benchmark for rows in runs.values() for row in rows):
        for state, rows in runs.items():
            group = [row for row in rows if row.benchmark == name]
            stated = _stated(group)
            accepted = [each.match for each in stated if each.match]
            yield {
                "Data set": name,
                "Guard": state,
                "Sentences accepted": Share.of(each.formula is not None for each in stated),
                "Wrong, of accepted": Share.of(m is not Match.EQUIVALENT for m in accepted),
                **_coverage_and_precision(_outcomes(group)),
            }


def mutations(mutants: Sequence[Mutant]) -> Iterator[Line]:
    groups = sorted(_grouped((each.mutation, each) for each in mutants))
    for name, group in [*groups, ("all", mutants)] if mutants else []:
        yield {
            "Mutation": name,
            "Refused": Share.of(each.guarded == "refused" for each in group),
            "Repaired": Share.of(each.guarded == "repaired" for each in group),
            "Pass": Share.of(each.guarded == "passed" for each in group),
            "Pass with the guard off": Share.of(each.unguarded == "passed" for each in group),
        }


def _coverage_and_precision(rows: Sequence[Outcome]) -> Line:
    return {
        "Coverage": Share.of(row.decided.is_verifiable for row in rows),
        "Precision": Share.of(row.agrees for row in rows if row.decided.is_verifiable),
    }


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
