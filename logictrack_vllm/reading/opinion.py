"""What a model makes of the user's own words: whether they are a problem, and its answer."""

from collections import Counter
from datetime import date

from logictrack_vllm.english.tokens import stems
from logictrack_vllm.reading.case import own_part
from logictrack_vllm.reading.model import Model, Prompt
from logictrack_vllm.reading.problem import Problem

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


_TRIAGE = Prompt.beside(__file__, "triage")
_CLOSE = 0.5
# A small model sorts better among kinds of chat than between a problem and all the rest.
_LABELS = "Deduction|Advice|Knowledge|Writing"


async def is_problem(model: Model, problem: Problem) -> bool:
    """Costs one word, unless the answer is plain to see. Raises `ModelError`."""
    if _closeness(problem) >= _CLOSE:
        return True
    messages = _TRIAGE.messages(own_words(problem))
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
