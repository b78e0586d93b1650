"""A language model as the audit needs it: one short reply at a time, its prompts, and a cache."""

import asyncio
import re
import tomllib
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, Protocol, Self, TypedDict, TypeVar

from cachetools import LRUCache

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


class EngineError(ModelError):
    """`status` is the HTTP status with which a server should pass the failure on."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Example:
    """One with a `cue`, a regular expression, is worth its tokens only for a text that has it."""

    task: str
    reply: str
    cue: str | None = None


@dataclass(frozen=True)
class Prompt:
    instructions: str
    examples: tuple[Example, ...]

    @classmethod
    def beside(cls, module_file: str, name: str = "") -> "Prompt":
        """From the TOML file of that name, or else of the module's own."""
        module = Path(module_file)
        text = module.with_name(f"{name or module.stem}.toml").read_text(encoding="utf-8")
        file = tomllib.loads(text)
        return cls(file["instructions"], tuple(Example(**each) for each in file["examples"]))

    def cued(self, text: str) -> list[Example]:
        return [each for each in self.examples if each.cue and re.search(each.cue, text, re.I)]

    def messages(
        self, task: str, *, system: str = "", examples: Sequence[Example] = ()
    ) -> list[Message]:
        """What is given follows what is fixed, which requests then share in the prefix cache."""
        instructions = f"{self.instructions.strip()}\n\n{system}".strip()
        messages = [Message(role="system", content=instructions)]
        for example in (*(each for each in self.examples if not each.cue), *examples):
            messages.append(Message(role="user", content=example.task.strip()))
            messages.append(Message(role="assistant", content=example.reply.strip()))
        return [*messages, Message(role="user", content=task)]


_BILLS: ContextVar[tuple["Bill", ...]] = ContextVar("bills", default=())


@dataclass
class Bill:
    """The tokens of the replies that some work used, of which some were `cached`.

    Those count too, or a client's usage would show whether another had sent the same text.
    """

    tokens: int = 0
    cached: int = 0

    @contextmanager
    def kept(self) -> Iterator[Self]:
        """It takes the charges of this block, and of the tasks that start in it."""
        token = _BILLS.set((*_BILLS.get(), self))
        try:
            yield self
        finally:
            _BILLS.reset(token)

    @staticmethod
    def charge(tokens: int, *, cached: bool = False) -> None:
        for bill in _BILLS.get():
            bill.tokens += tokens
            bill.cached += tokens * cached


T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps the last `size` values. Callers who want one at the same time wait for the first.

    Each caller brings its own way to make the value, so that one request's failure or departure
    is never another's.
    """

    def __init__(self, size: int, on_lookup: Callable[[bool], None] = lambda hit: None) -> None:
        self._values: LRUCache[Hashable, tuple[T, int]] = LRUCache(size)
        self._making: dict[Hashable, asyncio.Event] = {}
        self._on_lookup = on_lookup

    async def get(
        self,
        key: Hashable,
        make: Callable[[], Awaitable[T]],
        keep: Callable[[T], object] = lambda _: True,
    ) -> T:
        # Only once: after a failure, callers must not queue up to wait out a dead model in turn.
        if other := self._making.get(key):
            await other.wait()
        self._on_lookup(key in self._values)
        if key in self._values:
            value, tokens = self._values[key]
            Bill.charge(tokens, cached=True)
            return value
        done = self._making[key] = asyncio.Event()
        try:
            with Bill().kept() as bill:
                value = await make()
            if self._values.maxsize and keep(value):
                self._values[key] = value, bill.tokens
            return value
        finally:
            done.set()
            if self._making.get(key) is done:
                del self._making[key]
