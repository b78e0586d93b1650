"""The `logictrack` field of a chat request, and the problem that the request poses."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    StringConstraints,
    ValidationError,
)

from logictrack_vllm.audit.problem import Problem, ProblemError, Statement
from logictrack_vllm.audit.reading.reader import MAX_OPTIONS, MAX_PREMISES, read_problem
from logictrack_vllm.audit.trace import FormulaField, Strict
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.settings import (
    MAX_RETRIES,
    REQUEST_SETTINGS,
    FormatName,
    Method,
    Reward,
    Search,
    Settings,
    explain,
)


class _Statement(Strict):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    formula: FormulaField | None = None

    def read(self) -> Statement:
        return Statement(" ".join(self.text.split()), self.formula)


def _text_or_object(value: object) -> object:
    if not isinstance(value, str | dict):
        raise ValueError('expected a sentence, or an object with "text" and "formula"')
    return {"text": value} if isinstance(value, str) else value


_Given = Annotated[_Statement, BeforeValidator(_text_or_object)]


class Given(Strict):
    """The parts of a problem that a request gives outright."""

    premises: list[_Given] | None = Field(None, max_length=MAX_PREMISES)
    claim: _Given | None = None
    options: list[_Given] | None = Field(None, min_length=2, max_length=MAX_OPTIONS)
    rules: str | None = None

    def problem(
        self,
        messages: Sequence[Mapping[str, Any]],
        policies: Mapping[str, Problem],
        *,
        required: bool,
    ) -> Problem:
        """Raises `NoProblem` if there is none, and another `ValueError` if it is at fault."""
        if self.rules is not None and self.rules not in policies:
            loaded = ", ".join(policies) or "none"
            raise ProblemError(f"logictrack.rules: no such rule set; the server has {loaded}")
        problem = read_problem(
            messages,
            premises=_read_all(self.premises),
            claim=self.claim.read() if self.claim else None,
            options=_read_all(self.options),
            policy=policies[self.rules] if self.rules else None,
            required=required,
        )
        json.dumps(messages, ensure_ascii=False).encode()  # Refuses half of a surrogate pair.
        infer_sorts(each.formula for each in (*problem.premises, *problem.goals) if each.formula)
        return problem


class Options(Given):
    method: Method | None = None
    format: FormatName | None = None
    search: Search | None = None
    reward: Reward | None = None
    citation_repair: StrictBool | None = None
    hints: StrictBool | None = None
    answer_check: StrictBool | None = None
    retries: StrictInt | None = Field(None, ge=0, le=MAX_RETRIES)
    events: StrictBool = False
    evaluation: StrictBool = False

    @classmethod
    def read(cls, field: object) -> "Options":
        if not isinstance(field, dict | bool | None):
            raise ProblemError("logictrack: expected true, false or an object")
        try:
            return cls.model_validate(field if isinstance(field, dict) else {})
        except ValidationError as error:
            raise ProblemError(explain(error, "logictrack")) from None

    def settings(self, server: Settings) -> Settings:
        chosen = self.model_dump(include=set(REQUEST_SETTINGS), exclude_none=True)
        settings = server.model_copy(update=chosen)
        if self.format not in (None, settings.steps_format):
            raise ProblemError("logictrack.format: only method none takes another method's format")
        if settings.method != "none":
            return settings
        if self.search not in (None, "greedy"):
            raise ProblemError("logictrack.search: method none has no rewards to steer a search by")
        return settings.model_copy(update={"search": "greedy"})


def _read_all(statements: list[_Statement] | None) -> list[Statement] | None:
    return None if statements is None else [each.read() for each in statements]
