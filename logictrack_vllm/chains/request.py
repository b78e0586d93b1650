"""A finished chain and its problem, as the route, the command and the Python call take them."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import Field, StrictBool, model_validator
from typing_extensions import TypedDict

from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.reading.problem import NoProblem, Policy, Problem


class _Message(TypedDict):
    role: Literal["system", "developer", "user", "assistant"]
    content: str


class ChainRequest(GivenParts):
    """`context` is the problem as a person would type it, and stands for a last user message."""

    reasoning: str
    context: str | None = None
    messages: list[_Message] = Field(default_factory=list, fail_fast=True)
    reflect: StrictBool = False

    @model_validator(mode="after")
    def _reasoning_is_text(self) -> Self:
        self.reasoning.encode()  # Refuses half of a surrogate pair.
        return self

    def posed(self, policies: Mapping[str, Policy]) -> Problem:
        """Raises a `ValueError` that says why there is none."""
        typed = [_Message(role="user", content=self.context)] if self.context else []
        try:
            return self.problem([*self.messages, *typed], policies, required=True)
        except NoProblem as error:
            advice = "Give a context that ends in a question, or premises and a claim."
            raise NoProblem(f"{error} {advice}") from None


class ChainRow(ChainRequest):
    """A row of a data set. The audit sees neither its `id` nor `gold`, the right answer."""

    id: str | int | None = None
    gold: StrictBool | str | None = None

    @property
    def request(self) -> ChainRequest:
        asked = {name: getattr(self, name) for name in ChainRequest.model_fields}
        return ChainRequest.model_construct(**asked)
