"""The judge: a model that rules with yes or no."""

import re
from collections.abc import Sequence

from logictrack_vllm.reading.model import YES_OR_NO, Message, Model, ModelError, Prompt

_PROMPT = Prompt.beside(__file__)
_GROUNDING = Prompt.beside(__file__, "grounding")


async def is_acceptable(model: Model, assumption: str) -> bool:
    """The judge sees neither the step nor the claim, so it cannot be led by what they need."""
    return await agrees(model, _PROMPT.messages(assumption))


async def is_grounded(model: Model, premise: str, text: str) -> bool:
    return await agrees(model, _GROUNDING.messages(f"Text: {text}\nSentence: {premise}"))


async def agrees(model: Model, messages: Sequence[Message]) -> bool:
    reply = await model.reply(messages, grammar=YES_OR_NO, max_tokens=16)
    ruling = re.match(r"\W*(yes|no)\b", reply, re.IGNORECASE)
    if ruling is None:
        raise ModelError("its reply was neither yes nor no")
    return ruling[1].lower() == "yes"
