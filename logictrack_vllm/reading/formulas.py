"""Giving a problem its formulas, and later sentences theirs in the same symbols."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from logictrack_vllm.english.layout import TypedSentence, sentences
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.shape import join
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.case import CaseTask, are_known, confined, own_part
from logictrack_vllm.reading.messages import EARLIER, REPLACED
from logictrack_vllm.reading.model import CutOff, Memo, ModelError
from logictrack_vllm.reading.problem import NOT_NEEDED, Problem, ReadBy, SetAside, Statement
from logictrack_vllm.reading.reader import Reading, ReadLine, Task, Unusable, sought
from logictrack_vllm.reading.translator import (
    OUTAGE,
    Models,
    Translator,
    attributed,
    names_strangers,
    read_plainly,
    vocabulary_of,
)


def placed(problem: Problem, shared: Reading | None, reading: Reading) -> Problem:
    """Premises that were given outright keep their places, and so their ids."""
    given = problem.premises[: problem.typed.given if problem.typed else None]
    unread = sum(each.formula is None for each in given)
    places = iter(range(unread))
    premises = [each if each.formula else _given(each, next(places), reading) for each in given]
    # The reader has seen the earlier questions too, and accounts for them anew.
    aside = [each for each in problem.set_aside if each.reason != EARLIER]
    for each, first in ((shared, 0), (reading, unread)):
        if each:
            own = (line for line in each.premises if min(line.sources, default=first) >= first)
            # An assumption that has no formula loses nothing of the text.
            premises += [_statement(line, each) for line in own if line.sources or line.formula]
            aside += _unused(each, first, problem)
    return _asking(replace(problem, premises=tuple(premises), set_aside=tuple(aside)), reading)


def _given(premise: Statement, place: int, reading: Reading) -> Statement:
    """It has all the lines that start at it. With none, it was read and found to add nothing."""
    lines = [line for line in reading.premises if line.sources[:1] == (place,)]
    if failed := next((line for line in lines if line.formula is None), None):
        return replace(premise, reason=failed.reason)
    if formulas := [line.formula for line in lines if line.formula]:
        return replace(premise, formula=join(formulas), read_by=ReadBy.MODEL)
    folded = any(place in line.sources for line in reading.premises)
    reason = "it is part of an earlier premise's formula" if folded else NOT_NEEDED
    return replace(premise, read_by=ReadBy.MODEL, reason=reason)


def _statement(line: ReadLine, reading: Reading) -> Statement:
    source = " ".join(reading.task.sentences[at].removeprefix("- ") for at in line.sources)
    if line.formula is None:
        return Statement(source, reason=line.reason)
    typed = source if source and source != line.words else None
    return Statement(line.words, line.formula, typed, ReadBy.MODEL, assumed=not source)


def _unused(reading: Reading, first: int, problem: Problem) -> Iterator[SetAside]:
    """Where a goal came with its formula, the reader's line for it is unused, and uses nothing."""
    goals = () if any(each.formula for each in problem.goals) else reading.goals
    cited = {at for line in (*reading.premises, *goals) for at in line.sources}
    sentences = reading.task.sentences
    if reading.task.question and not (problem.typed and problem.typed.asked):
        cited.add(len(sentences) - 1)  # It is our own, and asks for the goal that was given.
    for at, text in enumerate(sentences[first:], first):
        bare = text.removeprefix("- ").removeprefix("Question: ")
        if at not in cited and bare != problem.question:
            yield SetAside(bare, NOT_NEEDED)


def _asking(problem: Problem, reading: Reading) -> Problem:
    if problem.options:
        return replace(problem, options=_options(problem.options, reading.goals))
    (line,) = reading.goals
    if problem.claim and problem.claim.formula:
        return problem
    is_typed = problem.typed is not None and problem.typed.asked
    if line.formula is None and not line.fault and (is_typed or not problem.claim):
        return replace(problem, claim=None, question=problem.question or _asked(problem))
    if sought(line.formula) and problem.claim and not is_typed:
        line = line.refused("it was read as asking for an amount")
    goal = _goal(Statement(problem.question or _asked(problem)), line)
    if sought(line.formula):
        return replace(problem, claim=None, quantity=goal)
    if problem.claim and not is_typed:
        goal = replace(goal, text=problem.claim.text, typed=problem.claim.typed)
    return replace(problem, claim=goal)


def _asked(problem: Problem) -> str:
    return problem.claim.text if problem.claim else ""


def _options(options: Sequence[Statement], lines: Sequence[ReadLine]) -> tuple[Statement, ...]:
    pairs = zip(options, lines, strict=True)
    return tuple(option if option.formula else _goal(option, line) for option, line in pairs)


def _goal(asked: Statement, line: ReadLine) -> Statement:
    if line.formula is None:
        return replace(asked, reason=line.reason)
    typed = asked.text if asked.text != line.words else None
    return Statement(line.words, line.formula, typed, ReadBy.MODEL)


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
        return await self._cache.get(key, read, keep=lambda reading: reading.final)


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


def _told(problem: Problem, text: str) -> list[TypedSentence]:
    """Without the options, or a question that was replaced, which could pass for facts."""
    replaced = [each.text for each in problem.set_aside if each.reason == REPLACED]
    asked = [*replaced, *(each.text for each in problem.options)]
    stated = [each.text for each in problem.premises]

    def is_asked(each: TypedSentence) -> bool:
        if each.line.letter or each.label == "option":
            return each.text not in stated and any(each.text in other for other in asked)
        return each.text not in stated and each.text in replaced

    return [each for each in sentences(text) if not is_asked(each)]


def _listed(found: Iterable[TypedSentence]) -> tuple[str, ...]:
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
