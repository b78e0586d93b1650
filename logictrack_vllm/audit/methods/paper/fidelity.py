"""The fidelity judge: whether a step's grounds are true to what was given and derived."""

from collections.abc import Sequence

from logictrack_vllm.audit.judge import agrees
from logictrack_vllm.audit.trace import Sentence, Step
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.prompt import Prompt

_PROMPT = Prompt.beside(__file__)


async def is_faithful(model: Model, known: Sequence[Sentence], step: Step) -> bool:
    """The judge never sees the claim, so a step that takes it for a premise has no support."""
    lines = [
        "Known:",
        *(f"- {each.text}" for each in known),
        "Used:",
        *(f"- {each.text}" for each in (*step.quoted, *step.assumptions)),
    ]
    return await agrees(model, _PROMPT.messages("\n".join(lines)))
