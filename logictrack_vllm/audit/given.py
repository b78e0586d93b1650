"""The parts of a problem that a request or a row gives outright."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from logictrack_vllm.audit.trace import Strict, TypedFormula
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.case import own_part, why_no_fact, why_no_name
from logictrack_vllm.reading.messages import (
    MAX_CHARACTERS,
    MAX_OPTIONS,
    MAX_PREMISES,
    read_problem,
)
from logictrack_vllm.reading.problem import Policy, Problem, ProblemError, Statement
from logictrack_vllm.settings import ReadingMode


class _Sent(Strict):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    formula: TypedFormula | None = None

    def read(self) -> Statement:
        return Statement.given(self.text, self.formula)


def _text_or_object(value: object) -> object:
    if not isinstance(value, str | dict):
        raise ValueError('expected a sentence, or an object with "text" and "formula"')
    return {"text": value} if isinstance(value, str) else value


_Given = Annotated[_Sent, BeforeValidator(_text_or_object)]


class GivenParts(Strict):
    premises: list[_Given] | None = Field(None, max_length=MAX_PREMISES, fail_fast=True)
    claim: _Given | None = None
    options: list[_Given] | None = Field(None, min_length=2, max_length=MAX_OPTIONS)
    rules: str | None = None
    reading: ReadingMode | None = None

    @model_validator(mode="before")
    @classmethod
    def _few_enough_to_parse(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            parts = (fields.get(name) for name in ("premises", "claim", "options"))
            given = (each for part in parts for each in (part if type(part) is list else [part]))
            formulas = (each.get("formula") for each in given if isinstance(each, dict))
            if sum(len(each) for each in formulas if isinstance(each, str)) > MAX_CHARACTERS:
                raise ValueError(f"the formulas have more than {MAX_CHARACTERS:,} characters")
        return fields

    def problem(
        self,
        messages: Sequence[Mapping[str, Any]],
        policies: Mapping[str, Policy],
        *,
        required: bool,
    ) -> Problem:
        """Raises `NoProblem` if there is none, and another `ValueError` if it is at fault."""
        if self.rules is not None and self.rules not in policies:
            loaded = ", ".join(policies) or "none"
            raise ProblemError(
                f"logictrack.rules: no such rule set; the server has {loaded}. "
                "It loads those that `serve --rules` names"
            )
        problem = read_problem(
            messages,
            premises=_read_all(self.premises),
            claim=self.claim.read() if self.claim else None,
            options=_read_all(self.options),
            policy=policies[self.rules] if self.rules else None,
            required=required,
        )
        json.dumps(messages, ensure_ascii=False).encode()  # Refuses half of a surrogate pair.
        infer_sorts(each.formula for each in problem.statements if each.formula)
        if problem.policy:
            _require_case(own_part(problem), problem.policy)
        return problem

    @property
    def has_formulas(self) -> bool:
        given = (*(self.premises or ()), *(self.options or ()), self.claim)
        return any(each and each.formula for each in given)


def _require_case(case: Problem, policy: Policy) -> None:
    for at, each in enumerate(case.statements):
        if formula := each.formula:
            is_premise = at < len(case.premises)
            if cause := (is_premise and why_no_fact(formula, policy)) or why_no_name(
                formula, policy
            ):
                raise ProblemError(
                    f"Under a rule set a request gives only facts, and in `{to_text(formula)}`, "
                    f"{cause}."
                )


def _read_all(statements: list[_Sent] | None) -> list[Statement] | None:
    return None if statements is None else [each.read() for each in statements]
