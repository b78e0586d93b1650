"""Sentences in a problem's symbols. A model is asked only for one that is not plain."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from logictrack_vllm.english.grammar import MAX_TOKENS, NotPlain
from logictrack_vllm.english.phrasebook import Phrasebook
from logictrack_vllm.english.tokens import tokens
from logictrack_vllm.english.vocabulary import Vocabulary, require_statement
from logictrack_vllm.logic.check import Unsatisfiable
from logictrack_vllm.logic.formula import (
    Compound,
    Connective,
    Formula,
    FormulaError,
    SortError,
    constants,
    predicates,
)
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.logic.shape import symbols
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading import shorthand
from logictrack_vllm.reading.case import own_part, read_back
from logictrack_vllm.reading.model import CutOff, Model, ModelError
from logictrack_vllm.reading.problem import Problem, ReadBy, Statement
from logictrack_vllm.reading.reader import Reading
from logictrack_vllm.settings import Settings


def read_plainly(problem: Problem, *, literal: bool) -> tuple[Problem, Vocabulary]:
    """A sentence that is not plain gets a reason. Premises come first, so no goal shapes them."""
    vocabulary = vocabulary_of(problem.statements, literal=literal)

    def read(each: Statement, *, is_goal: bool) -> Statement:
        if each.formula:
            return attributed(each)
        try:
            if not is_goal:
                require_statement(each.text)
            return replace(
                each, formula=vocabulary.add(each.text, is_asked=is_goal), read_by=ReadBy.GRAMMAR
            )
        except NotPlain as error:
            return replace(each, reason=str(error))

    statements = [read(each, is_goal=False) for each in problem.premises]
    statements += [read(each, is_goal=True) for each in problem.goals]
    try:
        infer_sorts(each.formula for each in statements if each.formula)
    except SortError as error:
        lost = {"formula": None, "read_by": None, "reason": f"its formula does not fit: {error}"}
        statements = [
            replace(each, **lost) if each.read_by is ReadBy.GRAMMAR else each  # type: ignore[arg-type]
            for each in statements
        ]
    return problem.restated(statements), vocabulary


def attributed(each: Statement) -> Statement:
    """A formula that nobody has read is the client's."""
    return replace(each, read_by=ReadBy.CLIENT) if each.formula and not each.read_by else each


def vocabulary_of(statements: Sequence[Statement], *, literal: bool) -> Vocabulary:
    """It has the symbols of those that have a formula."""
    vocabulary = Vocabulary((each.text for each in statements), literal=literal)
    for each in statements:
        if each.formula:
            vocabulary.learn(each.text, each.formula)
    return vocabulary


def names_strangers(problem: Problem) -> bool:
    """Whether a goal has a symbol that no premise has, as a paraphrase would."""
    read = (each.formula for each in problem.goals if each.read_by is not ReadBy.CLIENT)
    unseen = {name for each in read if each for name in predicates(each) | constants(each)}
    for premise in reversed(problem.premises):
        if unseen and premise.formula:
            unseen -= predicates(premise.formula) | constants(premise.formula)
    return bool(unseen)


OUTAGE = "the translator failed"
"""How a reason starts that tells of the model being down."""


@dataclass(frozen=True)
class Translation:
    """With no `formula` it failed, and `reason` says why. A `fault` is ours, not the sentence's.

    A `text` is what to show in the place of the sentence.
    """

    formula: Formula | None
    read_by: ReadBy | None = None
    reason: str | None = None
    fault: bool = False
    text: str | None = None


@dataclass(frozen=True)
class Models:
    """`trained` is an adapter that was trained on single sentences, and knows their shorthand.

    `reader` is one that reads whole problems. Steps and the second opinion stay with `general`.
    """

    general: Model
    trained: Model | None
    pool: SolverPool
    settings: Settings
    reader: Model | None = None


class PlainReader:
    """Reads later sentences in the symbols of a problem that has been read, with no model."""

    def __init__(self, problem: Problem, literal: bool, vocabulary: Vocabulary | None) -> None:
        self.known = [each for each in problem.statements if each.formula]
        self.back = read_back(own_part(problem), problem.policy) if problem.policy else None
        self.phrasebook = Phrasebook(_stated(problem.premises), _stated(problem.goals), self.back)
        self._literal = literal
        self._given = vocabulary

    def read(self, text: str, *, known_only: bool) -> Translation:
        """Raises `NotPlain`."""
        if formula := self.phrasebook.find(text):
            return Translation(formula, ReadBy.GRAMMAR)
        if earlier := self._by_text.get(_key(text)):
            return Translation(earlier.formula, earlier.read_by)
        require_statement(text)
        return Translation(self.vocabulary.read(text, known_only=known_only), ReadBy.GRAMMAR)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self._given or vocabulary_of(self.known, literal=self._literal)

    @cached_property
    def names(self) -> set[str]:
        return {node.name for each in self.known if each.formula for node in symbols(each.formula)}

    @cached_property
    def _by_text(self) -> dict[str, Statement]:
        return {_key(each.text): each for each in reversed(self.known)}


class Translator:
    """For a problem that has been read: by the model's `reading`, or else in this `vocabulary`.

    Trouble with a model gives a `fault`, and never raises.
    """

    def __init__(
        self,
        problem: Problem,
        models: Models,
        *,
        vocabulary: Vocabulary | None = None,
        reading: Reading | None = None,
    ) -> None:
        self._plain = PlainReader(problem, models.settings.reading == "literal", vocabulary)
        self.phrasebook = self._plain.phrasebook
        self._models = models
        self._reading = reading
        self._asked: dict[str, Translation] = {}

    @property
    def is_whole(self) -> bool:
        """Whether the model read the problem as a whole."""
        return self._reading is not None

    async def translate(self, text: str) -> Translation:
        try:
            # A model that read the problem also knows which other words mean the same.
            return self._plain.read(text, known_only=self.is_whole)
        except NotPlain as cause:
            if (translation := self._asked.get(text)) is None or translation.fault:
                translation = self._asked[text] = await self.ask(text, str(cause))
            return translation

    def of_the_problem(self, text: str) -> Formula | None:
        """A plain sentence's formula, unless it may be a remark or a hedge.

        A puzzle's thing may have a new property of one word: "Mara is a cook", but not "The proof
        is short" or "Mara must be insured".
        """
        with suppress(NotPlain):
            require_statement(text)
            is_puzzle = self._models.settings.reading == "literal" and not self.is_whole
            formula = self._plain.read(text, known_only=not is_puzzle).formula
            assert formula
            things, new = constants(formula), predicates(formula) - self._plain.names
            if things <= self._plain.names and (not new or (things and "_" not in "".join(new))):
                return formula
        return None

    async def ask(self, text: str, cause: str) -> Translation:
        settings = self._models.settings
        try:
            draws = (self._draw(text, n) for n in range(settings.strict))
            first, *others = (
                await asyncio.gather(*draws) if self._is_trained else [await next(draws)]
            )
            for other in others:
                await _require_same(self._models.pool, first, other)
        except CutOff:
            return Translation(None, reason="the translation was cut off", fault=True)
        except (ModelError, SolverError) as error:
            return Translation(None, reason=f"{OUTAGE}: {error}", fault=True)
        except FormulaError as error:
            return Translation(None, reason=f"{cause}, and {error}")
        # A client can talk to the model, and must not get a step's words past a rule set.
        shown = self._plain.back.sentence(first) if self._plain.back else None
        return Translation(first, ReadBy.MODEL, text=shown)

    @property
    def _is_trained(self) -> bool:
        return self._models.trained is not None and not self.is_whole

    async def _draw(self, text: str, draw: int) -> Formula:
        """Draw 0 is the model's likeliest. A trained one is sampled again after a refusal."""
        attempts = self._models.settings.repairs + 1 if self._is_trained else 1
        for seed in range(draw * attempts, (draw + 1) * attempts - 1):
            with suppress(FormulaError, CutOff):
                return await self._attempt(text, seed)
        return await self._attempt(text, (draw + 1) * attempts - 1)

    async def _attempt(self, text: str, seed: int) -> Formula:
        known = [each.formula for each in self._plain.known if each.formula]
        if self._reading:
            return await self._reading.step(self._models.general, text, known)
        if trained := self._models.trained:
            formula = self._plain.vocabulary.adopt(await _shorthand(trained, text, seed))
            infer_sorts([*known, formula])
        else:
            formula = await Reading.of(self._plain.known).step(self._models.general, text, known)
        if mismatch := self._plain.vocabulary.mismatch(text, formula):
            raise FormulaError(f"the model's `{to_text(formula)}` was refused: {mismatch}")
        return formula


async def _shorthand(model: Model, text: str, seed: int) -> Formula:
    grammar = shorthand.grammar(text) if len(tokens(text)) <= MAX_TOKENS else None
    if grammar is None:
        raise FormulaError("the translator's adapter cannot take it")
    # Room for each word of the sentence, and for the brackets that an atom puts around it.
    limit = 32 + len(text) // 2
    messages = shorthand.prompt(text)
    return shorthand.read(
        await model.reply(messages, grammar=grammar, max_tokens=limit, seed=seed or None)
    )


async def _require_same(pool: SolverPool, first: Formula, other: Formula) -> None:
    differ = {"differ": Compound(Connective.XOR, first, other)}
    if first != other and not isinstance(await pool.check(differ, scenario=False), Unsatisfiable):
        raise FormulaError(f"the translations `{to_text(first)}` and `{to_text(other)}` disagree")


def _stated(statements: Sequence[Statement]) -> list[tuple[str, Formula]]:
    return [(each.text, each.formula) for each in statements if each.formula]


def _key(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(" .?!;")
