"""The arms of a comparison, and how their replies are graded.

`paper+beam` is method `paper` with the switch `beam`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from logictrack_benchmarks.data import Row
from logictrack_vllm.audit.answer_reader import AnswerReader, amount_in
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Status, Trace
from logictrack_vllm.audit.trust import solve
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.settings import REQUEST_SETTINGS, Settings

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


_INCONSISTENT = "Inconsistent"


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


def predicted(row: Row, trace: Trace, content: str) -> str | None:
    """The trace's answer or, where the question was read as an open one, the reply's words."""
    if trace.status is Status.INCONSISTENT and _INCONSISTENT in row.labels:
        return row.labels[_INCONSISTENT]
    if trace.answer:
        return _label(row, trace.answer)
    reader = _reader(row)
    if trace.answer_text:
        answer = reader.leading(trace.answer_text)
    else:
        answer = found.answer if (found := reader.final(content)) else reader.value(content)
    return _label(row, answer.value) if answer else None


def _reader(row: Row) -> AnswerReader:
    """It also knows the benchmark's own word for each answer."""
    if row.asks_for_value:
        return AnswerReader(quantity=True, units=row.message.lower())
    letters = [ours for ours in row.labels if len(ours) == 1]
    aliases = {"maybe": Label.UNKNOWN.value} | {ours.lower(): ours for ours in row.labels}
    return AnswerReader(
        claim=not letters,
        options=dict.fromkeys(letters, "") | dict(zip(letters, row.options, strict=False)),
        aliases=aliases | {theirs.lower(): ours for ours, theirs in row.labels.items()},
    )


async def solved(pool: SolverPool, row: Row, trace: Trace) -> str | None:
    """The solver's own answer, from the premises that were translated."""
    if trace.clash:
        return row.labels.get(_INCONSISTENT)
    return _label(row, (await solve(pool, Ledger.of(trace))).answer)


def _label(row: Row, answer: str | None) -> str | None:
    """A wrong amount is still an answer, even to a row whose answer is Unknown."""
    value = amount_in(answer or "")
    if row.asks_for_value:
        return row.gold if value == amount_in(row.gold) else answer
    return row.labels.get(answer or "", value)
