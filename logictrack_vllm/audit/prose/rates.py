"""How often chains pass their audit, and how often those that pass are right."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rates:
    """The chains are counted by whether they `passed`, were `right`, or `both`."""

    chains: int
    passed: int
    right: int
    both: int

    @classmethod
    def of(cls, passed: Sequence[bool], right: Sequence[bool]) -> "Rates":
        both = sum(map(all, zip(passed, right, strict=True)))
        return cls(len(passed), sum(passed), sum(right), both)

    def shown(self) -> dict[str, str]:
        return {
            "Accuracy": share(self.right, self.chains),
            "Pass rate": share(self.passed, self.chains),
            "Precision": share(self.both, self.passed),
            "VCAR": share(self.both, self.chains),
        }


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "n/a"
