"""A proof as its writer hands it in. docs/chains.md describes the format."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from logictrack_vllm.audit.trace import Given, Label, Strict, TypedFormula
from logictrack_vllm.audit.verdicts import MAX_CITED
from logictrack_vllm.logic.formula import Formula, Not
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.messages import MAX_OPTIONS
from logictrack_vllm.reading.problem import ReadBy, option_id, premise_id

MAX_ACTIONS = 100
MAX_PREMISES = 1000

Id = Annotated[str, Field(min_length=1, max_length=100)]


def _rule_name(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _bare_formula(value: Any) -> Any:
    return {"formula": value} if isinstance(value, str) else value


class Action(Strict):
    id: Id
    dependencies: tuple[Id, ...] = Field(max_length=MAX_CITED)
    conclusion: TypedFormula
    rule: Annotated[Id, AfterValidator(_rule_name)]


class ProofLine(Strict):
    id: Id | None = None
    text: str | None = None
    formula: TypedFormula

    def given(self, name: str | None) -> Given:
        text = self.text or to_text(self.formula)
        return Given(id=name, text=text, formula=self.formula, read_by=ReadBy.CLIENT, source=text)


Written = Annotated[ProofLine, BeforeValidator(_bare_formula)]


class Proof(Strict):
    """The problem must be sound. `actions` are a model's, and each is read when it is checked."""

    version: Literal[1] = 1
    id: JsonValue = None
    premises: tuple[Written, ...] = Field(max_length=MAX_PREMISES)
    claim: Written | None = None
    options: tuple[Written, ...] = Field((), max_length=MAX_OPTIONS)
    actions: tuple[JsonValue, ...] = Field(max_length=MAX_ACTIONS)
    answer: Id | None = None

    @model_validator(mode="after")
    def _check_problem(self) -> Self:
        if bool(self.claim) == bool(self.options):
            raise ValueError('give either "claim" or "options"')
        names = [*self.premise_ids, *self.answers]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two premises or answers are called {twice}")
        infer_sorts(self.formulas)
        return self

    @property
    def formulas(self) -> list[Formula]:
        return [line.formula for line in (*self.premises, self.claim, *self.options) if line]

    @property
    def premise_ids(self) -> list[str]:
        return [line.id or premise_id(index) for index, line in enumerate(self.premises)]

    @property
    def answers(self) -> list[str]:
        named = [line.id or option_id(index) for index, line in enumerate(self.options)]
        return named or [label.value for label in Label]

    @property
    def goals(self) -> dict[str, Formula]:
        """For each answer, what the last action must conclude."""
        formulas = [option.formula for option in self.options]
        if self.claim:
            formulas = [self.claim.formula, Not(self.claim.formula), self.claim.formula]
        return dict(zip(self.answers, formulas, strict=True))

    @property
    def selected(self) -> str | None:
        """The answer, for which the last action's id may stand."""
        return self.answer or (id_of(self.actions[-1]) if self.actions else None)


def id_of(action: JsonValue) -> str | None:
    """An action that is malformed may still have a name, by which others depend on it."""
    name = action.get("id") if isinstance(action, dict) else None
    return name if isinstance(name, str) else None
