"""Names for a problem and for each position on its path, which all traces of it share."""

import hashlib
from collections.abc import Iterable
from itertools import accumulate, takewhile

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger_format import task
from logictrack_vllm.audit.trace import Step, StepStatus, Trace
from logictrack_vllm.reading.problem import Problem

Place = str


def problem_of(trace: Trace) -> Problem:
    """As the reasoner was shown it."""
    return Ledger.of(trace).as_problem(trace.question)


def places(problem: Problem, steps: Iterable[Step]) -> list[Place]:
    """The start, which stands for the problem, and then the place after each step.

    They end at the first step that is not verified. The ledger does not trust that one, so the
    verdicts after it would not be those on a verified path, even one with the same words.
    """
    trusted = takewhile(lambda step: step.status is StepStatus.VERIFIED, steps)
    return list(accumulate(trusted, _after, initial=_digest(task(problem))))


def _after(place: Place, step: Step) -> Place:
    return _digest(f"{place} {step.open} {step.text}")


def _digest(text: str) -> Place:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
