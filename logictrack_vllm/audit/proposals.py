"""Premises that a step takes for granted: proposed, checked by the solver, then judged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from logictrack_vllm.audit import judge
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.trace import Sentence, Step, StepStatus
from logictrack_vllm.audit.verdicts import check_assuming
from logictrack_vllm.logic.decision import Result
from logictrack_vllm.logic.formula import constants
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.reading.model import CutOff, ModelError, Prompt
from logictrack_vllm.reading.problem import Problem

MAX_PROPOSED = 3

_PROMPT = Prompt.beside(__file__)
_PREMISE = r"(Text|Common sense): [^\n<.]+\."
_GRAMMAR = rf"None|{_PREMISE}(\n{_PREMISE}){{0,{MAX_PROPOSED - 1}}}"
_LINE = re.compile(r"^\W*(text|common sense)\W*:\W*(\w.*)$", re.IGNORECASE | re.MULTILINE)


class Source(StrEnum):
    TEXT = "text"
    COMMON_SENSE = "common_sense"


class Fate(StrEnum):
    USED = "used"
    UNUSED = "unused"
    UNTRANSLATABLE = "untranslatable"
    INADMISSIBLE = "inadmissible"
    """It repeats or contradicts the ledger, or by itself gives the step or decides the claim."""
    REFUSED = "refused"
    """By the judge."""
    ERROR = "error"


class Proposal(Sentence):
    """A premise that was proposed for `step`. One that is used has its id as an assumption."""

    step: str
    source: Source
    outcome: Fate = Fate.UNUSED

    def ending(self, outcome: Fate, reason: str | None = None) -> "Proposal":
        return self.model_copy(update={"outcome": outcome, "reason": reason})


@dataclass(frozen=True)
class Supported:
    """`fault` says why the proposer gave nothing, if it was down."""

    step: Step
    proposals: tuple[Proposal, ...] = ()
    fault: str | None = None


class Proposer:
    """Works beside one auditor. Like it, it raises neither model nor solver errors."""

    def __init__(self, tools: Tools, auditor: LedgerAuditor, problem: Problem) -> None:
        self._tools = tools
        self._auditor = auditor
        said = [each.typed or each.text for each in problem.premises]
        self._granted: list[Proposal] = []
        self._text = " ".join([*said, *(each.text for each in problem.set_aside)])

    async def support(self, ledger: Ledger, step: Step, stated: Sequence[str] = ()) -> Supported:
        """The step as `conditional` if accepted premises make it follow, and otherwise as it was.

        `stated` are reasons that its writer gave, which are tried as common sense.
        """
        if not _lacks_premises(ledger, step):
            return Supported(step)
        again = {"step": str(step.id), "outcome": Fate.UNUSED}
        found = [each.model_copy(update=again) for each in self._granted]
        found += [_proposal(step, text) for text in stated]
        first = await self._try(ledger, step, found)
        if first.step.status.proved:
            return first
        try:
            asked = await self._ask(step)
        except ModelError as error:
            return Supported(step, first.proposals, f"the proposer failed: {error}")
        known = {each.text for each in first.proposals}
        fresh = [each for each in asked if each.text not in known]
        return await self._try(ledger, step, [*first.proposals, *fresh]) if fresh else first

    async def granted(self, step: Step) -> Proposal | None:
        """A step that does not follow, if it is itself a rule of common knowledge.

        It is then the first premise to be tried for later steps.
        """
        rule = step.formula
        if step.status is not StepStatus.UNSUPPORTED or not rule or constants(rule):
            return None
        ruled = await self._judged(_proposal(step, step.text).model_copy(update={"formula": rule}))
        if ruled.outcome is not Fate.USED:
            return None
        self._granted.append(ruled)
        return ruled

    async def _ask(self, step: Step) -> list[Proposal]:
        """The proposer is not shown the claim, so it cannot be led by it."""
        messages = _PROMPT.messages(f"Text: {self._text}\nStep: {step.text}")
        try:
            reply = await self._tools.translator.reply(messages, grammar=_GRAMMAR, max_tokens=96)
        except CutOff:
            return []
        lines = {text.strip(): source for source, text in _LINE.findall(reply)[:MAX_PROPOSED]}
        return [
            _proposal(step, text, Source(source.lower().replace(" ", "_")))
            for text, source in lines.items()
        ]

    async def _try(self, ledger: Ledger, step: Step, found: list[Proposal]) -> Supported:
        """The judge rules only on what a proof needs. Without one that it refuses, try again."""
        proposals = {each.text: await self._screened(ledger, step, each) for each in found}
        while live := [each for each in proposals.values() if each.outcome is Fate.UNUSED]:
            proved = await self._auditor.assuming(ledger, step, live)
            if not proved.status.proved:
                break
            ruled = [
                await self._judged(proposals[each.text].model_copy(update={"id": each.id}))
                for each in proved.assumptions
            ]
            if refused := [each for each in ruled if each.outcome is not Fate.USED]:
                proposals |= {each.text: each.model_copy(update={"id": None}) for each in refused}
                continue
            proposals |= {each.text: each for each in ruled}
            return Supported(proved, tuple(proposals.values()))
        return Supported(step, tuple(proposals.values()))

    async def _screened(self, ledger: Ledger, step: Step, proposal: Proposal) -> Proposal:
        """Each is tried alone first, so that a bad one does not take the others with it."""
        assert step.formula is not None
        if proposal.outcome is not Fate.UNUSED:
            return proposal
        if (formula := proposal.formula) is None:
            translation = await self._auditor.translation(proposal.text)
            if (formula := translation.formula) is None:
                outcome = Fate.ERROR if translation.fault else Fate.UNTRANSLATABLE
                return proposal.ending(outcome, translation.reason)
        proposal = proposal.model_copy(update={"formula": formula})
        assumed = {f"{step.id}.1": formula}
        pool = self._tools.pool
        try:
            # Beside premises that it only repeats, a good proposal would seem to give the step.
            known = await ledger.decide(pool, ledger.trusted, formula, scenarios=False)
            if known.result is Result.TRUE:
                return proposal.ending(Fate.INADMISSIBLE, "it is already known")
            alone = await check_assuming(pool, ledger, step.formula, (), assumed)
        except SolverError as error:
            return proposal.ending(Fate.ERROR, f"the solver failed: {error}")
        return proposal if alone.faithful else proposal.ending(Fate.INADMISSIBLE, alone.reason)

    async def _judged(self, proposal: Proposal) -> Proposal:
        model = self._tools.judge
        try:
            if proposal.source is Source.TEXT:
                accepted = await judge.is_grounded(model, proposal.text, self._text)
                objection = "the judge does not find it in the text"
            else:
                accepted = await judge.is_acceptable(model, proposal.text)
                objection = "the judge does not take it for common knowledge"
        except ModelError as error:
            return proposal.ending(Fate.ERROR, f"the judge failed: {error}")
        if accepted:
            return proposal.ending(Fate.USED)
        return proposal.ending(Fate.REFUSED, objection)


def _lacks_premises(ledger: Ledger, step: Step) -> bool:
    """A step is undecided where it may follow from a premise that was not translated."""
    if step.formula is None or step.open:
        return False
    lost = step.status is StepStatus.UNDECIDED and step.reason == ledger.gap
    return lost or step.status is StepStatus.UNSUPPORTED


def _proposal(step: Step, text: str, source: Source = Source.COMMON_SENSE) -> Proposal:
    return Proposal(step=str(step.id), text=text, source=source)
