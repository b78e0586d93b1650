"""The arms of a load run: those of `eval`, and the ones that only a load run has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.load.answering import Answering, by_method, plainly
from logictrack_benchmarks.load.self_consistency import SelfConsistency
from logictrack_benchmarks.load.translate_then_solve import TranslateThenSolve

_METHODS = ("none", "ledger", "paper")
_OTHERS: dict[str, Callable[[], Answering]] = {
    "plain": lambda: plainly,
    "self-consistency": SelfConsistency,
    "translate-then-solve": TranslateThenSolve,
}


@dataclass(frozen=True)
class Contender:
    """If `cached`, the problems of its block are read before the clock starts."""

    answer: Answering
    cached: bool = False


def contenders(names: Iterable[str]) -> dict[str, Contender]:
    """By their usual spelling. Raises `ValueError` for an unknown name or a missing package."""
    return dict(map(_named, names))


def _named(name: str) -> tuple[str, Contender]:
    if name in _OTHERS:
        return name, Contender(_OTHERS[name]())
    method, *switches = name.split("+")
    if method not in _METHODS:
        raise ValueError(f"arm {name}: expected one of {', '.join([*_METHODS, *_OTHERS])}")
    cached = "cached" in switches
    if cached and method != "ledger":
        raise ValueError(f"arm {name}: only ledger keeps its readings")
    arm = Arm.named("+".join([method, *(each for each in switches if each != "cached")]))
    return arm.name + "+cached" * cached, Contender(partial(by_method, arm), cached)
