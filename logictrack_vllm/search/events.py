"""The one event stream from which streamed replies, plain replies and the terminal are made."""

from dataclasses import dataclass
from typing import Literal

from logictrack_vllm.audit.trace import Frozen, Given, Rejected, Step, Trace


class Translated(Frozen):
    type: Literal["problem"] = "problem"
    premises: tuple[Given, ...]
    claim: Given | None
    options: tuple[Given, ...]
    quantity: Given | None = None


class Kept(Frozen):
    type: Literal["step"] = "step"
    step: Step


class Refused(Frozen):
    type: Literal["rejected"] = "rejected"
    rejected: Rejected


Progress = Translated | Kept | Refused


@dataclass(frozen=True)
class Text:
    """More of the client's reply. `reasoning` is a think block, which is not audited."""

    field: Literal["content", "reasoning"]
    text: str


@dataclass(frozen=True)
class Finished:
    """`stop` is the client's stop string, if one ended the content."""

    trace: Trace
    stop: str | None = None

    @property
    def finish_reason(self) -> Literal["stop", "length", "content_filter"]:
        if self.trace.withheld:
            return "stop" if self.trace.missing else "content_filter"
        return "length" if self.trace.budget else "stop"


Event = Progress | Text | Finished
