"""All the sentences of a step in one call. As in the paper, only their syntax is checked."""

import re
from collections.abc import Sequence

from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.model import CutOff, Model
from logictrack_vllm.reading.prompt import Prompt

_PROMPT = Prompt.beside(__file__)
_FORMULA = r"[a-z(][a-z0-9_(),. <>=!+*/-]*"
_NUMBERED = re.compile(r"^\W*(\d+)[.)][ `]*([^`\n]*)", re.MULTILINE)


async def translate(model: Model, sentences: Sequence[str], repairs: int) -> list[Formula]:
    """Raises `FormulaError` if no reply was well formed, and `ModelError` if none was whole."""
    numbers = range(1, len(sentences) + 1)
    task = "\n".join(f"{n}. {text}" for n, text in zip(numbers, sentences, strict=True))
    grammar = r"\n".join(rf"{n}\. {_FORMULA}" for n in numbers)
    max_tokens = 16 * len(sentences) + len(task) // 2
    objections: list[str] = []
    failure: Exception = CutOff("the translation was cut off")
    for _ in range(repairs + 1):
        notes = [f"(A reply was refused: {objection}.)" for objection in objections]
        messages = _PROMPT.messages("\n".join([*notes, task]))
        try:
            return _read(
                await model.reply(messages, grammar=grammar, max_tokens=max_tokens), numbers
            )
        except CutOff:
            objection = "it was too long"
        except FormulaError as error:
            objection, failure = str(error), error
        if objection in objections:
            break  # The next prompt would be this one again, and so would the reply.
        objections.append(objection)
    raise failure


def _read(reply: str, numbers: range) -> list[Formula]:
    lines = _NUMBERED.findall(reply)
    if [number for number, _ in lines] != list(map(str, numbers)):
        raise FormulaError(f"expected {len(numbers)} numbered formulas")
    formulas = [parse(text.strip().removesuffix(".")) for _, text in lines]
    infer_sorts(formulas)
    return formulas
