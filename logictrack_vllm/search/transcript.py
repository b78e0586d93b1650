"""What has happened in one answer, and what the client is told of it."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from logictrack_vllm.audit.account import account, conclusion
from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Auditor, Format
from logictrack_vllm.audit.steps import Answer, Training
from logictrack_vllm.audit.trace import Budget, Rejected, Status, Step, Trace
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.search.engine import Prefill
from logictrack_vllm.search.events import Event, Finished, Kept, Refused, Text, Translated
from logictrack_vllm.search.streams import Until
from logictrack_vllm.settings import Settings


class Transcript:
    """The client's `stop` strings apply to the text that it sees, not to the model's context."""

    def __init__(
        self,
        problem: Problem,
        ledger: Ledger,
        settings: Settings,
        format: Format,
        stop: Sequence[str],
        emit: Callable[[Event], None],
    ) -> None:
        self.ledger = ledger
        self.budget: Budget | None = None
        self.format = format
        self._first_answer: Answer | None = None
        self._settings = settings
        self._problem = problem
        self._stop = stop
        self._content = Until(stop)
        self._emit = emit
        self._rejected: dict[int, Rejected] = {}
        self._ticket = 0
        emit(Translated.model_validate(ledger, from_attributes=True))

    @property
    def stopped(self) -> bool:
        return self._content.reached

    def think(self, text: str) -> None:
        if text:
            self._emit(Text("reasoning", text))

    def keep(self, step: Step) -> None:
        self.ledger = self.ledger.add(step)
        self._emit(Kept(step=step))
        self._say(self._content.feed(self.format.show_step(step)))

    def offered(self, answer: Answer) -> None:
        self._first_answer = self._first_answer or answer

    def reject_step(self, step: Step, *, rewound: bool = True) -> int:
        """Returns a ticket for `reinstate`."""
        shared = {name: value for name, value in step if name in Rejected.model_fields}
        return self._reject(rewound=rewound, **shared)

    def reject_answer(self, answer: Answer, ruling: Ruling) -> int:
        return self._reject(
            kind="answer", text=answer.text, status=ruling.fault, reason=ruling.reason
        )

    def reinstate(self, ticket: int | None) -> None:
        """A rejected line stands after all, since no retry did better."""
        self._rejected.pop(ticket or 0, None)

    def prefilled(self, prefill: Prefill) -> None:
        """The first submission after a rewind shows what the rewind cost."""
        latest = self._rejected.get(self._ticket)
        if latest and latest.rewound and latest.reused_tokens is None:
            cost = {"reused_tokens": prefill.reused, "recomputed_tokens": prefill.recomputed}
            self._rejected[self._ticket] = latest.model_copy(update=cost)

    def harmless(self, answer: Answer | None) -> Answer | None:
        """The model's answer to the user's own words outranks one that a misreading may have led.

        A trained reasoner is another model than the one that gave it, and keeps its own.
        """
        opinion = self.ledger.second_opinion
        applies = self._settings.answer_check and self.format.training is Training.NONE
        fits = answer is not None or self.budget is not Budget.TOKENS
        return Answer(opinion, opinion) if opinion and applies and fits else answer

    async def conclude(self, auditor: Auditor, answer: Answer | None, deadline: float) -> Trace:
        """A ruling that was made before needs no solver, so it stands even after the deadline."""
        answer = None if self.stopped else answer
        try:
            async with asyncio.timeout_at(deadline):
                ruling = await auditor.answer(self.ledger, answer)
        except TimeoutError:
            self.budget = Budget.TIME
            ruling = Ruling(Status.UNVERIFIED, "time ran out before the answer was checked")
        trace = self._trace(answer, ruling, *auditor.status(self.ledger, ruling))
        if answer or self.budget is not Budget.TOKENS:
            self._say(self._content.feed(self._account(trace)))
            warns = trace.reason and trace.status is not Status.NOT_AUDITED
            self._say(self._content.feed(f"[{trace.status}: {trace.reason}]\n" if warns else ""))
            self._say(self._content.feed(self.format.show_answer(answer) if answer else ""))
        self._say(self._content.flush())
        self._emit(Finished(trace, self._content.marker))
        return trace

    def _account(self, trace: Trace) -> str:
        """A puzzle's writer knows its premises. A stop string must not cut the answer off here."""
        if trace.method != "ledger" or (self.ledger.literal and not trace.rules):
            return ""
        text = "\n" * bool(trace.steps) + "".join(f"{each}\n\n" for each in account(trace))
        return "" if any(each and each in f"\n{text}" for each in self._stop) else text

    def _trace(
        self, answer: Answer | None, ruling: Ruling, status: Status, reason: str | None
    ) -> Trace:
        return Trace(
            method=self._settings.method,
            search=self._settings.search,
            reading=self._settings.reading,
            status=status,
            reason=reason,
            answer=answer.value if answer else None,
            answer_text=answer.text if answer else None,
            answer_status=ruling.status,
            conclusion=conclusion(self.ledger, answer.value if answer else None),
            missing=self.ledger.missing,
            missing_for=self.ledger.missing_for,
            first_answer=self._first_answer.value if self._first_answer else None,
            solver_answer=ruling.solver_answer,
            solver_uses=ruling.solver_uses,
            second_opinion=self.ledger.second_opinion,
            calibration=self.ledger.calibration,
            rules=self._problem.rules,
            premises=self.ledger.premises,
            claim=self.ledger.claim,
            options=self.ledger.options,
            quantity=self.ledger.quantity,
            question=self._problem.question,
            set_aside=self.ledger.set_aside,
            doubts=self.ledger.doubts,
            clash=self.ledger.clash,
            steps=self.ledger.steps,
            rejected=tuple(self._rejected.values()),
            example=ruling.example,
            counterexample=ruling.counterexample,
            budget=self.budget,
        )

    def _reject(self, **fields: Any) -> int:
        rejected = Rejected(position=len(self.ledger.steps) + 1, **fields)
        self._ticket += 1
        self._rejected[self._ticket] = rejected
        self._emit(Refused(rejected=rejected))
        return self._ticket

    def _say(self, text: str) -> None:
        if text:
            self._emit(Text("content", text))
