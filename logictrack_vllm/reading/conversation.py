"""What earlier turns add to a problem: the assistant's words, and whether a new problem began."""

import re
from collections.abc import Sequence
from contextlib import suppress

from logictrack_vllm.english.layout import sentences
from logictrack_vllm.reading.model import Model, ModelError, Prompt
from logictrack_vllm.reading.problem import Problem

PROMPT = Prompt.beside(__file__)

_AUDITED = re.compile(r"^(?:Answer: |S\d+[. ]|\[\w+: )", re.MULTILINE)
_ASKED = re.compile(r"^- (.+\?)$", re.MULTILINE)
_ENDING = 2_000
"""A question for the user stands in a reply's last characters."""


def questions_in(reply: str) -> list[str]:
    """What an assistant's message asks."""
    if _AUDITED.search(reply):
        return _ASKED.findall(reply[-_ENDING:])
    return [each.text for each in sentences(reply[-_ENDING:]) if each.text.endswith("?")]


def remarks_in(reply: str) -> str:
    """All that it says, unless it is an audited answer, whose verdicts no translator may see."""
    return " ".join(questions_in(reply) if _AUDITED.search(reply) else reply.split())


def spoken(texts: Sequence[str]) -> str:
    return "\n".join(f"Assistant: {each}" for each in texts if each)


async def current(model: Model, problem: Problem) -> Problem:
    """Without the earlier turns, if the last message is a whole new problem. Costs one word."""
    if not (problem.typed and (alone := problem.typed.alone) and alone.typed):
        return problem
    last = alone.typed.user
    task = f"Earlier:\n{problem.typed.user.removesuffix(last).strip()}\nLast:\n{last}"
    # A model that is down fails the reading next, which says so.
    with suppress(ModelError):
        reply = await model.reply(PROMPT.messages(task), grammar="New|Same", max_tokens=16)
        return alone if "new" in reply.lower() else problem
    return problem
