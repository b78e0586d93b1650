"""The second opinion: the model's answer to the user's own words, with no formula or step."""

from datetime import date

from logictrack_vllm.reading.case import own_part
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.prompt import Prompt

PROMPT = Prompt.beside(__file__)

_GRAMMAR = r"[^\n<][^\n]*\nAnswer: (Yes|No|Unknown|[A-Z]|-?[0-9][0-9./-]*)"
_MAX_TOKENS = 400


async def second_opinion(model: Model, text: str) -> str:
    """The model's reply, which should end in its answer. Raises `ModelError`."""
    return await model.reply(PROMPT.messages(text), grammar=_GRAMMAR, max_tokens=_MAX_TOKENS)


def own_words(problem: Problem) -> str:
    """All that was given or typed, as one text."""
    policy, problem = problem.policy, own_part(problem)
    typed = problem.typed
    parts = []
    if policy:
        parts += ["The policy, which alone sets the rules:", policy.text]
        parts += [f"Today is {date.today()}. Someone asks about a case:"]
    parts += [each.text for each in problem.premises[: typed.given if typed else None]]
    parts += [typed.system, typed.dialogue or typed.user] if typed else []
    if problem.options or not (typed and typed.asked):
        parts.append(f"Is this true? {problem.claim.text}" if problem.claim else problem.asking)
    return "\n".join(filter(None, parts))
