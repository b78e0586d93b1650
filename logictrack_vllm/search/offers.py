"""The answers that a reasoner offers: which go back to it, and which one stands."""

import asyncio
from dataclasses import dataclass

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.auditor import Auditor
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Budget, Status
from logictrack_vllm.search.decoder import Decoder
from logictrack_vllm.search.transcript import Transcript


@dataclass
class _Offer:
    answer: Answer
    tokens: int
    refuted: bool = False
    ticket: int | None = None


class Offers:
    def __init__(
        self, decoder: Decoder, auditor: Auditor, transcript: Transcript, retries: int
    ) -> None:
        self._decoder = decoder
        self._auditor = auditor
        self._transcript = transcript
        self._retries = retries
        self._offers: list[_Offer] = []

    async def objection(self, answer: Answer, tokens: int, *, can_prove: bool) -> Ruling | None:
        """Why the reasoner should try again, or None if the search is over."""
        # It counts from now, since time may run out during its check.
        self._offers.append(offer := _Offer(answer, tokens))
        self._transcript.first_answer = self._offers[0].answer.value
        ruling = await self._auditor.answer(self._transcript.ledger, answer.value)
        offer.refuted = ruling.status is Status.REFUTED
        faulty = offer.refuted or (ruling.lacks_proof and can_prove)
        if not faulty or len(self._offers) > self._retries:
            return None
        offer.ticket = self._transcript.reject_answer(answer, ruling)
        return ruling

    async def conclude(self, deadline: float) -> None:
        """A ruling that was made before needs no solver, so it stands even after the deadline."""
        transcript = self._transcript
        answer = None if transcript.stopped else self._standing()
        try:
            async with asyncio.timeout_at(deadline):
                value = answer.value if answer else None
                ruling = await self._auditor.answer(transcript.ledger, value)
        except TimeoutError:
            transcript.budget = Budget.TIME
            ruling = Ruling(Status.UNVERIFIED, "time ran out before the answer was checked")
        transcript.finish(answer, ruling)

    def _standing(self) -> Answer | None:
        """The latest answer that was not refuted. If all were, the first."""
        if not self._offers:
            return None
        offer = next((each for each in reversed(self._offers) if not each.refuted), self._offers[0])
        self._transcript.reinstate(offer.ticket)
        self._decoder.keep(offer.tokens)
        return offer.answer
