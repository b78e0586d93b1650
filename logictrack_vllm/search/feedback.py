"""What the reasoner is told about an answer, and on a last retry."""

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.seam import Auditor
from logictrack_vllm.audit.steps import Answer, Feedback, Hint
from logictrack_vllm.audit.trace import Given, Label
from logictrack_vllm.search.context import Context


def answer_feedback(
    answer: Answer, ruling: Ruling, claim: Given | None, *, hints: bool
) -> Feedback:
    if not (claim and ruling.lacks_proof):
        return Feedback(f"Checker: the answer is not {answer.text}.\n")
    if not hints:
        return Feedback("Checker: no step proves that answer.\n")
    missing = "" if answer.value == Label.TRUE else "the opposite of "
    return Feedback(f'Checker: the next step must say {missing}"{claim.text}"\n', Hint.CONCLUSION)


async def pointed_onward(context: Context, auditor: Auditor, ledger: Ledger) -> Context:
    """The context, told which lines give the next step if the auditor knows of any."""
    labels = [label for line in await auditor.next_lines(ledger) if (label := context.label(line))]
    if not labels:
        return context
    return context.told(Feedback(f"Checker: use {', '.join(labels)} next.\n", Hint.LINES))
