"""Telling a problem from ordinary chat, where nobody asked for an audit."""

from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.opinion import own_words
from logictrack_vllm.reading.plainness import closeness
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.prompt import Prompt

_PROMPT = Prompt.beside(__file__)
_CLOSE = 0.5
# A small model sorts better among kinds of chat than between a problem and all the rest.
_LABELS = "Deduction|Advice|Knowledge|Writing"


async def is_problem(model: Model, problem: Problem) -> bool:
    """Costs one word, unless the answer is plain to see. Raises `ModelError`."""
    if closeness(problem) >= _CLOSE:
        return True
    messages = _PROMPT.messages(own_words(problem))
    return "deduction" in (await model.reply(messages, grammar=_LABELS, max_tokens=16)).lower()
