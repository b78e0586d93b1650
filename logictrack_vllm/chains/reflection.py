"""Handing an audit's findings back to a model, for a better chain."""

from collections.abc import Iterator

from logictrack_vllm.audit.methods.ledger.format import task
from logictrack_vllm.audit.proposals import Outcome
from logictrack_vllm.audit.trace import Label, Status
from logictrack_vllm.chains.report import Audit
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.problem import Problem, option_id
from logictrack_vllm.reading.prompt import Prompt

_MAX_FINDINGS = 8
_MAX_LINES = 24
_MAX_TOKENS = 1024
_PROMPT = Prompt.beside(__file__)


async def rewritten(model: Model, problem: Problem, audit: Audit) -> str:
    """Raises `ModelError`."""
    findings = "\n".join(f"- {each}" for each in _findings(audit))
    asked = f"{task(problem)}\n\nArgument:\n{audit.reasoning.strip()}\n\nFindings:\n{findings}"
    values = Label if problem.claim else map(option_id, range(len(problem.options)))
    answer = "|".join(values) or r"[^\n<]+"
    grammar = rf"([^\n<.:]+\.\n){{1,{_MAX_LINES}}}Answer: ({answer})"
    return await model.reply(_PROMPT.messages(asked), grammar=grammar, max_tokens=_MAX_TOKENS)


def _findings(audit: Audit) -> Iterator[str]:
    faults = [each for each in audit.claims if each.is_bad or each.is_unchecked]
    for each in faults[:_MAX_FINDINGS]:
        cause = f"is {each.status}: {each.reason}" if each.is_bad else "could not be checked"
        yield f'"{each.text}" {cause.removesuffix(".")}.'
    for proposal in audit.proposals:
        if proposal.outcome is Outcome.USED:
            yield f'It takes "{proposal.text}" for granted.'
    if audit.answer_status is Status.REFUTED:
        yield "The answer is wrong."
    elif not faults:
        yield f"It is {audit.status}: {audit.reason}."
