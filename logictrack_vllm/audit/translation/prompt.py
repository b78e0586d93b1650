"""The translator's prompt. It only ever grows at its end, so the prefix cache holds the rest."""

from collections.abc import Iterable
from importlib.resources import files

from logictrack_vllm.audit.model import Message
from logictrack_vllm.audit.translation.glossary import Glossary
from logictrack_vllm.logic.text import to_text

_INSTRUCTIONS, *_EXAMPLES = (files(__package__) / "prompt.txt").read_text("utf-8").split("\n\n")
_GLOSSARY_CHARACTERS = 5_000


def prompt(sentence: str, glossary: Glossary) -> list[Message]:
    messages = [Message(role="system", content=_INSTRUCTIONS)]
    for example in _EXAMPLES:
        messages += _exchange(*example.splitlines())
    for text, formula in _shown(glossary):
        messages += _exchange(text, formula)
    return [*messages, Message(role="user", content=sentence)]


def repair(sentence: str, reply: str, objection: str) -> list[Message]:
    return [
        Message(role="assistant", content=reply),
        Message(role="user", content=f"Wrong: {objection}. Translate again: {sentence}"),
    ]


def _exchange(sentence: str, formula: str) -> list[Message]:
    return [Message(role="user", content=sentence), Message(role="assistant", content=formula)]


def _shown(glossary: Glossary) -> Iterable[tuple[str, str]]:
    """The first pairs that fit. Later sentences still meet their symbols, which come from words."""
    room = _GLOSSARY_CHARACTERS
    for entry in glossary.translations:
        if entry.formula is not None:
            formula = to_text(entry.formula)
            room -= len(entry.text) + len(formula) + 30
            if room < 0:
                return
            yield entry.text, formula
