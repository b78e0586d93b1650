"""Greedy search: decode, cut, check, then accept or rewind."""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass, replace

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.methods.base import Auditor
from logictrack_vllm.audit.steps import Answer, Draft, Expect, Training
from logictrack_vllm.audit.trace import Budget, Status, Step, StepStatus
from logictrack_vllm.audit.verdicts import passes
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.search.decoder import Context, Decoder, Line, think
from logictrack_vllm.search.feedback import Coach, Refuted
from logictrack_vllm.search.transcript import Transcript
from logictrack_vllm.settings import Settings


@dataclass
class Offer:
    answer: Answer
    tokens: int
    refuted: bool = False
    ticket: int | None = None


class Offers:
    def __init__(self, auditor: Auditor, transcript: Transcript, settings: Settings) -> None:
        self._auditor = auditor
        self._transcript = transcript
        self._retries = settings.retries if settings.answer_check else 0
        self._offers: list[Offer] = []

    async def objection(self, answer: Answer, tokens: int, *, can_prove: bool) -> Ruling | None:
        """Why the reasoner should try again, or None if the search is over."""
        # It counts from now, since time may run out during its check.
        self._offers.append(offer := Offer(answer, tokens))
        self._transcript.offered(answer)
        ruling = await self._auditor.answer(self._transcript.ledger, answer)
        offer.refuted = ruling.status is Status.REFUTED
        faulty = offer.refuted or (ruling.lacks_proof and can_prove)
        if not faulty or len(self._offers) > self._retries:
            return None
        offer.ticket = self._transcript.reject_answer(answer, ruling)
        return ruling

    def standing(self) -> Offer | None:
        """The latest answer that was not refuted. If all were, the first."""
        unrefuted = [offer for offer in reversed(self._offers) if not offer.refuted]
        return next(iter(unrefuted or self._offers), None)


# A reasoner that repeats itself this often between two steps is asked for its answer.
MAX_LOOPS = 3


@dataclass(frozen=True)
class _Failure:
    line: Line
    draft: Draft
    step: Step
    ticket: int


class GreedySearch:
    """A rewind is nothing but a new submission, from the context that the coach gives.

    The engine's prefix cache has the kept tokens. Cutting a request short inside vLLM's scheduler
    would save less than one block, and could corrupt blocks that other requests share.
    """

    def __init__(
        self, decoder: Decoder, auditor: Auditor, transcript: Transcript, settings: Settings
    ) -> None:
        self._decoder = decoder
        self._auditor = auditor
        self._transcript = transcript
        self._settings = settings
        self._context = Context()
        self._expect: Expect | None = Expect.STEP
        self._steps_left = settings.step_budget
        self._loops = 0
        self._failures: list[_Failure] = []
        in_place = transcript.format.training is Training.STEPS and settings.method != "none"
        self._refuted = Refuted(retries_in_place=in_place and not settings.hints)
        self._coach = Coach.of(transcript.format, hints=settings.hints)
        self._offers = Offers(auditor, transcript, settings)

    async def run(self, deadline: float) -> None:
        transcript = self._transcript
        try:
            async with asyncio.timeout_at(deadline):
                self._context = Context(await think(self._decoder, transcript.think))
                while self._expect and not transcript.stopped:
                    await self._submit(self._expect)
        except TimeoutError:
            transcript.budget = Budget.TIME
        except CutOff:
            transcript.budget = Budget.TOKENS
        if offer := self._offers.standing():
            transcript.reinstate(offer.ticket)
            self._decoder.keep(offer.tokens)
        answer = transcript.harmless(offer.answer if offer else None)
        await transcript.conclude(self._auditor, answer, deadline)

    async def _submit(self, expect: Expect) -> None:
        """Takes lines until one is not accepted. Leaving the block aborts the decoding."""
        lead = self._settings.lead if self._auditor.runs_ahead else 0
        avoid = self._refuted.to_avoid(self._context)
        lines = self._decoder.lines(self._context, self._transcript.ledger, expect, lead, avoid)
        async with aclosing(lines):
            async for line in lines:
                match line.content:
                    case Draft() as draft if self._steps_left:
                        if not await self._take_step(line, draft) or self._transcript.stopped:
                            return
                    case Answer() as answer:
                        await self._take_answer(line, answer)
                        return
                    case _:
                        if line.content:
                            self._transcript.budget = Budget.STEPS
                        self._expect = None if expect is Expect.ANSWER else Expect.ANSWER
                        return

    async def _take_step(self, line: Line, draft: Draft) -> bool:
        """Whether what was decoded after the step still stands."""
        if self._refuted.redraws(self._context, line, draft):
            return False
        ledger = self._transcript.ledger
        self._steps_left -= 1
        if draft.retracted:
            self._retract(line, draft)
            return True
        step = await self._auditor.step(ledger, self._context.resolve(draft))
        if step.status is StepStatus.REDUNDANT:
            return await self._drop(line, draft, step)
        if self._auditor.excuses(ledger, step) or passes(step, ledger, self._settings):
            self._accept(line, draft, step)
            return True

        self._failures.append(_Failure(line, draft, step, self._transcript.reject_step(step)))
        if len(self._failures) <= self._settings.retries:
            await self._rewind_step(line, draft, step)
        else:
            # A tie goes to the first, which is what the model would have written unaudited.
            best = max(self._failures, key=lambda failure: failure.step.reward or 0)
            self._transcript.reinstate(best.ticket)
            self._accept(best.line, best.draft, best.step.model_copy(update={"forced": True}))
        return False

    def _retract(self, line: Line, draft: Draft) -> None:
        """The reasoner has taken the step back itself, so it needs no check and no retry."""
        step = self._context.resolve(draft).as_step(self._transcript.ledger, StepStatus.RETRACTED)
        self._transcript.reject_step(step, rewound=False)
        self._context = replace(self._context, reply=line.reply)

    async def _drop(self, line: Line, draft: Draft, step: Step) -> bool:
        """Restating a line helps a prompted model to think, so it stays. A trained one is lost."""
        prompted = self._transcript.format.training is Training.NONE
        looping = draft.text in self._context.said or not prompted
        self._transcript.reject_step(step, rewound=looping)
        if looping:
            self._loops += 1
            await self._rewind_step(line, draft, step)
        else:
            self._context = self._context.after(line.reply, draft, step)
            self._expect = Expect.STEP_OR_ANSWER
        return not looping

    async def _take_answer(self, line: Line, answer: Answer) -> None:
        ruling = await self._offers.objection(answer, line.tokens, can_prove=self._steps_left > 0)
        if ruling is None:
            self._expect = None
            return
        context = self._coach.after_answer(self._context, answer, ruling, self._transcript.ledger)
        await self._rewind(context)
        if ruling.lacks_proof:
            self._expect = Expect.STEP

    def _accept(self, line: Line, draft: Draft, step: Step) -> None:
        self._context = self._context.after(line.reply, draft, step)
        self._expect = Expect.STEP_OR_ANSWER
        self._failures.clear()
        self._refuted.clear()
        self._loops = 0
        self._decoder.keep(line.tokens)
        self._transcript.keep(step)

    async def _rewind_step(self, line: Line, draft: Draft, step: Step) -> None:
        self._refuted.add(self._context, line, draft, step)
        context = self._coach.after_step(self._context, line, step, self._transcript.ledger)
        if step.status is StepStatus.LEAP:  # What it skipped may be a rule or an "or", and no fact.
            context = replace(context, steer=replace(context.steer, is_free=True))
        await self._rewind(context)

    async def _rewind(self, context: Context) -> None:
        ledger = self._transcript.ledger
        done = ledger.settled or self._loops >= MAX_LOOPS
        if self._steps_left and not done:
            context = await self._coach.onward(context, self._auditor, ledger)
        self._context = context
        self._expect = Expect.ANSWER if done else Expect.STEP_OR_ANSWER
