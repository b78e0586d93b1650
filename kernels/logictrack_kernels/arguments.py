"""What a request tells the hook. Any client can set it, so all of it is checked."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

KEY = "logictrack_refuted"

# Powers of two, since they are also the shape of the kernel's tile.
MAX_STEPS = 16
MAX_TOKENS = 256

MAX_CHARACTERS = 2**18
MAX_TOKEN_ID = 2**31 - 1
MIN_LOGPROB = -10_000


@dataclass(frozen=True)
class RefutedStep:
    """A step's tokens, each with its log-probability in the distribution it was drawn from.

    That distribution includes the grammar, the temperature and the hook itself, which had been
    given the steps refuted before this one. `odds.as_drawn` works it out.
    """

    tokens: Sequence[int]
    logprobs: Sequence[float]

    def __post_init__(self) -> None:
        if not 1 <= len(self.tokens) <= MAX_TOKENS:
            raise _invalid(f"a step must have 1 to {MAX_TOKENS} tokens")
        if len(self.logprobs) != len(self.tokens):
            raise _invalid("a step must have one log-probability for each token")
        if not all(type(each) is int and 0 <= each <= MAX_TOKEN_ID for each in self.tokens):
            raise _invalid(f"a token must be an integer from 0 to {MAX_TOKEN_ID}")
        if not all(
            type(each) in (int, float) and MIN_LOGPROB <= each <= 0 for each in self.logprobs
        ):
            raise _invalid(f"a log-probability must be a number from {MIN_LOGPROB} to 0")


def write_steps(steps: Sequence[RefutedStep]) -> dict[str, str]:
    """The entry for `extra_args` or `vllm_xargs`: JSON text, as the latter allows no nesting."""
    return {KEY: json.dumps([asdict(step) for step in steps])}


def read_steps(extra_args: Mapping[str, object] | None) -> list[RefutedStep]:
    """A request's refuted steps, if it has any. Raises `ValueError` for what is not valid."""
    text = (extra_args or {}).get(KEY, "[]")
    if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
        raise _invalid(f"expected JSON in a string of at most {MAX_CHARACTERS} characters")
    try:
        steps = json.loads(text)
    except (ValueError, RecursionError):
        raise _invalid("the string is not valid JSON") from None
    if not isinstance(steps, list) or len(steps) > MAX_STEPS:
        raise _invalid(f"expected a list of at most {MAX_STEPS} steps")
    return [_read_step(step) for step in steps]


def _read_step(step: object) -> RefutedStep:
    match step:
        case {"tokens": list(tokens), "logprobs": list(logprobs), **others} if not others:
            return RefutedStep(tokens, logprobs)
    raise _invalid('a step must look like {"tokens": [...], "logprobs": [...]}')


def _invalid(reason: str) -> ValueError:
    return ValueError(f"{KEY}: {reason}")
