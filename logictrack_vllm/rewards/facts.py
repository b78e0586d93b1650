"""A translator that needs no model. It knows one kind of sentence: a fact, or its negation."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

from logictrack_vllm.logic.formula import Atom, Formula, FormulaError, Function, Not
from logictrack_vllm.logic.shape import symbols
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.translation.admission import checked
from logictrack_vllm.reading.translation.glossary import Glossary, Translation
from logictrack_vllm.reading.translation.words import split

MAX_CONTENT_WORDS = 12


class Facts:
    """Implements `Model` for one problem. It tries each way to cut a sentence into a subject, a
    predicate and an object, and the guards decide, as they do for any translator."""

    version = "facts"

    def __init__(self, problem: Problem) -> None:
        given = (*problem.premises, *problem.goals)
        reviewed = (Translation(each.text, each.formula, reviewed=True) for each in given)
        self._glossary = reduce(Glossary.add, reviewed, Glossary())
        self._known = {name for formula in self._glossary.formulas for name in _names(formula)}

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        """Of the readings that pass, the one that adds least to the problem's symbols."""
        text = messages[-1]["content"]
        strangers = {}
        for formula in _readings(text):
            with suppress(FormulaError):
                admitted = checked(formula, text, self._glossary)
                strangers[formula] = len(_names(admitted) - self._known)
        return to_text(min(strangers, key=strangers.__getitem__)) if strangers else ""


class Refusal:
    """A judge for where there is none: it accepts no assumption."""

    version = "refusal"

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        return "No"


def _readings(text: str) -> Iterator[Formula]:
    words = [word.text for word in split(text) if word.content]
    if len(words) > MAX_CONTENT_WORDS:
        return
    for start in range(1, len(words)):
        for end in range(start + 1, len(words) + 1):
            things = (Function("_".join(part)) for part in (words[:start], words[end:]) if part)
            atom = Atom("_".join(words[start:end]), tuple(things))
            yield from (atom, Not(atom))


def _names(formula: Formula) -> set[tuple[str, int]]:
    return {(symbol.name, len(symbol.args)) for symbol in symbols(formula)}
