"""Checking a chain's claims in order, on the ledger."""

from collections.abc import Sequence

from logictrack_vllm.audit.citations import MAX_CITED, is_rule
from logictrack_vllm.audit.counterexamples import explain
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger.auditor import LedgerAuditor
from logictrack_vllm.audit.proposals import Proposal, Proposer
from logictrack_vllm.audit.prose.claims import Claim, Kind, Prose
from logictrack_vllm.audit.prose.remarks import bears_on, contradicted_by, stated_in
from logictrack_vllm.audit.prose.report import BAD, Finding
from logictrack_vllm.audit.prose.topics import Topics
from logictrack_vllm.audit.steps import Answer, Draft, as_asked
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.logic.decision import Result
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.logic.shape import opposite
from logictrack_vllm.reading.problem import ReadBy
from logictrack_vllm.reading.translator import Translation

_HOLDING = (StepStatus.VERIFIED, StepStatus.CONDITIONAL, StepStatus.REDUNDANT)
_UNCONDITIONAL = (StepStatus.VERIFIED, StepStatus.REDUNDANT, StepStatus.NOT_AUDITED)
_ENOUGH = {Kind.UNPROVABLE: Result.FALSE, Kind.POSSIBLE: Result.TRUE}
"""Such a claim holds if its sentence is open, and also if it is decided this way."""


class Checker:
    """Its `ledger`, `findings` and `proposals` are whole after each claim, should time run out."""

    def __init__(self, auditor: LedgerAuditor, ledger: Ledger, prose: Prose) -> None:
        self.ledger = ledger
        self.proposals: list[Proposal] = []
        self.findings = [
            _finding(claim, StepStatus.UNDECIDED, "time ran out") for claim in prose.claims
        ]
        self._auditor = auditor
        self._pool = auditor.tools.pool
        self._proposer = Proposer(auditor.tools, auditor, prose.problem)
        self._prose = prose
        self._topics = Topics(self._pool, ledger)
        self._rules: list[str] = []

    @property
    def answer(self) -> Answer | None:
        """A chain that gives none answers with a step that settles the question."""
        settled = (Answer(each.settles, each.settles) for each in self.ledger.steps if each.settles)
        written = self._prose.answer
        return as_asked(written, self.ledger) if written else next(settled, None)

    async def run(self) -> None:
        """A leap gets a second look at the end, since it may only announce what is then shown."""
        for claim in self._prose.claims:
            await self._record(claim, is_final=False)
        self._rules.clear()
        for claim, finding in zip(self._prose.claims, list(self.findings), strict=True):
            if finding.status is StepStatus.LEAP:
                await self._record(claim, is_final=True)

    async def _record(self, claim: Claim, *, is_final: bool) -> None:
        try:
            finding = await self._check(claim, is_final)
        except SolverError as error:
            finding = _finding(claim, StepStatus.UNDECIDED, f"the solver gave up: {error}")
        if excuse := self._excuse(claim, finding.status, is_final):
            finding = _ruled(finding, StepStatus.UNDECIDED, excuse)
        if claim.doubt and finding.status in _HOLDING:
            finding = _ruled(finding, StepStatus.UNDECIDED, claim.doubt)
        if claim.assuming and finding.status in _UNCONDITIONAL:
            finding = _ruled(finding, StepStatus.UNDECIDED, "what it assumes was not checked")
        self.findings[claim.number - 1] = finding

    def _excuse(self, claim: Claim, status: StepStatus, is_final: bool) -> str | None:
        """Why a claim that failed is not called a fault."""
        if status is StepStatus.LEAP:
            is_excused = is_final and self._prose.supposes
            return "the steps that it skips may stand under a supposition" if is_excused else None
        return claim.excuse or claim.doubt if status in BAD else None

    async def _check(self, claim: Claim, is_final: bool) -> Finding:
        if claim.kind is Kind.ANSWER:
            if self._prose.answer and claim.text != self._prose.answer.text:
                return _finding(claim, StepStatus.CONTRADICTED, "the chain ends on another answer")
            return _finding(claim, StepStatus.NOT_AUDITED, "answer_status has the verdict on it")
        if claim.kind is Kind.UNREAD:
            reason = "it is no plain statement about the problem"
            return _finding(claim, StepStatus.UNTRANSLATABLE, reason)
        if self.ledger.obstacle:
            return _finding(claim, StepStatus.UNDECIDED, self.ledger.obstacle)
        if claim.kind.names_topic:
            return await self._remark(claim)
        translation = await self._auditor.translation(claim.text)
        if (formula := translation.formula) is None:
            status = StepStatus.ERROR if translation.fault else StepStatus.UNTRANSLATABLE
            return self._repeated(claim) or _finding(claim, status, translation.reason)
        finding = await self._check_formula(claim, formula, translation.read_by, is_final)
        return finding.model_copy(update={"read_by": translation.read_by})

    async def _check_formula(
        self, claim: Claim, formula: Formula, read_by: ReadBy | None, is_final: bool
    ) -> Finding:
        if claim.kind is Kind.ONLY:
            return await self._remark(claim, formula)
        if claim.kind in (Kind.UNSTATED, Kind.UNMENTIONED):
            return await self._unstated(claim, formula)
        if claim.kind in _ENOUGH and (settled := await self._enough(claim, formula)):
            return settled
        formula = opposite(formula) if claim.kind is Kind.DENIED else formula
        step = await self._step(claim, formula, read_by)
        finding = await self._as_argued(self._reported(claim, step))
        if step.status is StepStatus.REDUNDANT or (step.status is StepStatus.LEAP and not is_final):
            return finding
        if self._excuse(claim, step.status, is_final):
            return finding
        self.ledger = self.ledger.add(step)
        return finding.model_copy(update={"step": step.id})

    async def _step(self, claim: Claim, formula: Formula, read_by: ReadBy | None) -> Step:
        """The rules that the chain has just recited count as this step's citations."""
        lines = self.ledger.trusted | self.ledger.conditional
        named = [name for name in claim.cited if name in lines]
        cited = tuple(dict.fromkeys([*reversed(self._rules), *named]))[:MAX_CITED]
        text = f"It is false that: {claim.text}" if claim.kind is Kind.DENIED else claim.text
        draft = Draft(self.ledger.next_id, text, cited, open=not claim.kind.asserts)
        step = await self._auditor.step(self.ledger, draft, Translation(formula, read_by))
        if claim.kind is not Kind.QUOTED and (claim.assuming or not claim.excuse):
            supported = await self._proposer.support(self.ledger, step, claim.assuming)
            step = supported.step
            self.proposals += supported.proposals
            if supported.fault:
                step = step.model_copy(update={"reason": f"{step.reason}, and {supported.fault}"})
        if is_rule(formula):
            self._rules += [name for name in step.uses if step.status is StepStatus.REDUNDANT]
            self._rules += [str(step.id)] if step.status.proved and not step.open else []
        self._rules += [name for name in named if is_rule(lines[name]) and not is_rule(formula)]
        return step

    def _reported(self, claim: Claim, step: Step) -> Finding:
        if step.status is StepStatus.REDUNDANT:
            # The auditor also calls a failed step redundant when it comes again.
            twins = (e for e in self.ledger.steps if (e.text, e.open) == (step.text, step.open))
            step = next((each for each in twins if not each.status.proved), step)
        example = explain(step, self.ledger.premises) if not step.status.proved else None
        reason = f"{step.reason}. {example}" if example else step.reason
        return _finding(claim, step.status, reason, formula=step.formula, uses=step.uses)

    async def _as_argued(self, finding: Finding) -> Finding:
        """A sentence that follows may still be misquoted, or have the wrong reason."""
        formula = finding.formula
        if formula is None or finding.status not in _HOLDING or not finding.kind.asserts:
            return finding
        if finding.kind is Kind.QUOTED:
            if await stated_in(self._pool, self.ledger.given, formula) is None:
                return self._failed(finding, "it follows, but no premise says it")
            return finding
        reasons = [self.findings[number - 1] for number in finding.because]
        if any(_is_circular(finding, each) for each in reasons):
            return self._failed(finding, "it is its own reason")
        if not reasons or finding.status is StepStatus.CONDITIONAL:
            return finding
        if await self._is_recited(finding, reasons, formula) or await self._explains(
            reasons, formula
        ):
            return finding
        return self._failed(finding, "it follows, but not for the reason given")

    async def _is_recited(
        self, finding: Finding, reasons: Sequence[Finding], formula: Formula
    ) -> bool:
        """In "since A, rule R, so C" and "by rule R, A, so C" the first reason is for C."""
        if not any(finding.number in each.because for each in self.findings):
            return False
        if is_rule(formula):
            return finding.status is StepStatus.REDUNDANT
        is_by_rule = all(each.kind is Kind.QUOTED for each in reasons)
        return is_by_rule and await stated_in(self._pool, self.ledger.given, formula) is not None

    async def _explains(self, reasons: Sequence[Finding], formula: Formula) -> bool:
        """A reason that failed is the fault, and not what it was to explain."""
        if any(each.is_bad or each.is_unchecked for each in reasons):
            return True
        formulas = [each.formula for each in reasons if each.formula and each.kind.asserts]
        lines = self.ledger.trusted | self.ledger.conditional
        formulas += [lines[name] for each in reasons if each.kind is Kind.MET for name in each.uses]
        return await bears_on(self._pool, lines, formulas, formula)

    async def _unstated(self, claim: Claim, formula: Formula) -> Finding:
        both = claim.kind is Kind.UNMENTIONED
        for each in (formula, opposite(formula)) if both else (formula,):
            if uses := await stated_in(self._pool, self.ledger.given, each):
                verdict = contradicted_by(uses)
                return _finding(claim, verdict.status, verdict.reason, formula=formula, uses=uses)
        status = StepStatus.UNDECIDED if self.ledger.gap else StepStatus.VERIFIED
        return _finding(claim, status, self.ledger.gap, formula=formula)

    async def _remark(self, claim: Claim, formula: Formula | None = None) -> Finding:
        verdict = await self._topics.verdict(claim, self.findings[: claim.number - 1], formula)
        if self.ledger.gap and verdict.status is StepStatus.VERIFIED:
            return _finding(claim, StepStatus.UNDECIDED, self.ledger.gap)
        return _finding(claim, verdict.status, verdict.reason, uses=verdict.uses)

    async def _enough(self, claim: Claim, formula: Formula) -> Finding | None:
        decision = await self.ledger.decide(
            self._pool, self.ledger.trusted, formula, scenarios=False
        )
        if decision.result is not _ENOUGH[claim.kind]:
            return None
        return _finding(claim, StepStatus.VERIFIED, None, formula=formula, uses=decision.uses)

    def _repeated(self, claim: Claim) -> Finding | None:
        """A premise, word for word, needs no formula."""
        uses = tuple(str(each.id) for each in self.ledger.premises if each.text == claim.text)
        if uses and claim.kind in (Kind.HOLDS, Kind.QUOTED):
            return _finding(claim, StepStatus.REDUNDANT, "it is already known", uses=uses)
        return None

    def _failed(self, finding: Finding, reason: str) -> Finding:
        if gap := self.ledger.gap:
            return _ruled(finding, StepStatus.UNDECIDED, gap)
        return _ruled(finding, StepStatus.UNSUPPORTED, reason)


def _is_circular(finding: Finding, reason: Finding) -> bool:
    """ "The claim is true because Bo is red" has the same two claims, and so the words decide."""
    said = finding.text.lower().rstrip(".")
    return (
        reason.status is StepStatus.VERIFIED
        and f"{said} because {said}" in finding.sentence.lower()
    )


def _finding(claim: Claim, status: StepStatus, reason: str | None, **fields: object) -> Finding:
    return Finding.model_validate(dict(claim) | {"status": status, "reason": reason} | fields)


def _ruled(finding: Finding, status: StepStatus, reason: str) -> Finding:
    return finding.model_copy(update={"status": status, "reason": reason})
