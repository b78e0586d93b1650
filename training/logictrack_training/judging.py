"""How the loop judges an adapter: on problems kept out of training, against what is served."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal, Self

from logictrack_benchmarks.data import Row, near_to, overlap, sentences
from logictrack_benchmarks.harness import Flips
from logictrack_training.data import reading_of
from logictrack_training.sources import Traced, attempts
from logictrack_vllm.adapters.rehearsal import Grade
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Frozen, Given, Trace
from logictrack_vllm.english.tokens import stems
from logictrack_vllm.files import read_record
from logictrack_vllm.reading.problem import RuleSetId

SIGNIFICANCE = 0.05
FEWEST_PROBLEMS = next(n for n in count(1) if Flips(lost=0, won=n).p_value < SIGNIFICANCE)
"""On fewer, not even a candidate that is better on all of them could pass the test."""
ONE_IN = 5
"""At most this share of a log's problems is held out."""
_SHARED_BY = 10
"""A premise of this many problems, and of one problem in this many, is the deployment's."""
_SHARED_STEMS = 0.8
_CHOICES = 20
"""Problems to look at for each that is wanted, since some are near one another."""


class HeldCase(Frozen):
    """The `trace` has the problem as it was read, and none of the reasoner's lines."""

    trace: Trace
    system: str = ""


class HeldOut(Frozen):
    """`shared` are premises that tell no problem from another, such as a system prompt's."""

    version: Literal[1] = 1
    shared: frozenset[str] = frozenset()
    cases: tuple[HeldCase, ...] = ()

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
        cases: dict[_Likeness, HeldCase] = {}
        for _, attempt in sorted(found.items()):
            likeness = _Likeness.of(attempt.trace, shared)
            if len(cases) < wanted and not any(map(likeness.is_near, cases)):
                bare = attempt.trace.model_copy(update={"steps": (), "rejected": ()})
                cases[likeness] = HeldCase(trace=bare, system=attempt.system)
        return cls(shared=shared, cases=tuple(cases.values()))

    def guard(self, rows: Sequence[Row]) -> Callable[[Trace], bool]:
        """A test of whether a trace is too near one of the cases, or of these rows, to train on."""
        held = [_Likeness.of(each.trace, self.shared) for each in self.cases]
        is_near_a_row = near_to(rows, reworded=False)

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
        return is_reworded or overlap(self.premises, other.premises)


def _attempts(logs: Sequence[Path], salted: bool) -> Iterator[tuple[str, Traced]]:
    found = (each for log in logs for each in attempts(log, salted=salted))
    return ((reading_of(each.trace), each) for each in found if isinstance(each, Traced))


def _can_judge(attempt: Traced, rules: Collection[RuleSetId]) -> bool:
    return not attempt.bar and attempt.is_settled and attempt.trace.rules in (None, *rules)


@dataclass(frozen=True)
class Grades:
    """A model's, for each problem that it was judged on."""

    model: str
    by_problem: Mapping[object, Grade]


class Standing(Frozen):
    """Of its `rows`, how many got at least each grade. Version 1 did not count `unaided`."""

    model: str
    rows: int
    right: int
    proved: int
    unaided: int | None = None

    @classmethod
    def of(cls, grades: Grades) -> Self:
        counts = Counter(grades.by_problem.values())
        return cls(
            model=grades.model,
            rows=counts.total(),
            right=counts.total() - counts[Grade.WRONG],
            proved=counts[Grade.PROVED] + counts[Grade.UNAIDED],
            unaided=counts[Grade.UNAIDED],
        )

    def __str__(self) -> str:
        unaided = "" if self.unaided is None else f" ({self.unaided} with no rewind)"
        return f"{self.right} right and {self.proved} proved{unaided} of {self.rows}"


class Contest(Frozen):
    """How a round ended. The candidate wins by an exact sign test, and only if it loses no answers.

    Version 2 adds `flips`: the problems on which the candidate's grade is lower, and higher.
    """

    version: Literal[1, 2] = 2
    incumbent: Standing
    candidate: Standing
    flips: Flips | None = None

    @classmethod
    def between(cls, incumbent: Grades, candidate: Grades) -> Self:
        old, new = incumbent.by_problem, candidate.by_problem
        gains = [new[problem].rank - old[problem].rank for problem in old]
        flips = Flips(lost=sum(each < 0 for each in gains), won=sum(each > 0 for each in gains))
        return cls(incumbent=Standing.of(incumbent), candidate=Standing.of(candidate), flips=flips)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        return read_record(cls, path) if path.exists() else None

    @property
    def swapped(self) -> bool:
        return self._objection is None

    @property
    def _objection(self) -> str | None:
        old, new, flips = self.incumbent, self.candidate, self.flips
        if new.right < old.right or new.proved < old.proved:
            return f"it has fewer {'right' if new.right < old.right else 'proved'} answers"
        if self.version == 1:  # It swapped on any gain, and later rounds went on from there.
            return None if new.right + new.proved > old.right + old.proved else "it is no better"
        if not flips or flips.won <= flips.lost:
            return "it is no better"
        return None if flips.p_value < SIGNIFICANCE else "its gain may be luck"

    def __str__(self) -> str:
        text = f"{self.candidate}, against {self.incumbent} for {self.incumbent.model}. "
        if flips := self.flips:
            text += f"Better on {flips.won} and worse on {flips.lost} (p = {flips.p_value:.2g}). "
        return text + ("Swapped in" if self.swapped else f"Not swapped in: {self._objection}")
