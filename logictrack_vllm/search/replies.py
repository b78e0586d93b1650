"""An engine in the role of translator or judge, for the length of one request."""

from collections.abc import Sequence
from contextlib import aclosing

from logictrack_vllm.reading.model import CutOff, Message, ModelError
from logictrack_vllm.search.engine import Engine, Piece, Thinking
from logictrack_vllm.search.thinking import CLOSING


class Replies:
    """Implements `Model`, and counts the tokens that it decodes."""

    def __init__(self, engine: Engine) -> None:
        self.tokens = 0
        self._engine = engine
        self._outage: ModelError | None = None

    @property
    def version(self) -> str:
        return self._engine.version

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        # Waiting out a dead model once a sentence would leave the reasoner no time to answer.
        if self._outage:
            raise self._outage
        try:
            return await self._decode(messages, grammar, max_tokens, seed)
        except CutOff:
            raise
        except ModelError as error:
            self._outage = error
            raise

    async def _decode(
        self, messages: Sequence[Message], grammar: str, max_tokens: int, seed: int | None
    ) -> str:
        conversation = await self._engine.open(messages, temperature=0 if seed is None else 1)
        start = (CLOSING,) if conversation.thinking is Thinking.STARTED else ()
        stream = conversation.generate(start, grammar=grammar, max_tokens=max_tokens, seed=seed)
        text = ""
        async with aclosing(stream):
            async for item in stream:
                if isinstance(item, Piece):
                    self.tokens += 1
                    text += item.text
        return text
