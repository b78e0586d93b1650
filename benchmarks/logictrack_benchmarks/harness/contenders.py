"""The arms of a load run: those of `eval`, plain vLLM, and two of other people's packages."""

import asyncio
import logging
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from string import ascii_uppercase
from types import ModuleType, SimpleNamespace
from typing import Any

from openai import AsyncStream

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness.arms import Arm, predicted
from logictrack_benchmarks.harness.records import Tokens
from logictrack_benchmarks.harness.servers import Json, Server
from logictrack_vllm.audit.trace import Status, StepStatus, Trace
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.installed import install
from logictrack_vllm.reading.model import EngineError, ModelError

_ANY_VALUE = r"the answer in \boxed{}: a number, or a date as YYYY-MM-DD"
# The kind of a question's answer is known only from its label, which the model must not be told.
_ANY_ANSWER = f"{_ANY_VALUE}, or an option's letter, True, False, or Unknown if a fact is missing"


_METHODS = ("none", "ledger", "paper")

_VOTES = 5

_Z3 = str(Path(sysconfig.get_path("scripts"), "z3"))


@dataclass(frozen=True)
class Streamed:
    """`verified_at` is the `time.perf_counter()` at which the first verified step came."""

    content: str
    trace: Trace
    ran_out: bool
    tokens: Tokens
    verified_at: float | None


@dataclass(frozen=True)
class Chat:
    """What the requests of one block share."""

    server: Server
    salt: str
    max_tokens: int

    async def send(
        self, messages: Sequence[Mapping[str, str]], logictrack: Json | bool, seed: int
    ) -> Streamed:
        """Raises `EngineError` if the reply does not come whole."""
        body = {
            "model": self.server.model,
            "messages": messages,
            "logictrack": logictrack,
            "seed": seed,
            "cache_salt": self.salt,
            "max_completion_tokens": self.max_tokens,
            # Left out, plain vLLM would take the model's own default, and the arms would differ.
            "temperature": self.server.setup.settings["temperature"],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        with failures("server"):
            stream = await self.server.client.post(
                "chat/completions",
                body=body,
                cast_to=object,
                stream=True,
                stream_cls=AsyncStream[Any],
            )
            async with stream:
                return await _read(stream)


async def _read(stream: AsyncStream[Any]) -> Streamed:
    pieces: list[str] = []
    times: list[float] = []
    last = usage = None
    async for chunk in stream:
        usage = chunk.get("usage") or usage
        for choice in chunk["choices"]:
            if text := choice["delta"].get("content"):
                pieces.append(text)
                times.append(time.perf_counter())
            if choice.get("finish_reason"):
                last = chunk
    if not (last and usage):
        raise EngineError("the server broke off its reply", 502)
    trace = Trace.model_validate(last.get("logictrack"))
    # Each step is one piece. Asking for progress events would give the server more to do.
    steps = zip(trace.steps, times, strict=False)
    verified_at = next((at for step, at in steps if step.status is StepStatus.VERIFIED), None)
    ran_out = last["choices"][0]["finish_reason"] == "length"
    return Streamed("".join(pieces), trace, ran_out, _tokens(usage, trace), verified_at)


def _tokens(usage: Json, trace: Trace) -> Tokens:
    details = usage.get("completion_tokens_details") or {}
    return Tokens(
        kept=usage["completion_tokens"],
        discarded=details.get("discarded_tokens", 0),
        translation=details.get("translation_tokens", 0),
        judge=details.get("judge_tokens", 0),
        recomputed=sum(each.recomputed_tokens or 0 for each in trace.rejected),
    )


@dataclass(frozen=True)
class ArmAnswer:
    prediction: str | None
    tokens: Tokens
    ran_out: bool
    verified: bool = False
    verified_at: float | None = None


Answering = Callable[[Chat, Row, int], Awaitable[ArmAnswer]]
"""Gets a seed too. Raises `ModelError` if the server fails."""


async def by_method(arm: Arm, chat: Chat, row: Row, seed: int) -> ArmAnswer:
    options = {**row.given, **arm.fields, "evaluation": True}
    return _graded(row, await chat.send(row.messages, options, seed))


async def plainly(chat: Chat, row: Row, seed: int) -> ArmAnswer:
    choices = ", ".join(rf"\boxed{{{label}}}" for label in row.labels)
    ending = _ANY_VALUE if row.asks_for_value else f"one of {choices}"
    ending = _ANY_ANSWER if row.rules else ending
    prompt = f"{written_out(row)}\nReason step by step, and end with {ending}."
    messages = [*row.messages[:-1], {"role": "user", "content": prompt}]
    return _graded(row, await chat.send(messages, False, seed))


def written_out(row: Row) -> str:
    """The whole problem as text, for a model that is not shown the `logictrack` field."""
    claim = [f"Claim: {row.claim}"] if row.claim else []
    options = (f"({key}) {text}" for key, text in zip(ascii_uppercase, row.options, strict=False))
    rules = ["The policy:", row.policy.text, ""] if row.policy else []
    return "\n".join([*rules, *(row.premises or ()), *claim, row.message, *options])


def _graded(row: Row, reply: Streamed) -> ArmAnswer:
    prediction = predicted(row, reply.trace, reply.content)
    verified = reply.trace.status is Status.VERIFIED
    return ArmAnswer(prediction, reply.tokens, reply.ran_out, verified, reply.verified_at)


class SelfConsistency:
    """Implements `Answering`, by `its_hub`: a vote among samples of arm `none`."""

    def __init__(self) -> None:
        # By default it allows 32 samples at once, which would cap the load.
        unlimited = _peer("its_hub.core.orchestrator", "its_hub").LMOrchestrator(max_concurrency=-1)
        self._algorithm = _peer("its_hub", "its_hub").SelfConsistency(orchestrator=unlimited)

    async def __call__(self, chat: Chat, row: Row, seed: int) -> ArmAnswer:
        model = _Voter(chat, row, seed)
        result = await self._algorithm.ainfer(model, row.message, _VOTES, False)
        if model.failure:
            raise model.failure
        # Its own pick would let samples with no answer win, and breaks ties without a seed.
        votes = Counter({label: n for label, n in result.response_counts.items() if label})
        return ArmAnswer(
            prediction=votes.most_common(1)[0][0] if votes else None,
            tokens=sum((answer.tokens for answer in model.answers), Tokens()),
            ran_out=all(answer.ran_out for answer in model.answers),
        )


class _Voter:
    """A language model to `its_hub`, whose own client cannot send a salt or our field."""

    def __init__(self, chat: Chat, row: Row, seed: int) -> None:
        self.answers: list[ArmAnswer] = []
        self.failure: ModelError | None = None
        self._chat = chat
        self._row = row
        self._seeds = count(seed)

    async def agenerate_single(self, *_: Any, **__: Any) -> dict[str, str]:
        """The content is the sample's answer alone, as `its_hub` votes on whole replies."""
        try:
            answer = await by_method(Arm.named("none"), self._chat, self._row, next(self._seeds))
        except ModelError as error:
            # Raised here, it would reach us as a RuntimeError with no cause in its text.
            self.failure = error
            return {"role": "assistant", "content": ""}
        self.answers.append(answer)
        return {"role": "assistant", "content": answer.prediction or ""}


class TranslateThenSolve:
    """Implements `Answering`, by `proofofthought`: the model writes a program for Z3."""

    def __init__(self) -> None:
        self._package = _peer("z3adapter.reasoning", "proofofthought", python=(3, 12))
        logging.getLogger("z3adapter").setLevel(logging.CRITICAL)  # It logs each bad program.

    async def __call__(self, chat: Chat, row: Row, seed: int) -> ArmAnswer:
        client = _BlockingClient(chat, seed)
        prover = self._package.ProofOfThought(client, z3_path=_Z3)
        # It blocks, and the few threads of a shared pool would cap the load.
        thread = ThreadPoolExecutor(1)
        try:
            result = await asyncio.wrap_future(thread.submit(prover.query, written_out(row)))
        finally:
            client.close()
            thread.shutdown(wait=False)
        if client.failure and not result.success:
            raise client.failure
        return ArmAnswer(
            prediction=row.labels.get(str(result.answer)),
            tokens=Tokens(translation=sum(reply.tokens.kept for reply in client.replies)),
            ran_out=client.replies[-1].ran_out,
        )


class _BlockingClient:
    """An OpenAI client to `proofofthought`, whose requests go out as every other arm's do."""

    def __init__(self, chat: Chat, seed: int) -> None:
        self.chat = SimpleNamespace(completions=SimpleNamespace(create=self._create))
        self.replies: list[Streamed] = []
        self.failure: ModelError | None = None
        self._chat = chat
        self._seeds = count(seed)
        self._loop = asyncio.get_running_loop()
        self._pending: Future[Streamed] | None = None
        self._closed = False

    def close(self) -> None:
        """A thread cannot be cancelled, but it must not load the server during the next block."""
        self._closed = True
        if self._pending:
            self._pending.cancel()

    def _create(self, messages: Sequence[Mapping[str, str]], **_: Any) -> SimpleNamespace:
        if self._closed:
            raise ModelError("the request was given up")
        sending = self._chat.send(messages, False, next(self._seeds))
        self._pending = asyncio.run_coroutine_threadsafe(sending, self._loop)
        try:
            self.replies.append(self._pending.result())
        except ModelError as error:
            self.failure = error  # The package swallows it.
            raise
        message = SimpleNamespace(content=self.replies[-1].content)
        return SimpleNamespace(choices=[SimpleNamespace(message=message)])


def _peer(module: str, package: str, python: tuple[int, int] = (3, 11)) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        newer = f" on Python {python[0]}.{python[1]} or later" if sys.version_info < python else ""
        raise ValueError(
            f"one of these arms needs {package}{newer}. Run\n  {install('peers')}"
        ) from None


_OTHERS: dict[str, Callable[[], Answering]] = {
    "plain": lambda: plainly,
    "self-consistency": SelfConsistency,
    "translate-then-solve": TranslateThenSolve,
}


@dataclass(frozen=True)
class Contender:
    """If `cached`, the problems of its block are read before the clock starts."""

    answer: Answering
    cached: bool = False


def contenders(names: Iterable[str]) -> dict[str, Contender]:
    """By their usual spelling. Raises `ValueError` for an unknown name or a missing package."""
    return dict(map(_named, names))


def _named(name: str) -> tuple[str, Contender]:
    if name in _OTHERS:
        return name, Contender(_OTHERS[name]())
    method, *switches = name.split("+")
    if method not in _METHODS:
        raise ValueError(f"arm {name}: expected one of {', '.join([*_METHODS, *_OTHERS])}")
    cached = "cached" in switches
    if cached and method != "ledger":
        raise ValueError(f"arm {name}: only ledger keeps its readings")
    arm = Arm.named("+".join([method, *(each for each in switches if each != "cached")]))
    return arm.name + "+cached" * cached, Contender(partial(by_method, arm), cached)
