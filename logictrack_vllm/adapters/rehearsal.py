"""A logged problem answered again as it was read, to see how well another reasoner does on it.

Only a grade comes out, so no text gets past a server that withholds, and no trace is made up.
"""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum

from pydantic import Field

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import StepStatus, Strict, Trace
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.messages import MAX_OPTIONS, MAX_PREMISES
from logictrack_vllm.reading.problem import Policy, ProblemError
from logictrack_vllm.search.events import Finished
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings


class Grade(StrEnum):
    """From worst to best. Each of the last three has all that the one before it has."""

    WRONG = "wrong"
    RIGHT = "right"
    PROVED = "proved"
    """Every step is verified."""
    UNAIDED = "unaided"
    """Nothing was rewound."""

    @classmethod
    def of(cls, trace: Trace, *, right: bool) -> "Grade":
        if not right:
            return cls.WRONG
        if {step.status for step in trace.steps} != {StepStatus.VERIFIED}:
            return cls.RIGHT
        return cls.PROVED if any(line.rewound for line in trace.rejected) else cls.UNAIDED

    @property
    def rank(self) -> int:
        return list(Grade).index(self)


class Rehearsal(Strict):
    """`system` is the system prompt that the trace's request had. Its steps are not looked at."""

    trace: Trace
    system: str = ""
    model: str | None = None
    seed: int | None = None
    cache_salt: str | None = Field(None, min_length=1)

    def job(self, server: Settings, policies: Mapping[str, Policy]) -> Job:
        """Raises a `ValueError` if this server could not have been given the problem."""
        trace, stored = self.trace, Ledger.of(self.trace)
        if len(trace.premises) > MAX_PREMISES or len(trace.options) > MAX_OPTIONS:
            raise ProblemError("the trace has more premises or options than a problem may have")
        policy = next((each for each in policies.values() if each.rules == trace.rules), None)
        if trace.rules and not policy:
            raise ProblemError(f"the server has no rule set {trace.rules.name} with that hash")
        infer_sorts(each.formula for each in stored.statements if each.formula)
        problem = trace.as_problem(policy)
        ledger = replace(
            Ledger.read(problem),
            literal=stored.literal,
            second_opinion=trace.second_opinion,
            calibration=trace.calibration,
        )
        reading = "literal" if ledger.literal else "auto"
        settings = server.model_copy(update={"method": "ledger", "reading": reading})
        return Job(
            problem, settings, self.system, seed=self.seed, cache_salt=self.cache_salt, read=ledger
        )


async def rehearse(service: Service, job: Job, roles: Roles) -> Grade:
    """Raises `ModelError` if the reasoner fails."""
    run = await service.prepare(job, roles)
    async with run.events() as events:
        (trace,) = [event.trace async for _, event in events if isinstance(event, Finished)]
    return Grade.of(trace, right=trace.answer is not None and trace.answer == trace.solver_answer)
