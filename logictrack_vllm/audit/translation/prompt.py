"""The translator's prompt. It only ever grows at its end, so the prefix cache holds the rest."""

import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

from logictrack_vllm.audit.model import Message
from logictrack_vllm.audit.translation.glossary import Glossary
from logictrack_vllm.logic.text import to_text


def _paragraphs(name: str) -> list[list[str]]:
    text = (files(__package__) / name).read_text("utf-8")
    return [paragraph.splitlines() for paragraph in text.split("\n\n")]


(_INSTRUCTIONS,), *_EXAMPLES = _paragraphs("prompt.txt")
_RARE_EXAMPLES = _paragraphs("rare_examples.txt")
"""A cue, a sentence and its formula. Shown only before a sentence that has the cue."""
_GLOSSARY_CHARACTERS = 5_000
_TURN_CHARACTERS = 30
"""What a chat template adds to each pair, about."""


def prompt(sentence: str, glossary: Glossary, objections: Sequence[str]) -> list[Message]:
    """A refused formula is not shown, since a small model would only copy it."""
    rare = [pair for cue, *pair in _RARE_EXAMPLES if re.search(cue, sentence, re.IGNORECASE)]
    messages = [Message(role="system", content=_INSTRUCTIONS)]
    for text, formula in [*_EXAMPLES, *_shown(glossary), *rare[:1]]:
        messages += [Message(role="user", content=text), Message(role="assistant", content=formula)]
    notes = [f"(A formula was refused: {objection}.)" for objection in objections]
    return [*messages, Message(role="user", content="\n".join([*notes, sentence]))]


def _shown(glossary: Glossary) -> Iterator[list[str]]:
    """The first pairs that fit. Later sentences still meet their symbols, which come from words."""
    room = _GLOSSARY_CHARACTERS
    for entry in glossary.translations:
        if entry.formula is not None:
            formula = to_text(entry.formula)
            room -= len(entry.text) + len(formula) + _TURN_CHARACTERS
            if room < 0:
                return
            yield [entry.text, formula]
