"""What the search needs of an inference engine."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol

from logictrack_vllm.audit.steps import Training
from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.reading.model import Message

THINK_START = "<think>"
THINK_END = "</think>"


@dataclass(frozen=True, slots=True)
class Piece:
    """Part of a reply. One that has a token id is resubmitted as that id, never re-tokenised.

    `odds` has the log-probabilities of that token and of its likeliest rivals.
    """

    text: str
    token: int | None = None
    odds: Mapping[int, float] | None = field(default=None, compare=False)


Reply = tuple[Piece, ...]


@dataclass(frozen=True)
class Prefill:
    """How many tokens of a submission came from the KV cache, and how many were computed."""

    reused: int
    recomputed: int


class Thinking(Enum):
    NO = auto()
    MAYBE = auto()  # The model may open a think block itself.
    STARTED = auto()  # The chat template opened one.


class Conversation(Protocol):
    """Messages, rendered once, whose reply can be decoded from any point."""

    @property
    def prompt_tokens(self) -> int: ...

    @property
    def room(self) -> int | None:
        """Tokens left in the model's context for the reply, if that is known."""

    @property
    def thinking(self) -> Thinking: ...

    def generate(
        self,
        reply: Reply,
        *,
        grammar: str | None,
        max_tokens: int,
        seed: int | None,
        avoid: Sequence[Reply] | None = None,
    ) -> AsyncGenerator[Prefill | Piece]:
        """Continues `reply`: a `Prefill` if the engine knows it, then a `Piece` for each token.

        Raises `CutOff` at `max_tokens` or the end of the context, and `ModelError` on failure.
        Closing the generator aborts decoding. A remote engine may ignore the grammar.

        Given `avoid`, even an empty one, an engine that has the logits hook gives pieces their
        `odds`. It writes none of the continuations in it, which are made of such pieces.
        """


class Engine(Protocol):
    """A model with its sampling settings."""

    @property
    def version(self) -> str:
        """Names the model, its adapter and its address."""

    async def identity(self) -> Identity:
        """Of the base model, and of an adapter only if that is the reader. Raises `ModelError`."""

    @property
    def training(self) -> Training:
        """With `BACKTRACKS`, that token is spelt `BACKTRACK` in pieces and in grammars."""

    async def open(
        self, messages: Sequence[Message], *, temperature: float | None = None
    ) -> Conversation:
        """Raises `ModelError` if it refuses the messages. A `temperature` replaces its own."""
