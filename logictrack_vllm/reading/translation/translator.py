"""Sentences in, formulas out, in one vocabulary a problem."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.memo import Memo
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.reading.translation.admission import admitted
from logictrack_vllm.reading.translation.agreement import agreed
from logictrack_vllm.reading.translation.asking import Asker
from logictrack_vllm.reading.translation.glossary import Glossary, Translation

__all__ = ["Glossary", "PremiseCache", "Translation", "Translator"]

Premises = tuple[tuple[Translation, ...], Glossary]
PremiseCache = Memo[Premises]
"""The premise lists that were last translated, shared by all requests."""


class Translator:
    """Translates for one request. Trouble with the model gives a `fault`, and never raises.

    `agreement` is how many translations of a sentence must be equivalent, which `pool` decides.
    """

    def __init__(
        self,
        model: Model,
        pool: SolverPool,
        *,
        repairs: int,
        cache: PremiseCache,
        salt: str | None = None,
        trained: bool = False,
        agreement: int = 1,
        guarded: bool = True,
    ) -> None:
        self._asker = Asker(model, trained, repairs, guarded)
        self._agreement = agreement
        self._pool = pool
        self._cache = cache
        self._salt = salt

    async def problem(
        self, premises: Sequence[Statement], goals: Sequence[Statement]
    ) -> tuple[Sequence[Translation], Sequence[Translation], Glossary]:
        """The premises come first into the glossary, so that no goal can shape them."""
        # Reviewed symbols change what the guards accept, so then a goal has to wait for them.
        early = () if any(premise.formula for premise in premises) else goals
        (given, glossary), drafts = await asyncio.gather(
            self.premises(premises), self._drafts(early, Glossary())
        )
        translations = []
        for goal in goals:
            translation, glossary = await self.sentence(goal, glossary, drafts.get(goal.text))
            translations.append(translation)
        return given, translations, glossary

    async def premises(self, premises: Sequence[Statement]) -> Premises:
        """One translation a premise, in order. Reviewed formulas must agree in their sorts."""
        listed = tuple((premise.text, premise.formula) for premise in premises)
        key = (listed, self._asker.model.version, self._asker.repairs, self._agreement, self._salt)
        return await self._cache.get(key, partial(self._premises, premises), keep=_faultless)

    async def _premises(self, premises: Sequence[Statement]) -> Premises:
        glossary, done = Glossary(), {}
        for index, premise in enumerate(premises):
            if premise.formula is not None:
                done[index] = Translation(premise.text, premise.formula, reviewed=True)
                glossary = glossary.add(done[index])
                # Reading hundreds of them takes a second, which other requests must not wait for.
                await asyncio.sleep(0)
        drafts = await self._drafts(premises, glossary)
        for index, premise in enumerate(premises):
            if premise.formula is None:
                draft = drafts.get(premise.text)
                done[index], glossary = await self.sentence(premise, glossary, draft)
        return tuple(done[index] for index in range(len(premises))), glossary

    async def sentence(
        self, statement: Statement, glossary: Glossary, draft: Translation | None = None
    ) -> tuple[Translation, Glossary]:
        """Translate in the glossary's vocabulary, and add the result to it."""
        if statement.formula is not None:
            translation = _reviewed(statement.text, statement.formula, glossary)
        elif earlier := glossary.find(statement.text):
            return replace(earlier, text=statement.text), glossary
        elif draft:
            translation = _joined(draft, glossary)
            await asyncio.sleep(0)
        else:
            translation = await self._translate(statement.text, glossary)
        # A fault says nothing about the sentence, which deserves another try if it comes again.
        return translation, glossary if translation.fault else glossary.add(translation)

    async def _drafts(
        self, statements: Sequence[Statement], glossary: Glossary
    ) -> dict[str, Translation]:
        """A trained translator sees one sentence alone, so it can take them all at once."""
        if not self._asker.trained:
            return {}
        texts = dict.fromkeys(each.text for each in statements if each.formula is None)
        drafts = await asyncio.gather(*(self._translate(text, glossary) for text in texts))
        return dict(zip(texts, drafts, strict=True))

    async def _translate(self, text: str, glossary: Glossary) -> Translation:
        first = await self._asker.translate(text, glossary)
        if first.formula is None or self._agreement == 1:
            return first
        draws = (self._asker.translate(text, glossary, draw) for draw in range(1, self._agreement))
        return await agreed(self._pool, first, await asyncio.gather(*draws))


def _faultless(premises: Premises) -> bool:
    return not any(translation.fault for translation in premises[0])


def _joined(draft: Translation, glossary: Glossary) -> Translation:
    """A draft knows nothing of the sentences that were translated beside it."""
    if draft.formula is None:
        return draft
    try:
        return replace(draft, formula=admitted(draft.formula, draft.text, glossary))
    except FormulaError as error:
        return _refused(draft.text, draft.formula, error)


def _reviewed(text: str, formula: Formula, glossary: Glossary) -> Translation:
    try:
        glossary.check_sorts(formula)
    except FormulaError as error:
        return _refused(text, formula, error)
    return Translation(text, formula, reviewed=True)


def _refused(text: str, formula: Formula, error: FormulaError) -> Translation:
    return Translation(text, None, reason=f"`{to_text(formula)}` was refused: {error}")
