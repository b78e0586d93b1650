"""The translator's prompt. It only ever grows at its end, so the prefix cache holds the rest."""

from collections.abc import Iterator, Sequence

from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.prompt import Example, Prompt
from logictrack_vllm.reading.translation.glossary import Glossary

_PROMPT = Prompt.beside(__file__)
_GLOSSARY_CHARACTERS = 5_000
_TURN_CHARACTERS = 30
"""What a chat template adds to each pair, about."""


def prompt(sentence: str, glossary: Glossary, objections: Sequence[str]) -> list[Message]:
    """A refused formula is not shown, since a small model would only copy it."""
    notes = [f"(A formula was refused: {objection}.)" for objection in objections]
    examples = [*_shown(glossary), *_PROMPT.cued(sentence)[:1]]
    return _PROMPT.messages("\n".join([*notes, sentence]), examples=examples)


def _shown(glossary: Glossary) -> Iterator[Example]:
    """The first pairs that fit. Later sentences still meet their symbols, which come from words."""
    room = _GLOSSARY_CHARACTERS
    for entry in glossary.translations:
        if entry.formula is not None:
            formula = to_text(entry.formula)
            room -= len(entry.text) + len(formula) + _TURN_CHARACTERS
            if room < 0:
                return
            yield Example(entry.text, formula)
