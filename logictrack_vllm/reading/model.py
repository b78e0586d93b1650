"""What the audit needs of a language model: one short reply at a time."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypedDict

YES_OR_NO = "Yes|No"


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Ebnf(str):
    """A context-free grammar, where a regular expression could not do."""


class ModelError(Exception):
    """The model gave no usable reply: it is down, or refused the prompt."""


class CutOff(ModelError):
    """The reply reached its token limit, or the end of the model's context."""


class Model(Protocol):
    @property
    def version(self) -> str:
        """Changes whenever the replies might: it names the model, its adapter and its address."""

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        """The whole reply, or `ModelError`. It is greedy; with a seed, a sample at temperature 1.

        `grammar` is a regular expression, or `Ebnf`. A remote model may ignore it.
        """


class NoModel:
    """Implements `Model` where there is none. It reads nothing, and agrees to nothing."""

    version = "The grammar alone"

    async def reply(self, messages: Sequence[Message], *, grammar: str, **_: object) -> str:
        return "No" if grammar == YES_OR_NO else ""
