"""Telling a problem from ordinary chat, where nobody asked for an audit."""

from collections import Counter

from logictrack_vllm.english.words import stems
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.opinion import own_words
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.prompt import Prompt

_PROMPT = Prompt.beside(__file__)


async def is_problem(model: Model, problem: Problem) -> bool:
    """Costs one token, unless the answer is plain to see. Raises `ModelError`."""
    if _is_closed(problem):
        return True
    messages = _PROMPT.messages(own_words(problem))
    return "problem" in (await model.reply(messages, grammar="Problem|Chat", max_tokens=16)).lower()


def _is_closed(problem: Problem) -> bool:
    """Whether each sentence shares half its words with others, and the claim all of them."""
    premises = [stems(each.text) for each in problem.premises]
    if problem.claim is None or len(premises) < 2 or (problem.typed and problem.typed.unclear):
        return False
    claim = stems(problem.claim.text)
    uses = Counter(word for sentence in (*premises, claim) for word in sentence)
    tied = all(2 * sum(uses[word] > 1 for word in each) >= max(len(each), 1) for each in premises)
    return tied and bool(claim) and all(uses[word] > 1 for word in claim)
