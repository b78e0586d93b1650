"""Checking a chain's claims in order, on the ledger."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from logictrack_vllm.audit.counterexamples import explain
from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.proposals import Proposal, Proposer
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.audit.trust import MAY_ONLY_LOOK_OPEN
from logictrack_vllm.audit.verdicts import MAX_CITED, Verdict, is_rule
from logictrack_vllm.chains.arithmetic import sums
from logictrack_vllm.chains.claims import Argument, Claim, Kind
from logictrack_vllm.chains.report import BAD, Finding
from logictrack_vllm.logic.formula import (
    Comparison,
    Connective,
    Formula,
    Function,
    Not,
    Relation,
    predicates,
)
from logictrack_vllm.logic.pool import SolverError, SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.logic.shape import members, opposite, subject_of, symbols
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.translator import OUTAGE, Translation

_GOAL = "goal"


async def check(pool: SolverPool, ledger: Ledger, kind: Kind, formula: Formula) -> Verdict:
    """A remark on what the premises lack. It is wrong if the solver finds that in them."""
    given = ledger.given
    if kind is Kind.UNSTATED:
        found = await stated_in(pool, given, formula)
    elif kind is Kind.ONLY:
        if await proof(pool, given, formula) is None:
            return Verdict(StepStatus.UNSUPPORTED, "the premises do not give it")
        found = await _other_fact(pool, given, formula)
    else:
        found = await proof(pool, given, opposite(formula) if kind is Kind.POSSIBLE else formula)
    if found is not None:
        return Verdict(StepStatus.CONTRADICTED, f"see {', '.join(found) or 'logic alone'}", found)
    if ledger.gap:
        return Verdict(StepStatus.UNDECIDED, ledger.gap)
    if ledger.is_exact:
        return Verdict(StepStatus.VERIFIED)
    return Verdict(StepStatus.CONDITIONAL, MAY_ONLY_LOOK_OPEN)


async def _other_fact(pool: SolverPool, given: Lines, formula: Formula) -> tuple[str] | None:
    subjects = {subject_of(each) for each in members(formula, Connective.AND)}
    for name, line in given.items():
        is_about_it = not is_rule(line) and subject_of(line) in subjects - {None}
        if is_about_it and await proof(pool, {"said": formula}, line) is None:
            return (name,)
    return None


async def unsaid_order(
    pool: SolverPool, ledger: Ledger, recited: Collection[str], formula: Formula
) -> str | None:
    """A premise that orders two things, which the formula needs and the chain has not recited.

    A reader supplies the rule or the fact that "all pilots work, so Mara does" leaves out. Nobody
    can supply that Bo is taller than Cy in "Al is taller than Bo, so Al is taller than Cy".
    """
    unsaid = {name for name, line in ledger.given.items() if _orders(line)} - set(recited)
    lines = ledger.trusted | ledger.conditional
    said = {name: line for name, line in lines.items() if name not in unsaid}
    if not unsaid or await proof(pool, said, formula) is not None:
        return None
    return min(unsaid.intersection(await proof(pool, lines, formula) or ()), default=None)


def _orders(line: Formula) -> bool:
    match line:
        case Comparison(relation, Function(one, (_, *_)), Function(other, (_, *_))):
            return one == other and relation not in (Relation.EQUAL, Relation.UNEQUAL)
    return False


async def stated_in(pool: SolverPool, premises: Lines, formula: Formula) -> tuple[str, ...] | None:
    """The premise that gives the formula with no other's help, or the facts that it lists."""
    if same := [name for name, line in premises.items() if line == formula]:
        return (same[0],)
    symbols = predicates(formula)
    near = {name: line for name, line in premises.items() if predicates(line) & symbols}
    facts = {name: line for name, line in near.items() if not is_rule(line)}
    for lines in (facts, *({name: near[name]} for name in near if name not in facts)):
        if (core := await proof(pool, lines, formula)) is not None:
            return core
    return None


async def bears_on(
    pool: SolverPool, lines: Lines, reasons: Sequence[Formula], conclusion: Formula
) -> bool:
    """Whether some proof of the conclusion needs one of the reasons.

    Each proof that does without them loses a line that can be spared, until none can.
    """
    if conclusion in reasons:
        return True
    given = {f"reason {number}": reason for number, reason in enumerate(reasons)}
    lines = {name: line for name, line in lines.items() if line not in (*reasons, conclusion)}
    if await proof(pool, lines | given, conclusion) is None:
        return False
    while (core := await proof(pool, lines, conclusion)) is not None:
        for name in core:
            fewer = {other: line for other, line in lines.items() if other != name}
            if await proof(pool, fewer | given, conclusion) is not None:
                lines = fewer
                break
        else:
            return False
    return True


async def proof(pool: SolverPool, lines: Lines, goal: Formula) -> tuple[str, ...] | None:
    """Raises `SolverError` at the solver's limit, since None means that there is no proof."""
    match await pool.check(lines | {_GOAL: Not(goal)}, scenario=False):
        case Unsatisfiable(core=core):
            return tuple(name for name in core if name != _GOAL)
        case Undecided(reason=reason):
            raise SolverError(reason)
    return None


_HOLDING = (StepStatus.VERIFIED, StepStatus.CONDITIONAL, StepStatus.REDUNDANT)
_COMMON_KNOWLEDGE = Verdict(
    StepStatus.CONDITIONAL, "no premise gives it, but it is common knowledge"
)
_KNOWN = Verdict(StepStatus.REDUNDANT, "it is already known")


class ChainChecker:
    """Its `ledger`, `findings` and `proposals` are whole after each claim, should time run out."""

    def __init__(
        self, auditor: LedgerAuditor, ledger: Ledger, problem: Problem, argument: Argument
    ) -> None:
        self.ledger = ledger
        self.argument = argument
        self.proposals: list[Proposal] = []
        self._auditor = auditor
        self._pool = auditor.tools.pool
        self._proposer = Proposer(auditor.tools, auditor, problem)
        self._rules: list[str] = []
        self._recited: set[str] = set()
        self.findings = [_weighed(_finding(c, self._unsolved(c))) for c in argument.claims]

    @property
    def answer(self) -> Answer | None:
        """A chain that gives none answers with a step that settles the question."""
        settled = (Answer(each.settles, each.settles) for each in self.ledger.steps if each.settles)
        return self.argument.answer or next(settled, None)

    async def run(self) -> None:
        """A leap gets a second look at the end, since it may only announce what is then shown."""
        claims = [
            each for each in self.argument.claims if each.formula and not self.ledger.obstacle
        ]
        for claim in claims:
            await self._record(claim, may_wait=claim.kind is not Kind.INFERRED)
        for claim in claims:
            finding = self.findings[claim.number - 1]
            if finding.status is StepStatus.LEAP and claim.kind is not Kind.INFERRED:
                await self._record(claim, may_wait=False)

    def _unsolved(self, claim: Claim) -> Verdict:
        """The verdict on a claim that the solver has not seen. Only a formula needs it."""
        if claim.formula:
            return Verdict(StepStatus.UNDECIDED, self.ledger.obstacle or "time ran out")
        match claim.kind:
            case Kind.SUM:
                fault = next(sums(claim.text)).fault
                return Verdict(StepStatus.CONTRADICTED if fault else StepStatus.VERIFIED, fault)
            case Kind.ANSWER if self.argument.answer and claim.text != self.argument.answer.text:
                return Verdict(StepStatus.CONTRADICTED, "the chain ends on another answer")
            case Kind.ANSWER:
                return Verdict(StepStatus.NOT_AUDITED, "answer_status has the verdict on it")
            case Kind.QUOTED:
                return _KNOWN
        is_outage = str(claim.doubt).startswith(OUTAGE)
        return Verdict(StepStatus.ERROR if is_outage else StepStatus.UNTRANSLATABLE, claim.doubt)

    async def _record(self, claim: Claim, *, may_wait: bool) -> None:
        assert claim.formula
        try:
            if claim.kind.asserts or claim.kind is Kind.OPEN:
                finding = await self._as_step(claim, claim.formula, may_wait)
            else:
                verdict = await check(self._pool, self.ledger, claim.kind, claim.formula)
                finding = _finding(claim, verdict)
        except SolverError as error:
            finding = _finding(claim, Verdict(StepStatus.UNDECIDED, f"the solver gave up: {error}"))
        self.findings[claim.number - 1] = _weighed(finding)

    async def _as_step(self, claim: Claim, formula: Formula, may_wait: bool) -> Finding:
        formula = opposite(formula) if claim.kind is Kind.DENIED else formula
        step = await self._step(claim, formula)
        if self._may_propose(claim):
            if granted := await self._proposer.granted(step):
                self.proposals.append(granted.model_copy(update={"step": f"claim {claim.number}"}))
                return _finding(claim, _COMMON_KNOWLEDGE)
            step = await self._supported(step, claim.assuming)
        self._note_citations(claim, step, formula)
        finding = self._reported(claim, step)
        if finding.status in _HOLDING and claim.kind.asserts:
            objection = await self._objection(finding, formula)
            if objection and self.ledger.gap:
                objection = Verdict(StepStatus.UNDECIDED, self.ledger.gap)
            finding = finding.ruled(objection) if objection else finding
        waits = step.status is StepStatus.LEAP and may_wait
        is_excused = step.status in BAD and (claim.excuse or claim.doubt)
        if step.status is StepStatus.REDUNDANT or waits or is_excused:
            return finding
        self.ledger = self.ledger.add(step)
        return finding.model_copy(update={"step": step.id})

    async def _step(self, claim: Claim, formula: Formula) -> Step:
        """The rules that the chain has just recited count as this step's citations."""
        named = [name for name in claim.cited if name in self.ledger.given]
        cited = tuple(dict.fromkeys([*named, *reversed(self._rules)]))[:MAX_CITED]
        text = f"It is false that: {claim.text}" if claim.kind is Kind.DENIED else claim.text
        draft = Draft(self.ledger.next_id, text, cited, open=claim.kind is Kind.OPEN)
        return await self._auditor.step(self.ledger, draft, Translation(formula, claim.read_by))

    async def _supported(self, step: Step, supposed: Sequence[str]) -> Step:
        supported = await self._proposer.support(self.ledger, step, supposed)
        self.proposals += supported.proposals
        step, fault = supported.step, supported.fault
        return step.model_copy(update={"reason": f"{step.reason}, and {fault}"}) if fault else step

    def _note_citations(self, claim: Claim, step: Step, formula: Formula) -> None:
        lines = self.ledger.given
        named = [name for name in claim.cited if name in lines]
        if is_rule(formula):
            self._rules += [name for name in step.uses if step.status is StepStatus.REDUNDANT]
            self._rules += [str(step.id)] if step.status.proved and not step.open else []
        self._rules += [name for name in named if is_rule(lines[name]) and not is_rule(formula)]
        self._recited.update(named, step.uses if claim.kind is not Kind.INFERRED else ())

    def _may_propose(self, claim: Claim) -> bool:
        """A puzzle has no common sense, and what comes after a fault mostly rests on that."""
        is_puzzle = self.ledger.literal and self.ledger.is_exact
        is_faulted = any(each.is_bad for each in self.findings[: claim.number - 1])
        return not (is_puzzle or is_faulted or claim.kind is Kind.QUOTED or claim.doubt)

    def _reported(self, claim: Claim, step: Step) -> Finding:
        if step.status is StepStatus.REDUNDANT:
            # The auditor also calls a failed step redundant when it comes again.
            twins = (e for e in self.ledger.steps if (e.text, e.open) == (step.text, step.open))
            step = next((each for each in twins if not each.status.proved), step)
        example = explain(step, self.ledger.premises) if not step.status.proved else None
        reason = f"{step.reason}. {example}" if example else step.reason
        finding = _finding(claim, Verdict(step.status, reason, step.uses))
        return finding.model_copy(update={"formula": step.formula})

    async def _objection(self, finding: Finding, formula: Formula) -> Verdict | None:
        """A sentence that follows may still be misquoted, or have the wrong reason."""
        unsupported = Verdict(StepStatus.UNSUPPORTED)
        if finding.kind is Kind.QUOTED:
            stated = await stated_in(self._pool, self.ledger.given, formula)
            reason = "it follows, but no premise says it"
            return replace(unsupported, reason=reason) if stated is None else None
        if finding.kind is not Kind.INFERRED or finding.status is StepStatus.REDUNDANT:
            return None
        if early := await unsaid_order(self._pool, self.ledger, self._recited, formula):
            return Verdict(StepStatus.LEAP, f"it needs {early}, which the chain has not brought in")
        reasons = [self.findings[number - 1] for number in finding.because]
        if finding.status is StepStatus.CONDITIONAL or await self._explains(reasons, formula):
            return None
        return replace(unsupported, reason="it follows, but not for the reason given")

    async def _explains(self, reasons: Sequence[Finding], formula: Formula) -> bool:
        """A reason that failed is the fault, and not what it was to explain."""
        formulas = [each.formula for each in reasons if each.formula and each.kind.asserts]
        # No proof needs a sum, which is true anyway.
        if not all(map(symbols, formulas)):
            return True
        if not formulas or any(each.is_bad or each.is_unchecked for each in reasons):
            return True
        lines = self.ledger.trusted | self.ledger.conditional
        return await bears_on(self._pool, lines, formulas, formula)


def _finding(claim: Claim, verdict: Verdict) -> Finding:
    return Finding(**dict(claim), status=verdict.status, reason=verdict.reason, uses=verdict.uses)


def _weighed(finding: Finding) -> Finding:
    """What may have been misread neither holds nor is a fault."""
    if finding.is_bad and (cause := finding.doubt or finding.excuse):
        return finding.ruled(Verdict(StepStatus.UNDECIDED, cause))
    if finding.doubt and not finding.is_unchecked:
        return finding.ruled(Verdict(StepStatus.UNDECIDED, finding.doubt))
    return finding
