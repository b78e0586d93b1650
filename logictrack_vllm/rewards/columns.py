"""The columns of a data set, as problems and gold answers."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger.format import LedgerFormat
from logictrack_vllm.audit.methods.ledger.trained import TrainedFormat
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.settings import explain

Chat = str | Sequence[Mapping[str, Any]]
"""A prompt or a completion, in TRL's standard format or its conversational one."""

PROBLEM_COLUMNS = ("premises", "claim", "options")
GOLD_COLUMN = "answer"


def with_prompt(row: Mapping[str, Any], *, trained: bool = False) -> dict[str, list[Message]]:
    """For `Dataset.map`: a `prompt` that asks for steps. A `trained` reasoner needs less of one."""
    format = TrainedFormat() if trained else LedgerFormat()
    return {"prompt": format.briefing(problem_in(row), "")}


def problem_in(row: Mapping[str, Any]) -> Problem:
    """What the columns do not give is read from `prompt`, as a server reads a request."""
    try:
        given = GivenParts.model_validate({name: row.get(name) or None for name in PROBLEM_COLUMNS})
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    prompt = [] if given.premises and (given.claim or given.options) else row.get("prompt", [])
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return given.problem(messages, {}, required=True)


def gold_in(row: Mapping[str, Any], problem: Problem) -> str | None:
    if (gold := row.get(GOLD_COLUMN)) is None:
        raise ValueError(f"there is no {GOLD_COLUMN}. Give that column, or label_free=True")
    if not problem.goals:
        return None
    answer = AnswerReader.of(Ledger.untranslated(problem)).value(str(gold))
    if answer is None:
        allowed = "True, False or Unknown" if problem.claim else "an option's letter"
        raise ValueError(f"the {GOLD_COLUMN} is {gold!r}, and must be {allowed}")
    return answer.value
