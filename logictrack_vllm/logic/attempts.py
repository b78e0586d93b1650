"""The Z3 settings to try on a problem, in order."""

from collections.abc import Mapping
from dataclasses import dataclass

Parameters = Mapping[str, bool | int | float]

# Z3 can lose a short time-out, but never its count of steps. The rate is above a usual search's,
# so that the clock is the limit that normally ends one.
_STEPS_PER_SECOND = 20_000_000
_MAX_UINT = 2**32 - 1

# By default Z3 stops matching rules about 20 steps from the facts, and then times out.
_MATCH_DEEPLY: Parameters = {"qi.eager_threshold": 1e5, "qi.lazy_threshold": 1e5}
# Each instance takes about 4 KB.
_MATCH_SOME: Parameters = {**_MATCH_DEEPLY, "qi.max_instances": 20_000}
_BUILD_MODELS: Parameters = {"ematching": False}


@dataclass(frozen=True, slots=True)
class Attempt:
    strategy: Parameters
    seconds: float

    @property
    def parameters(self) -> Parameters:
        return {
            "ctrl_c": False,
            "timeout": min(int(self.seconds * 1000) + 1, _MAX_UINT),
            "rlimit": min(int(self.seconds * _STEPS_PER_SECOND) + 1, _MAX_UINT),
            **self.strategy,
        }


def attempts(timeout: float, *, finite: bool) -> tuple[Attempt, ...]:
    """Deep matching is the fastest where it must end, and elsewhere fills memory.

    On "every person has a parent" it would list ancestors for ever, while building a model finds
    at once that one person will do. Capped matching then catches the proofs that this misses.
    """
    if finite:
        return (Attempt(_MATCH_DEEPLY, timeout),)
    return Attempt(_BUILD_MODELS, timeout / 2), Attempt(_MATCH_SOME, timeout / 2)
