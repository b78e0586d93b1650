"""The `logictrack` field of a chat request, and the problem that the request poses."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StringConstraints,
    ValidationError,
)

from logictrack_vllm.audit.problem import Problem, ProblemError, Statement
from logictrack_vllm.audit.reading.reader import MAX_OPTIONS, MAX_PREMISES, read_problem
from logictrack_vllm.audit.trace import FormulaField
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.settings import MAX_RETRIES, explain


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Statement(_Strict):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    formula: FormulaField | None = None

    def read(self) -> Statement:
        return Statement(" ".join(self.text.split()), self.formula)


def _text_or_object(value: object) -> object:
    if not isinstance(value, str | dict):
        raise ValueError('expected a sentence, or an object with "text" and "formula"')
    return {"text": value} if isinstance(value, str) else value


_Given = Annotated[_Statement, BeforeValidator(_text_or_object)]


class Options(_Strict):
    premises: list[_Given] | None = Field(None, max_length=MAX_PREMISES)
    claim: _Given | None = None
    options: list[_Given] | None = Field(None, min_length=2, max_length=MAX_OPTIONS)
    method: Literal["ledger"] = "ledger"
    search: Literal["greedy"] = "greedy"
    retries: StrictInt | None = Field(None, ge=0, le=MAX_RETRIES)
    events: StrictBool = False

    @classmethod
    def read(cls, field: object) -> "Options":
        if not isinstance(field, dict | bool | None):
            raise ProblemError("logictrack: expected true, false or an object")
        try:
            return cls.model_validate(field if isinstance(field, dict) else {})
        except ValidationError as error:
            raise ProblemError(explain(error, "logictrack")) from None

    def problem(self, messages: Sequence[Mapping[str, Any]], *, required: bool) -> Problem:
        """Raises `NoProblem` if there is none, and another `ValueError` if it is at fault."""
        problem = read_problem(
            messages,
            premises=_read_all(self.premises),
            claim=self.claim.read() if self.claim else None,
            options=_read_all(self.options),
            required=required,
        )
        json.dumps(messages, ensure_ascii=False).encode()  # Refuses half of a surrogate pair.
        infer_sorts(each.formula for each in (*problem.premises, *problem.goals) if each.formula)
        return problem


def _read_all(statements: list[_Statement] | None) -> list[Statement] | None:
    return None if statements is None else [each.read() for each in statements]
