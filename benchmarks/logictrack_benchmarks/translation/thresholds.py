"""Small seeded problems with a threshold, since the benchmarks with gold logic have no numbers."""

from random import Random

from logictrack_benchmarks.data import IS_IT_TRUE, GoldLogic, Row
from logictrack_benchmarks.translation.damage import Damage, Premise, Trial
from logictrack_vllm.logic.parser import parse

BENCHMARK = "thresholds"

_NAMES = ("Mara", "Tom", "Priya", "Diego", "Ingrid", "Kofi", "Lena", "Omar")
_RESULTS = ("eligible", "exempt", "insured", "approved", "flagged", "shortlisted")
_AMOUNTS = {
    "scores {} points": range(20, 90),
    "earns {} dollars": range(900, 9000, 50),
    "works {} hours a week": range(12, 60),
    "owns {} shares": range(20, 900, 5),
    "weighs {} kilograms": range(50, 110),
}
_BOUNDS = {
    "at least": (">=", 0, -1),
    "more than": (">", 1, 0),
    "at most": ("<=", 0, 1),
    "less than": ("<", -1, 0),
}
"""The relation, and how far from the limit the nearest amounts that meet and miss it lie."""


def threshold_trials(number: int, seed: int) -> list[Trial]:
    """A correct step, and the same with one number moved just too far, in it or in a premise."""
    random = Random(f"{seed} {BENCHMARK} {number}")
    name, result = random.choice(_NAMES), random.choice(_RESULTS)
    phrase, limits = random.choice(list(_AMOUNTS.items()))
    bound, (relation, meets, misses) = random.choice(list(_BOUNDS.items()))
    limit = random.choice(limits)
    amount = limit + meets + (meets - misses) * random.randrange(6)

    def fact(value: int) -> Premise:
        return f"{name} {phrase.format(value)}.", parse(f"amount(someone) = {value}")

    def within(value: int) -> Premise:
        text = f"{name} {phrase.format(f'{bound} {value}')}."
        return text, parse(f"amount(someone) {relation} {value}")

    rule = (
        f"Anyone who {phrase.format(f'{bound} {limit}')} is {result}.",
        parse(f"forall x. amount(x) {relation} {limit} -> result(x)"),
    )
    claim = f"{name} is {result}.", parse("result(someone)")
    row, stated = _row(number, (rule, fact(amount)), claim), fact(amount)[0]
    if number % 2:
        return [
            Trial(row, *within(limit), (stated,)),
            Trial(row, *within(amount - misses), (stated,), Damage.NUMBER),
        ]
    missed = fact(limit + misses)
    return [
        Trial(row, *claim, (rule[0], stated)),
        Trial(_row(number, (rule, missed), claim), *claim, (rule[0], missed[0]), Damage.NUMBER),
    ]


def _row(number: int, premises: tuple[Premise, ...], claim: Premise) -> Row:
    """It has no label, as only its steps are judged."""
    texts, logic = tuple(text for text, _ in premises), GoldLogic(premises, claim)
    return Row(BENCHMARK, str(number), IS_IT_TRUE, "", {}, texts, claim[0], logic=logic)
