"""The reasoner's side of an answer, which differs from the client's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from logictrack_vllm.audit.steps import Draft, Feedback, Hint, Steer
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.search.engine import Piece, Reply


@dataclass(frozen=True)
class Context:
    """`reply` also holds feedback and restated lines, so its steps have labels of their own.

    `hint` is what the next step will have been told, and `steer` what its grammar holds it to.
    """

    reply: Reply = ()
    said: frozenset[str] = frozenset()
    labels: Mapping[str, str] = field(default_factory=dict)
    hint: Hint = Hint.NONE
    steer: Steer = field(default_factory=Steer)

    def after(self, reply: Reply, draft: Draft, step: Step) -> "Context":
        """With this step in it. Citing a restated line's label will mean the line it restates."""
        restates = step.status is StepStatus.REDUNDANT
        stands_for = next(iter(step.uses), None) if restates else step.id
        labels = {**self.labels, draft.label: stands_for or draft.label}
        # Lines help with one step. A dictated conclusion helps until it has been written.
        lasts = restates or (self.hint is Hint.CONCLUSION and not step.settles)
        hint, steer = self.hint if lasts else Hint.NONE, Steer(barred=self.steer.barred)
        return Context(reply, self.said | {draft.text}, labels, hint, steer)

    def told(self, feedback: Feedback) -> "Context":
        reply = (*self.reply, Piece(feedback.text))
        return replace(self, reply=reply, hint=max(self.hint, feedback.hint))

    def label(self, line: str) -> str | None:
        """The reasoner's name for a line of the ledger. It may have used that name again since."""
        own = (label for label, meant in self.labels.items() if meant == line)
        return line if line.startswith("P") else next(own, None)

    def resolve(self, draft: Draft) -> Draft:
        """The draft, citing the ledger's ids, and marked if it had a hint."""
        cited = (self.labels.get(label, label) for label in draft.cited)
        return replace(draft, cited=tuple(dict.fromkeys(cited)), hinted=bool(self.hint))
