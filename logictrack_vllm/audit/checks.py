"""The checks on which a trace's verdicts rest, each of which any solver can repeat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Sentence, Status, Step, StepStatus, Trace
from logictrack_vllm.logic.check import Assertion, Check
from logictrack_vllm.logic.decision import Result, decide, only_value
from logictrack_vllm.logic.formula import Comparison, Compound, Connective, Not
from logictrack_vllm.logic.pool import SolverPool

_RULED = {Status.VERIFIED, Status.CONDITIONAL, Status.REFUTED}


@dataclass(frozen=True)
class _Question:
    """Whether the `goal`, which is called `name`, follows from the lines, called `grounds`."""

    name: str
    goal: Sentence
    grounds: str
    lines: tuple[Assertion, ...]

    def follows(self, does: bool = True) -> Check:
        assert self.goal.formula
        denial = Assertion(f"The opposite of {self.name}: {self.goal.text}", Not(self.goal.formula))
        shows = f"{self.name} {'follows' if does else 'does not follow'} from {self.grounds}"
        return Check(shows, (*self.lines, denial), satisfiable=not does)

    def clashes(self, does: bool = True) -> Check:
        shows = f"{self.name} {'contradicts' if does else 'does not contradict'} {self.grounds}"
        return Check(shows, (*self.lines, *_lines([self.goal], self.name)), satisfiable=not does)

    def decided(self, result: Result) -> list[Check]:
        return {
            Result.TRUE: [self.follows()],
            Result.FALSE: [self.clashes()],
            Result.UNKNOWN: [self.follows(False), self.clashes(False)],
        }.get(result, [])


async def checks_of(pool: SolverPool, trace: Trace) -> list[Check]:
    """For a trace that `replay` has passed. Z3 only says which way a decision goes."""
    if trace.method == "paper":
        return [check for step in trace.steps if step.status.proved for check in _quoting(step)]
    checks = list(_of_premises(trace))
    ledger = Ledger(trace.premises)
    for step in trace.steps:
        if step.formula:
            checks += await _of_step(pool, ledger, step)
            checks += _settling(step, trace.claim)
        ledger = ledger.add(step)
    if trace.answer_status in _RULED or trace.status in _RULED:
        checks += await _of_answer(pool, ledger, trace)
    return checks


def _of_premises(trace: Trace) -> Iterator[Check]:
    statuses = {trace.status, trace.answer_status}
    if trace.clash or Status.INCONSISTENT in statuses:
        clash = [each for each in trace.premises if each.id in trace.clash] or trace.premises
        yield Check("the premises contradict each other", _lines(clash), satisfiable=False)
    elif statuses & _RULED or any(step.status.proved for step in trace.steps):
        yield Check("the premises are consistent", _lines(trace.premises), satisfiable=True)


async def _of_step(pool: SolverPool, ledger: Ledger, step: Step) -> list[Check]:
    assert step.formula
    earlier = (*ledger.premises, *ledger.steps)
    trusted = _lines(each for each in earlier if each.id in ledger.trusted)
    question = _Question(str(step.id), step, "the premises and verified steps", trusted)
    if step.status.proved and not step.open:
        return list(_proving(ledger, step))
    if step.status.proved:
        return question.decided(Result.UNKNOWN)
    if step.status in (StepStatus.CONTRADICTED, StepStatus.UNSUPPORTED):
        decision = await decide(pool, ledger.trusted, step.formula, scenarios=False)
        return question.decided(decision.result)
    return []


def _proving(ledger: Ledger, step: Step) -> Iterator[Check]:
    earlier = (*ledger.premises, *ledger.steps)
    used = [*(each for each in earlier if each.id in step.uses), *step.assumptions]
    if step.status is StepStatus.VERIFIED:
        used = [each for each in used if each.id in ledger.trusted]
    grounds = ", ".join(str(each.id) for each in used) or "logic alone"
    yield _Question(str(step.id), step, grounds, _lines(used)).follows()
    if step.assumptions:
        before = (each for taken in ledger.steps for each in taken.assumptions)
        assumed = [*(each for each in before if each.id in ledger.assumed), *step.assumptions]
        shows = f"the assumptions up to {step.id} fit the premises"
        yield Check(shows, _lines([*ledger.premises, *assumed]), satisfiable=True)


def _settling(step: Step, claim: Sentence | None) -> Iterator[Check]:
    if step.settles in (Label.TRUE, Label.FALSE) and step.formula and claim and claim.formula:
        affirms = step.settles is Label.TRUE
        name = "the claim" if affirms else "the opposite of the claim"
        goal = claim.formula if affirms else Not(claim.formula)
        differ = Assertion(
            f"{step.id} differs from {name}", Compound(Connective.XOR, step.formula, goal)
        )
        yield Check(f"{step.id} amounts to {name}", (differ,), satisfiable=False)


async def _of_answer(pool: SolverPool, ledger: Ledger, trace: Trace) -> list[Check]:
    checks = []
    if trace.quantity and isinstance(asked := trace.quantity.formula, Comparison):
        _, value = await only_value(pool, ledger.given, asked.left)
        fits = trace.quantity.model_copy(update={"formula": value and replace(asked, right=value)})
        question = _Question("the answer", fits, "the premises", _lines(trace.premises))
        return [question.follows()] if value else []
    for goal in [trace.claim] if trace.claim else trace.options:
        if goal.formula:
            name = "the claim" if trace.claim else f"option {goal.id}"
            decision = await decide(pool, ledger.given, goal.formula, scenarios=False)
            question = _Question(name, goal, "the premises", _lines(trace.premises))
            checks += question.decided(decision.result)
    return checks


def _quoting(step: Step) -> Iterator[Check]:
    lines = _lines(step.quoted, "Quoted") + _lines(step.assumptions, "Explained")
    yield Check(f"what {step.id} rests on is consistent", lines, satisfiable=True)
    yield _Question(str(step.id), step, "what it rests on", lines).follows()


def _lines(sentences: Iterable[Sentence], name: str | None = None) -> tuple[Assertion, ...]:
    return tuple(
        Assertion(f"{name or each.id}: {each.text}", each.formula)
        for each in sentences
        if each.formula
    )
