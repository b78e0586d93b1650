"""Problems of a trace log that are kept out of training, to judge adapters by with no labels."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from logictrack_benchmarks.data import Row, sentences, stories
from logictrack_training.reasoner.harvest import reading_of
from logictrack_training.reasoner.sources import Attempt, attempts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Record, Trace
from logictrack_vllm.english.tokens import stems
from logictrack_vllm.reading.problem import RuleSetId

ONE_IN = 5
"""At most this share of a log's problems is held out."""
_SHARED_BY = 10
"""A premise of this many problems, and of one problem in this many, is the deployment's."""
_SHARED_STEMS = 0.8
_CHOICES = 20
"""Problems to look at for each that is wanted, since some are near one another."""


class Case(Record):
    """The `trace` has the problem as it was read, and none of the reasoner's lines."""

    trace: Trace
    system: str = ""


class HeldOut(Record):
    """`shared` are premises that tell no problem from another, such as a system prompt's."""

    version: Literal[1] = 1
    shared: frozenset[str] = frozenset()
    cases: tuple[Case, ...] = ()

    @classmethod
    def chosen(
        cls, logs: Sequence[Path], most: int, rules: Collection[RuleSetId], *, salted: bool
    ) -> Self:
        """By their hashes, and not by how the reasoner did, which would favour what is served.

        A question to a rule set counts only if that is among the server's `rules`.
        """
        readings, disputed, premises = set[str](), set[str](), Counter[str]()
        for reading, attempt in _attempts(logs, salted):
            if attempt.is_disputed:
                disputed.add(reading)
            elif _can_judge(attempt, rules) and reading not in readings:
                readings.add(reading)
                premises.update({each.text for each in attempt.trace.premises if not each.reviewed})
        readings -= disputed
        often = max(_SHARED_BY, len(readings) / _SHARED_BY)
        shared = frozenset(text for text, count in premises.items() if count >= often)
        wanted = min(most, len(readings) // ONE_IN)
        first = set(sorted(readings)[: _CHOICES * wanted])
        found = {r: a for r, a in _attempts(logs, salted) if r in first and _can_judge(a, rules)}
        cases: dict[_Likeness, Case] = {}
        for _, attempt in sorted(found.items()):
            likeness = _Likeness.of(attempt.trace, shared)
            if len(cases) < wanted and not any(map(likeness.is_near, cases)):
                bare = attempt.trace.model_copy(update={"steps": (), "rejected": ()})
                cases[likeness] = Case(trace=bare, system=attempt.system)
        return cls(shared=shared, cases=tuple(cases.values()))

    def guard(self, rows: Sequence[Row]) -> Callable[[Trace], bool]:
        """A test of whether a trace is too near one of the cases, or of these rows, to train on."""
        held = [_Likeness.of(each.trace, self.shared) for each in self.cases]
        is_near_a_row = stories.near_to(rows, reworded=False)

        def is_held_out(trace: Trace) -> bool:
            typed = sentences(each.source or "" for each in trace.premises)
            return is_near_a_row(typed) or any(map(_Likeness.of(trace, self.shared).is_near, held))

        return is_held_out


@dataclass(frozen=True)
class _Likeness:
    """What is a problem's own. Under a rule set, one fact recurs in any number of cases.

    So there only its `wordings` count: the stems of its facts and question, as read and as typed.
    """

    premises: frozenset[str]
    wordings: tuple[frozenset[str], ...]

    @classmethod
    def of(cls, trace: Trace, shared: frozenset[str]) -> Self:
        def is_own(line: Given) -> bool:
            return not line.reviewed and (bool(trace.rules) or line.text not in shared)

        lines = list(filter(is_own, Ledger.of(trace).statements))
        read = " ".join(each.text for each in lines)
        typed = " ".join(each.source or "" for each in lines)
        premises = () if trace.rules else (each.text for each in trace.premises if is_own(each))
        return cls(frozenset(premises), (frozenset(stems(read)), frozenset(stems(typed))))

    def is_near(self, other: Self) -> bool:
        pairs = zip(self.wordings, other.wordings, strict=True)
        is_reworded = any(len(a & b) >= _SHARED_STEMS * len(a | b) for a, b in pairs)
        return is_reworded or stories.overlap(self.premises, other.premises)


def _attempts(logs: Sequence[Path], salted: bool) -> Iterator[tuple[str, Attempt]]:
    found = (each for log in logs for each in attempts(log, salted=salted))
    return ((reading_of(each.trace), each) for each in found if isinstance(each, Attempt))


def _can_judge(attempt: Attempt, rules: Collection[RuleSetId]) -> bool:
    return not attempt.bar and attempt.is_settled and attempt.trace.rules in (None, *rules)
