"""The arms of a comparison. `paper+beam` is method `paper` with the switch `beam`."""

from collections.abc import Mapping
from dataclasses import dataclass

from logictrack_vllm.settings import REQUEST_SETTINGS, Settings

DEFAULT_ARMS = ("none", "ledger", "ledger+bare", "solver", "none+paper", "paper")

Fields = Mapping[str, str | bool]

_SEARCHES: dict[str, Fields] = {"beam": {"search": "beam"}, "mcts": {"search": "mcts"}}
_REWARDS: dict[str, Fields] = {"fidelity": {"reward": "fidelity"}, "solver": {"reward": "solver"}}
_BARE: dict[str, Fields] = {
    "bare": {"citation_repair": False, "hints": False, "answer_check": False}
}
_SWITCHES: dict[str, list[dict[str, Fields]]] = {
    "none": [{"paper": {"format": "paper"}}],
    "ledger": [_SEARCHES, _REWARDS, _BARE],
    "paper": [_SEARCHES, _REWARDS],
    "solver": [],
}
# An arm is the same on any server, whichever of these its operator made the default.
# How a problem is read is up to its row.
_PLAIN = {
    name: Settings.model_fields[name].default
    for name in sorted(REQUEST_SETTINGS - {"retries", "format", "reading"})
}


@dataclass(frozen=True)
class Arm:
    """`fields` go into a request's `logictrack` object."""

    name: str
    fields: Fields

    @classmethod
    def named(cls, name: str) -> "Arm":
        method, *wanted = name.split("+")
        if method not in _SWITCHES:
            raise ValueError(f"arm {name}: it must start with one of {', '.join(_SWITCHES)}")
        fields = _PLAIN | {"method": method, "format": "paper" if method == "paper" else "ledger"}
        ordered = [method]
        for group in _SWITCHES[method]:
            if switch := next((each for each in wanted if each in group), None):
                fields |= group[switch]
                ordered.append(switch)
        if len(ordered) <= len(wanted):
            choices = ", ".join(" or ".join(group) for group in _SWITCHES[method])
            raise ValueError(f"arm {name}: {method} takes {choices or 'no switch'}")
        return cls("+".join(ordered), fields)

    @property
    def is_base(self) -> bool:
        return self.fields["method"] == "none"

    @property
    def is_scored_afterwards(self) -> bool:
        """Whether its own verdicts are absent, or stricter than those that it is compared with."""
        return self.is_base or not self.fields["citation_repair"]

    @property
    def reasons(self) -> bool:
        """False for the solver alone, which translates and solves with no steps."""
        return self.fields["method"] != "solver"

    @property
    def format(self) -> str:
        return str(self.fields["format"])

    @property
    def base(self) -> str:
        """The unchecked arm with the same prompt."""
        return "none+paper" if self.format == "paper" else "none"
