"""Sentences in, formulas out: ask the model, check its reply, and ask again if it is refused."""

import asyncio
import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from cachetools import LRUCache

from logictrack_vllm.audit.model import CutOff, Model, ModelError
from logictrack_vllm.audit.problem import Statement
from logictrack_vllm.audit.translation.glossary import Glossary, Translation
from logictrack_vllm.audit.translation.grammar import grammar
from logictrack_vllm.audit.translation.guards import (
    GUARDS,
    MAX_WORDS,
    Guard,
    is_checkable,
    objection,
)
from logictrack_vllm.audit.translation.prompt import prompt
from logictrack_vllm.audit.translation.spelling import respell
from logictrack_vllm.audit.translation.words import split
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import to_text

__all__ = ["Glossary", "PremiseCache", "Translation", "Translator"]

_WRAPPING = re.compile(r"```(?:\w+\n)?|`|^\s*formula:|\.\s*$", re.IGNORECASE)
"""What a model that ignores the grammar puts around a formula."""

Premises = tuple[tuple[Translation, ...], Glossary]


class PremiseCache:
    """The last `size` premise lists that were translated, shared by all requests."""

    def __init__(self, size: int) -> None:
        self._entries: LRUCache[Hashable, Premises] = LRUCache(size)

    def get(self, key: Hashable) -> Premises | None:
        return self._entries.get(key)

    def put(self, key: Hashable, premises: Premises) -> None:
        if self._entries.maxsize and not any(entry.fault for entry in premises[0]):
            self._entries[key] = premises


class Translator:
    """Translates for one request. Trouble with the model gives a `fault`, and never raises."""

    def __init__(
        self,
        model: Model,
        *,
        repairs: int,
        cache: PremiseCache,
        salt: str | None = None,
        trained: bool = False,
        agreement: int = 1,
        guards: Collection[Guard] = GUARDS.values(),
    ) -> None:
        self._trained = trained
        self._agreement = agreement
        self._guards = guards
        self._model = model
        self._repairs = repairs
        self._cache = cache
        self._salt = salt

    async def premises(self, premises: Sequence[Statement]) -> Premises:
        """One translation a premise, in order. Reviewed formulas must agree in their sorts."""
        listed = tuple((premise.text, premise.formula) for premise in premises)
        key = (listed, self._model.version, self._repairs, self._salt)
        if cached := self._cache.get(key):
            return cached
        glossary, done = Glossary(), {}
        for index, premise in enumerate(premises):
            if premise.formula is not None:
                done[index] = Translation(premise.text, premise.formula, reviewed=True)
                glossary = glossary.add(done[index])
                # Reading hundreds of them takes a second, which other requests must not wait for.
                await asyncio.sleep(0)
        for index, premise in enumerate(premises):
            if premise.formula is None:
                done[index], glossary = await self.sentence(premise, glossary)
        result = tuple(done[index] for index in range(len(premises))), glossary
        self._cache.put(key, result)
        return result

    async def sentence(
        self, statement: Statement, glossary: Glossary
    ) -> tuple[Translation, Glossary]:
        """Translate in the glossary's vocabulary, and add the result to it."""
        if statement.formula is not None:
            translation = _reviewed(statement.text, statement.formula, glossary)
        elif earlier := glossary.find(statement.text):
            return replace(earlier, text=statement.text), glossary
        else:
            translation = await self._translate(statement.text, glossary)
        # A fault says nothing about the sentence, which deserves another try if it comes again.
        return translation, glossary if translation.fault else glossary.add(translation)

    async def _translate(self, text: str, glossary: Glossary) -> Translation:
        words = split(text)
        pattern = grammar(words) if len(words) <= MAX_WORDS else None
        if pattern is None:
            return Translation(text, None, reason="the sentence is too long, or names no subject")
        objections: list[str] = []
        failure = Translation(text, None, reason="the translation was cut off", fault=True)
        for _ in range(self._repairs + 1):
            messages = prompt(text, glossary, objections)
            try:
                reply = await self._model.reply(
                    messages, grammar=pattern, max_tokens=_max_tokens(text)
                )
                return Translation(text, checked(reply, text, glossary, self._guards))
            except CutOff:
                refusal = "it was too long"
            except ModelError as error:
                return Translation(text, None, reason=f"the translator failed: {error}", fault=True)
            except FormulaError as error:
                refusal = str(error)
                failure = Translation(text, None, reason=f"`{reply}` was refused: {refusal}")
            if refusal in objections:
                # The next prompt would be this one again, and so would the reply.
                break
            objections.append(refusal)
        return failure


def checked(
    reply: str, text: str, glossary: Glossary, guards: Collection[Guard] = GUARDS.values()
) -> Formula:
    """The reply as a formula in the glossary's symbols, or a `FormulaError` with the objection."""
    words, formula = split(text), parse(_WRAPPING.sub("", reply))
    if not is_checkable(words, formula):
        raise FormulaError("it is too long, or a name in it is blank")
    formula = respell(words, glossary.spelled_out(formula, text))
    if refusal := objection(words, formula, guards):
        raise FormulaError(refusal)
    formula = glossary.adopt(formula)
    if homonym := glossary.homonym(formula, text):
        raise FormulaError(f'"{homonym}" would mean both what someone is and what they do')
    # What is shown must read back as what is proved, even if a constant is called `x`.
    if parse(to_text(formula)) != formula:
        raise FormulaError("a name in it is also a variable")
    infer_sorts([*glossary.formulas, formula])
    return formula


def _reviewed(text: str, formula: Formula, glossary: Glossary) -> Translation:
    try:
        infer_sorts([*glossary.formulas, formula])
    except FormulaError as error:
        return Translation(text, None, reason=f"`{to_text(formula)}` was refused: {error}")
    return Translation(text, formula, reviewed=True)


def _max_tokens(text: str) -> int:
    """Room for each word of the sentence, and for the brackets that an atom puts around it."""
    return 32 + len(text) // 2
