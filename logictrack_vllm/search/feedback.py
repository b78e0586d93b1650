"""How a reasoner learns that a line was rewound, and where to go next."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.seam import Auditor, Format
from logictrack_vllm.audit.steps import BACKTRACK, Answer, Draft, Feedback, Hint, Training
from logictrack_vllm.audit.trace import Label, Status, Step
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.cutter import Line
from logictrack_vllm.search.engine import Piece


@dataclass(frozen=True)
class Coach(ABC):
    """Each method gives the context from which the reasoner tries again."""

    format: Format
    hints: bool

    @staticmethod
    def of(format: Format, *, hints: bool) -> "Coach":
        return (_Telling if format.training is Training.NONE else _Steering)(format, hints)

    @abstractmethod
    def after_step(self, context: Context, line: Line, step: Step, ledger: Ledger) -> Context: ...

    @abstractmethod
    def after_answer(
        self, context: Context, answer: Answer, ruling: Ruling, ledger: Ledger
    ) -> Context: ...

    async def onward(self, context: Context, auditor: Auditor, ledger: Ledger) -> Context:
        """Held to the steps that follow next, if the auditor knows of any."""
        drafts = (_draft(each, context, ledger) for each in await auditor.next_steps(ledger))
        if not (steps := tuple(filter(None, drafts))):
            return context
        hint = max(context.hint, Hint.LINES)
        return replace(context, hint=hint, steer=replace(context.steer, steps=steps))


def _draft(step: NextStep, context: Context, ledger: Ledger) -> Draft | None:
    """In the reasoner's own labels and the problem's own words."""
    labels = tuple(filter(None, map(context.label, step.lines)))
    text = step.formula and ledger.phrasebook and ledger.phrasebook.say(step.formula)
    return Draft("", text or "", labels, open=step.open) if labels or text else None


class _Telling(Coach):
    """A prompted reasoner reads feedback, which takes the place of the line."""

    def after_step(self, context: Context, line: Line, step: Step, ledger: Ledger) -> Context:
        return context.told(self.format.step_feedback(step, ledger))

    def after_answer(
        self, context: Context, answer: Answer, ruling: Ruling, ledger: Ledger
    ) -> Context:
        if not (ledger.claim and ruling.lacks_proof):
            return context.told(Feedback(f"Checker: the answer is not {answer.text}.\n"))
        if not self.hints:
            return context.told(Feedback("Checker: no step proves that answer.\n"))
        if ledger.claim.text.endswith("?"):
            verdict = "yes" if answer.value == Label.TRUE else "no"
            text = f'Checker: the next step must state the {verdict} to "{ledger.claim.text}"\n'
            return context.told(Feedback(text, Hint.CONCLUSION))
        missing = "" if answer.value == Label.TRUE else "the opposite of "
        text = f'Checker: the next step must say {missing}"{ledger.claim.text}"\n'
        return context.told(Feedback(text, Hint.CONCLUSION))

    async def onward(self, context: Context, auditor: Auditor, ledger: Ledger) -> Context:
        """A remote reasoner is bound by no grammar, so the lines are also named."""
        context = await super().onward(context, auditor, ledger)
        cited = next((each.cited for each in context.steer.steps), ())
        return (
            context.told(Feedback(f"Checker: use {', '.join(cited)} next.\n")) if cited else context
        )


class _Steering(Coach):
    """A trained reasoner has never seen feedback, so the grammar does that work."""

    def after_step(self, context: Context, line: Line, step: Step, ledger: Ledger) -> Context:
        if self.format.training is not Training.BACKTRACKS:
            return context
        return replace(context, reply=(*line.reply, Piece(BACKTRACK)))

    def after_answer(
        self, context: Context, answer: Answer, ruling: Ruling, ledger: Ledger
    ) -> Context:
        if ruling.status is not Status.REFUTED:
            return context
        barred = context.steer.barred | {answer.text}
        return replace(context, steer=replace(context.steer, barred=barred))
