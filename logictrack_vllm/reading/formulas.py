"""Giving a problem its formulas, and later sentences theirs in the same symbols."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from logictrack_vllm.english.layout import Sentence, sentences
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.case import CaseTask, are_known, confined, own_part
from logictrack_vllm.reading.memo import Memo
from logictrack_vllm.reading.messages import REPLACED
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.placing import placed
from logictrack_vllm.reading.plainly import attributed, names_strangers, read_plainly, vocabulary_of
from logictrack_vllm.reading.problem import Problem, ReadBy, Statement
from logictrack_vllm.reading.reader import Reading, Task, Unusable
from logictrack_vllm.reading.translator import OUTAGE, Models, Translator


@dataclass(frozen=True)
class Read:
    """A `fault` says how a model failed, where that is why a sentence is unread."""

    problem: Problem
    translator: Translator
    fault: str | None = None


@dataclass(frozen=True)
class Caches:
    """What all requests share."""

    readings: Memo[Reading] = field(default_factory=lambda: Memo(0))
    opinions: Memo[str] = field(default_factory=lambda: Memo(0))


class Formulas:
    """Reads for one request: by the grammar if that will do, and else by a model."""

    def __init__(self, models: Models, caches: Caches, salt: str | None = None) -> None:
        self._models = models
        self._literal = models.settings.reading == "literal"
        self._repair = models.settings.repairs > 0
        self._cache = caches.readings
        self._salt = salt

    async def plainly(self, problem: Problem) -> Read:
        read, vocabulary = await asyncio.to_thread(read_plainly, problem, literal=self._literal)
        if unclear := _unclear(problem):
            read = replace(read, doubts=(*read.doubts, unclear))
        if problem.policy:
            read = confined(own_part(read), problem.policy)
        return Read(read, Translator(read, self._models, vocabulary=vocabulary))

    def will_do(self, read: Read) -> bool:
        """Whether reading a sentence at a time has lost nothing."""
        problem = read.problem
        own = own_part(problem).statements
        is_whole = problem.goals and all(each.formula for each in own)
        is_linked = self._literal or not names_strangers(problem)
        parsed = [each for each in own if each.read_by is ReadBy.GRAMMAR]
        if parsed and (policy := problem.policy):
            # The grammar goes by a symbol's name, and a model's names are not English.
            is_linked &= are_known(parsed, policy) and not policy.glossary.subject
        return bool(is_whole) and is_linked and not _unclear(problem)

    async def by_model(self, problem: Problem, plain: Read) -> Read:
        """Trouble with a model leaves what is not `plain` unread, and never raises."""
        if self._models.trained and problem.goals and not (_unclear(problem) or problem.policy):
            plain = await self.by_sentence(plain)
            # The base of a small trained translator would read a puzzle worse.
            is_asked = all(each.formula for each in plain.problem.goals)
            if self.will_do(plain) or (self._literal and is_asked):
                return plain
        try:
            return await self.whole(problem)
        except (Unusable, ModelError) as error:
            fault = _failed(error)
            # Unless the model is at fault, the writer is best told why a sentence is not plain.
            read = plain.problem if isinstance(error, Unusable) else _unread(plain.problem, fault)
            return replace(plain, problem=read, fault=fault)

    async def by_sentence(self, plain: Read) -> Read:
        """The trained translator takes each sentence that the grammar left, all at once."""
        left = {
            each.text: str(each.reason) for each in plain.problem.statements if not each.formula
        }
        asked = await asyncio.gather(*(plain.translator.ask(*each) for each in left.items()))
        found = dict(zip(left, asked, strict=True))
        vocabulary = vocabulary_of(plain.problem.statements, literal=self._literal)
        fitting = [each.formula for each in plain.problem.statements if each.formula]

        def mended(each: Statement) -> Statement:
            if each.formula or (formula := found[each.text].formula) is None:
                return each if each.formula else replace(each, reason=found[each.text].reason)
            try:
                infer_sorts([*fitting, formula := vocabulary.adopt(formula)])
            except FormulaError as error:
                return replace(each, reason=f"its formula does not fit: {error}")
            fitting.append(formula)
            vocabulary.learn(each.text, formula)
            return replace(each, formula=formula, read_by=ReadBy.MODEL, reason=None)

        problem = await asyncio.to_thread(
            plain.problem.restated, map(mended, plain.problem.statements)
        )
        fault = next((each.reason for each in asked if each.fault), None)
        return Read(problem, Translator(problem, self._models, vocabulary=vocabulary), fault)

    async def whole(self, problem: Problem, seed: int | None = None) -> Read:
        """Raises `Unusable` or `ModelError`."""
        problem = own_part(problem.restated(map(attributed, problem.statements)))
        typed, policy = problem.typed, problem.policy
        given = problem.premises[: typed.given if typed else None]
        known = tuple(each for each in (*given, *problem.goals) if each.formula)
        shared = None
        if typed and typed.system and not policy:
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
        reading = await self._reading(task_for(problem, known), seed)
        read = placed(problem, shared, reading)
        read = confined(read, policy) if policy else read
        return Read(read, Translator(read, self._models, reading=reading))

    async def _reading(self, task: Task, seed: int | None) -> Reading:
        model = self._models.reader or self._models.general
        key = task, model.version, self._repair, seed, self._salt
        read = partial(reader.read, model, task, repair=self._repair, seed=seed)
        return await self._cache.get(key, read)


def task_for(problem: Problem, known: tuple[Statement, ...] = ()) -> Task:
    """What the reader is asked of a problem's own part."""
    typed, policy = problem.typed, problem.policy
    given = problem.premises[: typed.given if typed else None]
    texts = [each.text for each in given if each.formula is None]
    texts += _listed(sentences(typed.system)) if typed and policy else ()
    texts += _listed(_told(problem, typed.user)) if typed else ()
    if not (typed and typed.asked):
        texts += _question(problem)
    options = tuple(each.text for each in problem.options)
    asked = tuple(each.formula for each in problem.goals if each.formula)
    if policy:
        known = (*policy.premises, *known)
    task_of = partial(CaseTask, policy=policy) if policy else Task
    return task_of(tuple(texts), known, options, asked=asked)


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


def _unread(problem: Problem, reason: str) -> Problem:
    lost = (each if each.formula else replace(each, reason=reason) for each in problem.statements)
    return problem.restated(lost)


def _failed(error: Exception) -> str:
    if isinstance(error, CutOff):
        return "the reading was cut off. Shorten the text, or split the problem"
    return f"{OUTAGE}: {error}" if isinstance(error, ModelError) else str(error)
