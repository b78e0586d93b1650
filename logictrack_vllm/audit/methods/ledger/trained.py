"""The ledger's steps, for a reasoner that was trained to write them."""

from dataclasses import dataclass

from logictrack_vllm.audit.methods.ledger.format import LedgerFormat, task
from logictrack_vllm.audit.steps import (
    Training,
)
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import Problem

VERSION = 1
"""An adapter records it. Any change to the prompt or to the steps needs a new one."""


@dataclass(frozen=True)
class TrainedFormat(LedgerFormat):
    """It needs no instructions and no examples, so training and serving skip most of a prompt."""

    training: Training = Training.STEPS

    def briefing(self, problem: Problem, system: str) -> list[Message]:
        return [
            Message(role="system", content=f"Write steps.\n\n{system}".strip()),
            Message(role="user", content=task(problem)),
        ]
