"""From the model reader's lines to a problem's statements. Every sentence is accounted for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from logictrack_vllm.logic.shape import join
from logictrack_vllm.reading.messages import EARLIER
from logictrack_vllm.reading.problem import NOT_NEEDED, Problem, ReadBy, SetAside, Statement
from logictrack_vllm.reading.reader import Line, Reading, sought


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


def _statement(line: Line, reading: Reading) -> Statement:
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


def _options(options: Sequence[Statement], lines: Sequence[Line]) -> tuple[Statement, ...]:
    pairs = zip(options, lines, strict=True)
    return tuple(option if option.formula else _goal(option, line) for option, line in pairs)


def _goal(asked: Statement, line: Line) -> Statement:
    if line.formula is None:
        return replace(asked, reason=line.reason)
    typed = asked.text if asked.text != line.words else None
    return Statement(line.words, line.formula, typed, ReadBy.MODEL)
