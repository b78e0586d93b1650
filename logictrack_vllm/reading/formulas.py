"""Giving a problem its formulas, and later sentences theirs in the same symbols."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from logictrack_vllm.english.layout import Sentence, sentences
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.memo import Memo
from logictrack_vllm.reading.messages import REPLACED
from logictrack_vllm.reading.model import CutOff, Model, ModelError
from logictrack_vllm.reading.placing import placed
from logictrack_vllm.reading.plainness import as_plain, looks_plain, names_strangers, with_read_by
from logictrack_vllm.reading.problem import Problem, ReadBy, Statement
from logictrack_vllm.reading.reader import Reading, Task, Unusable
from logictrack_vllm.reading.translation.translator import (
    Glossary,
    PremiseCache,
    Translation,
    Translator,
)
from logictrack_vllm.settings import Settings

OUTAGE = "the translator failed"
"""How a reason starts that tells of the model being down."""


class Vocabulary(Protocol):
    """The symbols of one problem. It never changes, so that paths of a search can share it."""

    async def translate(self, text: str) -> "tuple[Translation, Vocabulary]":
        """Trouble with the model gives a `fault`, and never raises."""


@dataclass(frozen=True)
class Read:
    """A `fault` says how a model failed, where that is why a sentence is unread."""

    problem: Problem
    vocabulary: Vocabulary
    fault: str | None = None


@dataclass(frozen=True)
class Caches:
    """What all requests share."""

    premises: PremiseCache = field(default_factory=lambda: Memo(0))
    readings: Memo[Reading] = field(default_factory=lambda: Memo(0))
    opinions: Memo[str] = field(default_factory=lambda: Memo(0))


@dataclass(frozen=True)
class Guarded:
    """A sentence at a time, each of which must pass the phrasing guard."""

    translator: Translator
    glossary: Glossary = field(default_factory=Glossary)

    async def translate(self, text: str) -> tuple[Translation, Vocabulary]:
        translation, glossary = await self.translator.sentence(Statement(text), self.glossary)
        return translation, replace(self, glossary=glossary)


@dataclass(frozen=True)
class _Continued:
    """The model reader goes on from its reading. `known` has each sentence so far."""

    model: Model
    reading: Reading
    known: tuple[Translation, ...]

    async def translate(self, text: str) -> tuple[Translation, Vocabulary]:
        if earlier := next((each for each in self.known if _same(each.text, text)), None):
            return replace(earlier, text=text), self
        formulas = [each.formula for each in self.known if each.formula]
        try:
            translation = Translation(text, await self.reading.step(self.model, text, formulas))
        except FormulaError as error:
            translation = Translation(text, None, reason=str(error))
        except ModelError as error:
            return Translation(text, None, reason=_failed(error), fault=True), self
        return translation, replace(self, known=(*self.known, translation))


class Formulas:
    """Reads for one request. Trouble with a model leaves sentences unread, and never raises."""

    def __init__(
        self,
        model: Model,
        trained: Model | None,
        pool: SolverPool,
        settings: Settings,
        caches: Caches,
        salt: str | None = None,
        *,
        guarded: bool = True,
    ) -> None:
        self.translator = Translator(
            trained or model,
            pool,
            repairs=settings.repairs,
            cache=caches.premises,
            salt=salt,
            trained=trained is not None,
            agreement=settings.strict,
            guarded=guarded,
        )
        self._model = model
        self._trained = trained is not None
        self._literal = settings.reading == "literal"
        self._repair = settings.repairs > 0
        self._cache = caches.readings
        self._salt = salt

    def starts_plainly(self, problem: Problem) -> bool:
        """Whether reading a sentence at a time is asked for, or is the surer or cheaper way."""
        if self._literal or self._trained:
            return True
        unread = [each for each in problem.premises if each.formula is None]
        return looks_plain(problem) if unread else bool(problem.goals) and not _unclear(problem)

    async def read(self, problem: Problem) -> Read:
        given = (e if e.read_by or not e.formula else _clients(e) for e in problem.statements)
        problem = problem.restated(given)
        plain = await self.plainly(problem) if self.starts_plainly(problem) else None
        if plain and self._will_do(plain.problem):
            return plain
        try:
            return await self.whole(problem)
        except (Unusable, ModelError) as error:
            fault = _failed(error)
            return replace(
                plain or Read(_unread(problem, fault), Guarded(self.translator)), fault=fault
            )

    async def plainly(self, problem: Problem) -> Read:
        """The premises come first, blind to the question."""
        premises, goals, glossary = await self.translator.problem(problem.premises, problem.goals)
        read = problem.restated(map(_translated, problem.statements, (*premises, *goals)))
        if unclear := _unclear(problem):
            read = replace(read, doubts=(*read.doubts, unclear))
        fault = next((each.reason for each in premises if each.fault), None)
        return Read(with_read_by(read, self._literal), Guarded(self.translator, glossary), fault)

    async def whole(self, problem: Problem, seed: int | None = None) -> Read:
        """Raises `Unusable` or `ModelError`."""
        typed = problem.typed
        given = problem.premises[: typed.given if typed else None]
        known = tuple(each for each in (*given, *problem.goals) if each.formula)
        shared = None
        if typed and typed.system:
            # Blind to the question, so that it is read once for all the requests that share it.
            rules = tuple(each for each in given if each.formula)
            task = Task(_listed(sentences(typed.system)), rules, question=False)
            shared = await self._reading(task, seed)
            known += tuple(Statement(each.words, each.formula) for each in shared.premises)
            try:
                infer_sorts(each.formula for each in known if each.formula)
            except FormulaError as error:
                raise Unusable(
                    f"the system prompt was read in a way that does not fit: {error}"
                ) from None
        texts = [each.text for each in given if each.formula is None]
        texts += _listed(_told(problem, typed.user)) if typed else ()
        if not (typed and typed.asked):
            texts += _question(problem)
        options = tuple(each.text for each in problem.options)
        asked = tuple(each.formula for each in problem.goals if each.formula)
        reading = await self._reading(Task(tuple(texts), known, options, asked=asked), seed)
        read = placed(problem, shared, reading)
        plain, glossary = await asyncio.to_thread(as_plain, problem, read, self._literal)
        if glossary:
            return Read(plain, Guarded(self.translator, glossary))
        lines = (Translation(each.text, each.formula) for each in plain.statements if each.formula)
        return Read(plain, _Continued(self._model, reading, tuple(lines)))

    def _will_do(self, plain: Problem) -> bool:
        if not plain.goals or _unclear(plain) or any(each.formula is None for each in plain.goals):
            return False
        if self._literal and self._trained:
            return True  # The base of a small trained translator would read worse.
        if any(each.formula is None for each in plain.premises):
            return False
        guessed = any(each.read_by is ReadBy.MODEL for each in plain.statements)
        return self._literal or self._trained or not (guessed or names_strangers(plain))

    async def _reading(self, task: Task, seed: int | None) -> Reading:
        key = task, self._model.version, self._repair, seed, self._salt
        read = partial(reader.read, self._model, task, repair=self._repair, seed=seed)
        return await self._cache.get(key, read)


def _unclear(problem: Problem) -> str | None:
    return problem.typed.unclear if problem.typed else None


def _told(problem: Problem, text: str) -> list[Sentence]:
    """Without the options, or a question that was replaced, which could pass for facts."""
    replaced = [each.text for each in problem.set_aside if each.reason == REPLACED]
    asked = [*replaced, *(each.text for each in problem.options)]
    stated = [each.text for each in problem.premises]

    def is_asked(each: Sentence) -> bool:
        if each.line.letter or each.label == "option":
            return each.text not in stated and any(each.text in other for other in asked)
        return each.text not in stated and each.text in replaced

    return [each for each in sentences(text) if not is_asked(each)]


def _listed(found: Iterable[Sentence]) -> tuple[str, ...]:
    """List items keep a mark, since they may belong to the sentence before them."""
    return tuple(
        f"{'- ' * each.line.item}{f'{each.label.title()}: ' if each.label else ''}{each.text}"
        for each in found
    )


def _question(problem: Problem) -> Sequence[str]:
    if problem.claim is None:
        return [problem.question or "Which option follows?"]
    return [problem.question or f"Is this true? {problem.claim.text}"]


def _clients(statement: Statement) -> Statement:
    return replace(statement, read_by=ReadBy.CLIENT)


def _translated(statement: Statement, translation: Translation) -> Statement:
    read_by = statement.read_by if translation.reviewed else None
    return replace(
        statement, formula=translation.formula, reason=translation.reason, read_by=read_by
    )


def _unread(problem: Problem, reason: str) -> Problem:
    lost = (each if each.formula else replace(each, reason=reason) for each in problem.statements)
    return problem.restated(lost)


def _failed(error: Exception) -> str:
    if isinstance(error, CutOff):
        return "the reading was cut off. Shorten the text, or split the problem"
    return f"{OUTAGE}: {error}" if isinstance(error, ModelError) else str(error)


def _same(one: str, other: str) -> bool:
    return one.casefold().rstrip(" .?") == other.casefold().rstrip(" .?")
