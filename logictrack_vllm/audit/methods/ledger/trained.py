"""The ledger's steps, for a reasoner that was trained to write them."""

from dataclasses import dataclass

from outlines.types.dsl import String, optional

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger.format import LedgerFormat, step_term, task
from logictrack_vllm.audit.steps import (
    BACKTRACK,
    Expect,
    Steer,
    Training,
    answer_term,
    as_regex,
    reply_term,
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

    def grammar(self, ledger: Ledger, expect: Expect, steer: Steer) -> str:
        step = step_term()
        if self.training is Training.BACKTRACKS:
            step += optional(BACKTRACK)
        answer = String("Answer: ") + answer_term(ledger, barred=steer.barred)
        if expect is Expect.ANSWER or not steer.cites:
            return as_regex(reply_term(step, answer, expect))
        hinted = step_term(String(f"From {', '.join(steer.cites)}"))
        return as_regex(hinted + reply_term(step, answer, Expect.STEP_OR_ANSWER))
