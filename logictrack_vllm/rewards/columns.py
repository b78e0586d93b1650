"""The columns of a data set, as problems and gold answers."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat, TrainedFormat
from logictrack_vllm.files import explain
from logictrack_vllm.logic.formula import Comparison, Function, Relation
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import ANSWER, Problem, Statement

Chat = str | Sequence[Mapping[str, Any]]
"""A prompt or a completion, in TRL's standard format or its conversational one."""

PROBLEM_COLUMNS = ("premises", "claim", "options", "question")
_PARTS = PROBLEM_COLUMNS[:3]
GOLD_COLUMN = "answer"


def with_prompt(row: Mapping[str, Any], *, trained: bool = False) -> dict[str, list[Message]]:
    """For `Dataset.map`: a `prompt` that asks for steps. A `trained` reasoner needs less of one."""
    format = TrainedFormat() if trained else LedgerFormat()
    return {"prompt": format.briefing(problem_in(row), "")}


def problem_in(row: Mapping[str, Any]) -> Problem:
    """What the columns do not give is read from `prompt`, as a server reads a request."""
    try:
        given = GivenParts.model_validate({name: row.get(name) or None for name in _PARTS})
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    is_asked = bool(given.premises and (given.claim or given.options))
    prompt = [] if is_asked else row.get("prompt", [])
    question = row.get("question") if given.premises and not is_asked else None
    if isinstance(question, Mapping) and question.get("formula"):
        return _asking_for(given, str(question.get("text") or ""), str(question["formula"]))
    prompt = (question.get("text") if isinstance(question, Mapping) else question) or prompt
    if not isinstance(prompt, Sequence):
        raise ValueError('question: expected a sentence, or an object with "text" and "formula"')
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return given.problem(messages, {}, required=True)


def gold_in(row: Mapping[str, Any], problem: Problem) -> str | None:
    """None for an answer in words to an open question."""
    if (gold := row.get(GOLD_COLUMN)) is None:
        raise ValueError(f"there is no {GOLD_COLUMN}. Give that column, or label_free=True")
    if answer := reader_for(problem).value(str(gold)):
        return answer.value
    if problem.goals:
        allowed = "True, False or Unknown" if problem.claim else "an option's letter"
    elif problem.quantity or re.search(r"\d", str(gold)):
        allowed = "a number such as 1500.50, or a date such as 2027-03-31"
    else:
        return None
    raise ValueError(f"the {GOLD_COLUMN} is {gold!r}, and must be {allowed}")


def reader_for(problem: Problem) -> AnswerReader:
    """Until a model has read an open question, it may ask for a yes or no, or for a value."""
    reader = AnswerReader.of(Ledger.untranslated(problem))
    if not reader.is_open:
        return reader
    asked = problem.quantity.text if problem.quantity else problem.question or ""
    return AnswerReader(claim=True, quantity=True, units=wording_of(problem).lower(), asked=asked)


def wording_of(problem: Problem) -> str:
    return " ".join([*(each.text for each in problem.statements), problem.question or ""])


def _asking_for(given: GivenParts, text: str, term: str) -> Problem:
    try:
        if not text.strip():
            raise ValueError('there is no "text"')
        sought = Comparison(Relation.EQUAL, parse_term(term), Function(ANSWER))
        premises = tuple(each.read() for each in given.premises or ())
        infer_sorts([sought, *(each.formula for each in premises if each.formula)])
    except ValueError as error:
        raise ValueError(f"question: {error}") from None
    return Problem(premises, question=text, quantity=Statement.given(text, sought))
