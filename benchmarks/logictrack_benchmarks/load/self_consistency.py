"""Self-consistency by `its_hub`: a vote among samples of arm `none`."""

from collections import Counter
from itertools import count
from typing import Any

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.data import Row
from logictrack_benchmarks.load.answering import Answer, by_method
from logictrack_benchmarks.load.chat import Chat
from logictrack_benchmarks.load.peers import peer
from logictrack_benchmarks.load.records import Tokens
from logictrack_vllm.reading.model import ModelError

SAMPLES = 5
_SAMPLED = Arm.named("none")


class SelfConsistency:
    """Implements `Answering`."""

    def __init__(self) -> None:
        # By default it allows 32 samples at once, which would cap the load.
        unlimited = peer("its_hub.core.orchestrator", "its_hub").LMOrchestrator(max_concurrency=-1)
        self._algorithm = peer("its_hub", "its_hub").SelfConsistency(orchestrator=unlimited)

    async def __call__(self, chat: Chat, row: Row, seed: int) -> Answer:
        model = _Sampler(chat, row, seed)
        result = await self._algorithm.ainfer(model, row.message, SAMPLES, False)
        if model.failure:
            raise model.failure
        # Its own pick would let samples with no answer win, and breaks ties without a seed.
        votes = Counter({label: n for label, n in result.response_counts.items() if label})
        return Answer(
            prediction=votes.most_common(1)[0][0] if votes else None,
            tokens=sum((answer.tokens for answer in model.answers), Tokens()),
            ran_out=all(answer.ran_out for answer in model.answers),
        )


class _Sampler:
    """A language model to `its_hub`, whose own client cannot send a salt or our field."""

    def __init__(self, chat: Chat, row: Row, seed: int) -> None:
        self.answers: list[Answer] = []
        self.failure: ModelError | None = None
        self._chat = chat
        self._row = row
        self._seeds = count(seed)

    async def agenerate_single(self, *_: Any, **__: Any) -> dict[str, str]:
        """The content is the sample's answer alone, as `its_hub` votes on whole replies."""
        try:
            answer = await by_method(_SAMPLED, self._chat, self._row, next(self._seeds))
        except ModelError as error:
            # Raised here, it would reach us as a RuntimeError with no cause in its text.
            self.failure = error
            return {"role": "assistant", "content": ""}
        self.answers.append(answer)
        return {"role": "assistant", "content": answer.prediction or ""}
