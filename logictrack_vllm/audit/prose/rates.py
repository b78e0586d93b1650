"""How often chains pass their audit, and how often those that pass are right."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from logictrack_vllm.audit.prose.report import Audit
from logictrack_vllm.audit.trace import Status

_CAUSES = _CONDITIONAL, _FAULTED, _UNCHECKED = "Conditional", "Faulted", "Not fully checked"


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


def shortfalls(audits: Sequence[Audit]) -> dict[str, str]:
    """The chains that did not pass, by cause, as shares of all."""
    causes = Counter(_cause(each) for each in audits if each.status is not Status.VERIFIED)
    return {cause: share(causes[cause], len(audits)) for cause in _CAUSES}


def _cause(audit: Audit) -> str:
    if audit.status is Status.CONDITIONAL:
        return _CONDITIONAL
    return _FAULTED if audit.is_faulted else _UNCHECKED


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "n/a"
