"""Keeps a retry from repeating a step that was refuted.

The logits hook rules out a line's tokens, at the odds that they had after one context. A repeat
in other tokens, or after feedback, is known only once it is written. It is then ruled out too, and
the retry is drawn again, so what remains is an exact sample of the model's other steps.
"""

from dataclasses import replace

from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.cutter import Line
from logictrack_vllm.search.engine import Reply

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
