"""The judge: a model that rules on whether an assumption is common knowledge."""

import re

from logictrack_vllm.audit.model import Model, ModelError
from logictrack_vllm.audit.prompt import Prompt

_PROMPT = Prompt.beside(__file__)


async def is_acceptable(model: Model, assumption: str) -> bool:
    """The judge sees neither the step nor the claim, so it cannot be led by what they need."""
    reply = await model.reply(_PROMPT.messages(assumption), grammar="Yes|No", max_tokens=16)
    ruling = re.match(r"\W*(yes|no)\b", reply, re.IGNORECASE)
    if ruling is None:
        raise ModelError("its reply was neither yes nor no")
    return ruling[1].lower() == "yes"
