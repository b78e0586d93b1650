"""The answers that a reasoner offers: which go back to it, and which one stands."""

from dataclasses import dataclass

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.seam import Auditor
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Status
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
