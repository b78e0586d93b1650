"""How a reasoner learns that a line was rewound, and is kept from writing it again.

The logits hook rules out a line's tokens, at the odds that they had after one context. A repeat
in other tokens, or after feedback, is known only once it is written. It is then ruled out too, and
the retry is drawn again, so what remains is an exact sample of the model's other steps.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Auditor, Format
from logictrack_vllm.audit.steps import BACKTRACK, Answer, Draft, Feedback, Hint, Training
from logictrack_vllm.audit.trace import Label, Status, Step, StepStatus
from logictrack_vllm.search.decoder import Context, Line
from logictrack_vllm.search.engine import Piece, Reply

MAX_ATTEMPTS = 16
"""Lines that are ruled out after one context. Past that, a repeat is checked like any step."""


class Refuted:
    """The steps that were refuted since one was last accepted.

    With `retries_in_place`, a retry has the context of the first attempt, so its odds are of use.
    """

    def __init__(self, *, retries_in_place: bool) -> None:
        self._retries_in_place = retries_in_place
        self._drafts: set[Draft] = set()
        self._attempts: dict[Reply, list[Reply]] = {}

    def to_avoid(self, context: Context) -> list[Reply] | None:
        """None if no odds are needed either, which spares the engine some work.

        A retry that is held to steps which follow cannot repeat one.
        """
        if any(step.text for step in context.steer.steps):
            return None
        needed = self._drafts or self._retries_in_place
        return list(self._attempts.get(context.reply, ())) if needed else None

    def add(self, context: Context, line: Line, draft: Draft, step: Step) -> None:
        """Only a leap can be mended by citing other lines."""
        self._drafts.add(_essence(draft, cited=step.status is StepStatus.LEAP))
        self._rule_out(context, line)

    def redraws(self, context: Context, line: Line, draft: Draft) -> bool:
        """Whether the line is a repeat that the next submission will avoid."""
        repeats = any(_essence(draft, cited=cited) in self._drafts for cited in (True, False))
        return repeats and self._rule_out(context, line)

    def clear(self) -> None:
        self._drafts.clear()
        self._attempts.clear()

    def _rule_out(self, context: Context, line: Line) -> bool:
        written = line.reply[len(context.reply) :]
        attempts = self._attempts.setdefault(context.reply, [])
        can = all(piece.odds for piece in written) and len(attempts) < MAX_ATTEMPTS
        # A line returns only if the grammar allows no other.
        if not can or written in attempts:
            return False
        attempts.append(written)
        return True


def _essence(draft: Draft, *, cited: bool) -> Draft:
    """A model that is kept from its words would next try them with other spaces or capitals."""
    letters = "".join(draft.text.casefold().split()).rstrip(".")
    return replace(draft, label="", text=letters, cited=tuple(sorted(draft.cited)) if cited else ())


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
