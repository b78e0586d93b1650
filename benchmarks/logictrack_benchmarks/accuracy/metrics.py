"""The paper's metrics, and their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, sqrt
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Chain:
    """One row's answer and step counts. `unrepaired` were verified from their own citations."""

    right: bool
    steps: int
    verified: int
    unrepaired: int = 0
    conditional: int = 0

    def share(self, count: int) -> float:
        """A chain with no steps scores 0."""
        return count / self.steps if self.steps else 0


@dataclass(frozen=True)
class Estimate:
    """A mean, and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        """Wilson's interval. It is on the wide side where values lie between 0 and 1."""
        mean, weight = fmean(values), _Z**2 / len(values)
        centre = (mean + weight / 2) / (1 + weight)
        margin = sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
        return cls(mean, max(0, centre - margin), min(1, centre + margin))


def metrics(chains: Sequence[Chain]) -> dict[str, Estimate]:
    ratios = [chain.share(chain.verified) for chain in chains]
    credited = [chain.right * ratio for chain, ratio in zip(chains, ratios, strict=True)]
    columns: dict[str, Sequence[float]] = {
        "OA": [chain.right for chain in chains],
        "VR": ratios,
        "UR": [1 - ratio for ratio in ratios],
        "VU": [credit == 1 for credit in credited],
        "VWA": credited,
        "VR unrepaired": [chain.share(chain.unrepaired) for chain in chains],
        "Conditional": [chain.share(chain.conditional) for chain in chains],
    }
    return {name: Estimate.of(values) for name, values in columns.items()}


@dataclass(frozen=True)
class Flips:
    """Paired rows that an arm got wrong and BASE right (`lost`), and the reverse (`won`)."""

    lost: int
    won: int

    @classmethod
    def between(cls, base: Sequence[Chain], arm: Sequence[Chain]) -> "Flips":
        changes = [new.right - old.right for old, new in zip(base, arm, strict=True)]
        return cls(changes.count(-1), changes.count(1))

    @property
    def p_value(self) -> float:
        """McNemar's exact test: the chance of so uneven a split if neither arm is better."""
        flips = self.lost + self.won
        tail = sum(comb(flips, k) for k in range(min(self.lost, self.won) + 1))
        return min(1, 2 * tail / (1 << flips))
