"""Telling a problem from ordinary chat, where nobody asked for an audit."""

from collections import Counter

from logictrack_vllm.english.words import stems
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.opinion import own_words
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.prompt import Prompt

_PROMPT = Prompt.beside(__file__)
_CLOSE = 0.5
# A small model sorts better among kinds of chat than between a problem and all the rest.
_LABELS = "Deduction|Advice|Knowledge|Writing"


async def is_problem(model: Model, problem: Problem) -> bool:
    """Costs one word, unless the answer is plain to see. Raises `ModelError`."""
    if _closeness(problem) >= _CLOSE:
        return True
    messages = _PROMPT.messages(own_words(problem))
    return "deduction" in (await model.reply(messages, grammar=_LABELS, max_tokens=16)).lower()


def _closeness(problem: Problem) -> float:
    """The least share of a premise's words that come again. 0 if the claim has a word of its own.

    A puzzle is close, and chat is not: each of its sentences brings in something new.
    """
    premises = [stems(each.text) for each in problem.premises]
    if problem.claim is None or len(premises) < 2 or (problem.typed and problem.typed.unclear):
        return 0
    claim = stems(problem.claim.text)
    uses = Counter(word for sentence in (*premises, claim) for word in sentence)
    shares = [
        sum(uses[word] > 1 for word in each) / max(len(each), 1) for each in (claim, *premises)
    ]
    return min(shares) if shares[0] == 1 else 0
