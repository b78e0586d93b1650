"""Telling a problem from ordinary chat, where nobody asked for an audit."""

from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.opinion import own_words
from logictrack_vllm.reading.plainness import closeness
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.prompt import Prompt

_PROMPT = Prompt.beside(__file__)
_CLOSE = 0.5


async def is_problem(model: Model, problem: Problem) -> bool:
    """Costs one token, unless the answer is plain to see. Raises `ModelError`."""
    if closeness(problem) >= _CLOSE:
        return True
    messages = _PROMPT.messages(own_words(problem))
    return "problem" in (await model.reply(messages, grammar="Problem|Chat", max_tokens=16)).lower()
