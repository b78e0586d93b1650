"""What has happened in one answer, and what the client is told of it."""

from collections.abc import Callable, Sequence
from typing import Any

from logictrack_vllm.audit.answers import Ruling, overall
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.audit.steps import Answer, show_answer, show_step
from logictrack_vllm.audit.trace import Budget, Rejected, Step, StepStatus, Trace
from logictrack_vllm.search.engine import Prefill
from logictrack_vllm.search.events import Event, Finished, Kept, Refused, Text, Translated
from logictrack_vllm.search.until import Until


class Transcript:
    """The client's `stop` strings apply to the text that it sees, not to the model's context."""

    def __init__(
        self, problem: Problem, ledger: Ledger, stop: Sequence[str], emit: Callable[[Event], None]
    ) -> None:
        self.ledger = ledger
        self.budget: Budget | None = None
        self.first_answer: str | None = None
        self._problem = problem
        self._content = Until(stop)
        self._emit = emit
        self._rejected: dict[int, Rejected] = {}
        self._ticket = 0
        emit(Translated(premises=ledger.premises, claim=ledger.claim, options=ledger.options))

    @property
    def stopped(self) -> bool:
        return self._content.reached

    def think(self, text: str) -> None:
        if text:
            self._emit(Text("reasoning", text))

    def keep(self, step: Step) -> None:
        self.ledger = self.ledger.add(step)
        self._emit(Kept(step=step))
        self._say(self._content.feed(show_step(step)))

    def reject_step(self, step: Step, *, rewound: bool = True) -> int:
        """Returns a ticket for `reinstate`."""
        shared = {name: value for name, value in step if name in Rejected.model_fields}
        return self._reject(rewound=rewound, **shared)

    def reject_answer(self, answer: Answer, ruling: Ruling) -> int:
        status = StepStatus.LEAP if ruling.lacks_proof else StepStatus.CONTRADICTED
        return self._reject(kind="answer", text=answer.text, status=status, reason=ruling.reason)

    def reinstate(self, ticket: int | None) -> None:
        """A rejected line stands after all, since no retry did better."""
        self._rejected.pop(ticket or 0, None)

    def prefilled(self, prefill: Prefill) -> None:
        """The first submission after a rewind shows what the rewind cost."""
        latest = self._rejected.get(self._ticket)
        if latest and latest.rewound and latest.reused_tokens is None:
            cost = {"reused_tokens": prefill.reused, "recomputed_tokens": prefill.recomputed}
            self._rejected[self._ticket] = latest.model_copy(update=cost)

    def finish(self, answer: Answer | None, ruling: Ruling) -> None:
        status, reason = overall(self.ledger, ruling)
        if answer or self.budget is not Budget.TOKENS:
            self._say(self._content.feed(show_answer(answer, status, reason)))
        self._say(self._content.flush())
        trace = Trace(
            status=status,
            reason=reason,
            answer=answer.value if answer else None,
            answer_text=answer.text if answer else None,
            answer_status=ruling.status,
            first_answer=self.first_answer,
            premises=self.ledger.premises,
            claim=self.ledger.claim,
            options=self.ledger.options,
            question=self._problem.question,
            set_aside=self._problem.set_aside,
            doubts=self.ledger.doubts,
            similar_symbols=self.ledger.similar_symbols,
            clash=self.ledger.clash,
            steps=self.ledger.steps,
            rejected=tuple(self._rejected.values()),
            example=ruling.example,
            counterexample=ruling.counterexample,
            budget=self.budget,
        )
        self._emit(Finished(trace))

    def _reject(self, **fields: Any) -> int:
        rejected = Rejected(position=len(self.ledger.steps) + 1, **fields)
        self._ticket += 1
        self._rejected[self._ticket] = rejected
        self._emit(Refused(rejected=rejected))
        return self._ticket

    def _say(self, text: str) -> None:
        if text:
            self._emit(Text("content", text))
