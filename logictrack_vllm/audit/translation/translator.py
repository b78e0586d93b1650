"""Sentences in, formulas out: ask the model, check its reply, and ask again if it is refused."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

from cachetools import LRUCache

from logictrack_vllm.audit.model import CutOff, Model, ModelError
from logictrack_vllm.audit.problem import Statement
from logictrack_vllm.audit.translation.glossary import Glossary, Translation
from logictrack_vllm.audit.translation.grammar import grammar
from logictrack_vllm.audit.translation.guards import objection
from logictrack_vllm.audit.translation.prompt import prompt, repair
from logictrack_vllm.audit.translation.spelling import respell
from logictrack_vllm.audit.translation.words import Words, split
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.sorts import infer_sorts

__all__ = ["Glossary", "PremiseCache", "Translation", "Translator"]

MAX_WORDS = 60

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
        self, model: Model, *, repairs: int, cache: PremiseCache, salt: str | None = None
    ) -> None:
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
        for index, premise in sorted(enumerate(premises), key=lambda p: p[1].formula is None):
            done[index], glossary = await self.sentence(premise, glossary)
        result = tuple(done[index] for index in range(len(premises))), glossary
        self._cache.put(key, result)
        return result

    async def sentence(
        self, statement: Statement, glossary: Glossary
    ) -> tuple[Translation, Glossary]:
        """Translate in the glossary's vocabulary, and add the result to it."""
        if statement.formula is not None:
            translation = Translation(statement.text, statement.formula, reviewed=True)
            return translation, glossary.add(translation)
        if earlier := glossary.find(statement.text):
            return replace(earlier, text=statement.text), glossary
        translation = await self._translate(statement.text, glossary)
        return translation, glossary if translation.fault else glossary.add(translation)

    async def _translate(self, text: str, glossary: Glossary) -> Translation:
        words = split(text)
        if len(words) > MAX_WORDS or not any(word.content for word in words):
            return Translation(text, None, reason="the sentence is too long, or says nothing")
        messages, pattern = prompt(text, glossary), grammar(words)
        reason, fault = "", True
        for _ in range(self._repairs + 1):
            try:
                reply = await self._model.reply(
                    messages, grammar=pattern, max_tokens=24 + 5 * len(words)
                )
                return Translation(text, _checked(reply, words, glossary))
            except CutOff:
                reason = reason or "the translation was cut off"
            except ModelError as error:
                return Translation(text, None, reason=f"the translator failed: {error}", fault=True)
            except FormulaError as error:
                reason, fault = f"{reply} was refused: {error}", False
                messages = messages + repair(text, reply, str(error))
        return Translation(text, None, reason=reason, fault=fault)


def _checked(reply: str, words: Words, glossary: Glossary) -> Formula:
    formula = parse(re.sub(r"```\w*|`|\.\s*$", "", reply))
    formula = respell(words, glossary.spelled_out(words, formula))
    if refusal := objection(words, formula):
        raise FormulaError(refusal)
    formula = glossary.adopt(formula)
    infer_sorts([*glossary.formulas, formula])
    return formula
