"""One translation of one sentence: ask the model, check its reply, and ask again if refused."""

import re
from dataclasses import dataclass

from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import CutOff, Model, ModelError
from logictrack_vllm.reading.translation import shorthand
from logictrack_vllm.reading.translation.admission import checked
from logictrack_vllm.reading.translation.glossary import Glossary, Translation
from logictrack_vllm.reading.translation.grammar import grammar
from logictrack_vllm.reading.translation.guards import obstacle
from logictrack_vllm.reading.translation.prompt import prompt
from logictrack_vllm.reading.translation.words import split

_WRAPPING = re.compile(r"```(?:\w+\n)?|`|^\s*formula:|\.\s*$", re.IGNORECASE)
"""What a model that ignores the grammar puts around a formula."""


@dataclass(frozen=True)
class Asker:
    """A general model is told why it was refused. A `trained` one is sampled again instead."""

    model: Model
    trained: bool
    repairs: int
    guarded: bool

    async def translate(self, text: str, glossary: Glossary, draw: int = 0) -> Translation:
        """Draw 0 is the model's likeliest translation, and each later one is a sample."""
        words = split(text)
        if reason := obstacle(words):
            return Translation(text, None, reason=reason)
        pattern = shorthand.grammar(words) if self.trained else grammar(words)
        if pattern is None:
            return Translation(text, None, reason="the sentence is too long, or names no subject")
        objections: list[str] = []
        failure = Translation(text, None, reason="the translation was cut off", fault=True)
        for attempt in range(self.repairs + 1):
            seed = draw * (self.repairs + 1) + attempt * self.trained
            messages = (
                shorthand.prompt(words) if self.trained else prompt(text, glossary, objections)
            )
            try:
                reply = await self.model.reply(
                    messages, grammar=pattern, max_tokens=_max_tokens(text), seed=seed or None
                )
                formula = shorthand.read(reply) if self.trained else read(reply)
                reply = to_text(formula) if self.trained else reply
                return Translation(text, checked(formula, text, glossary, guarded=self.guarded))
            except CutOff:
                refusal = "it was too long"
            except ModelError as error:
                return Translation(text, None, reason=f"the translator failed: {error}", fault=True)
            except FormulaError as error:
                refusal = str(error)
                failure = Translation(
                    text, None, reason=f"`{reply.strip()}` was refused: {refusal}"
                )
            if refusal in objections and not self.trained:
                # The next prompt would be this one again, and so would the reply.
                break
            objections.append(refusal)
        return failure


def read(reply: str) -> Formula:
    return parse(_WRAPPING.sub("", reply))


def _max_tokens(text: str) -> int:
    """Room for each word of the sentence, and for the brackets that an atom puts around it."""
    return 32 + len(text) // 2
