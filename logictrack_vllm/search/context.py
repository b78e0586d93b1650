"""The reasoner's side of an answer, which differs from the client's."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.search.engine import Piece, Reply


@dataclass(frozen=True)
class Context:
    """`reply` also holds feedback and restated lines, so its steps have labels of their own."""

    reply: Reply = ()
    said: frozenset[str] = frozenset()
    labels: Mapping[str, str] = field(default_factory=dict)

    def after(self, reply: Reply, draft: Draft, step: Step) -> "Context":
        """With this step in it. Citing a restated line's label will mean the line it restates."""
        restates = step.status is StepStatus.REDUNDANT
        stands_for = next(iter(step.uses), None) if restates else step.id
        labels = {**self.labels, draft.label: stands_for or draft.label}
        return Context(reply, self.said | {draft.text}, labels)

    def told(self, feedback: str) -> "Context":
        return replace(self, reply=(*self.reply, Piece(feedback)))

    def resolve(self, draft: Draft) -> Draft:
        """The draft, citing the ledger's ids."""
        cited = (self.labels.get(label, label) for label in draft.cited)
        return replace(draft, cited=tuple(dict.fromkeys(cited)))
