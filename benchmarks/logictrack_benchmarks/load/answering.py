"""What an arm does with a row, and the two ways that take a single request."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from string import ascii_uppercase

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.grading import predicted
from logictrack_benchmarks.data import Row
from logictrack_benchmarks.load.chat import Chat, Streamed
from logictrack_benchmarks.load.records import Tokens
from logictrack_vllm.audit.trace import Status

_ANY_VALUE = r"the answer in \boxed{}: a number, or a date as YYYY-MM-DD"
# The kind of a question's answer is known only from its label, which the model must not be told.
_ANY_ANSWER = f"{_ANY_VALUE}, or an option's letter, True, False, or Unknown if a fact is missing"


@dataclass(frozen=True)
class Answer:
    prediction: str | None
    tokens: Tokens
    ran_out: bool
    verified: bool = False
    verified_at: float | None = None


Answering = Callable[[Chat, Row, int], Awaitable[Answer]]
"""Gets a seed too. Raises `ModelError` if the server fails."""


async def by_method(arm: Arm, chat: Chat, row: Row, seed: int) -> Answer:
    options = {**row.given, **arm.fields, "evaluation": True}
    return _graded(row, await chat.send(row.messages, options, seed))


async def plainly(chat: Chat, row: Row, seed: int) -> Answer:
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


def _graded(row: Row, reply: Streamed) -> Answer:
    prediction = predicted(row, reply.trace, reply.content)
    verified = reply.trace.status is Status.VERIFIED
    return Answer(prediction, reply.tokens, reply.ran_out, verified, reply.verified_at)
