"""The models of one request, and how an engine plays translator or judge."""

import json
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.reading.model import Bill, CutOff, Memo, Message, Model, ModelError
from logictrack_vllm.search.decoder import CLOSING
from logictrack_vllm.search.engine import Engine, Piece, Thinking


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
                    Bill.charge(1)
                    text += item.text
        return text


MAX_REPLIES = 32_768


@dataclass(frozen=True)
class Remembered:
    """Implements `Model`. Requests with one `salt` share `replies`, as they share the KV cache."""

    model: Model
    replies: Memo[str]
    salt: str | None

    @property
    def version(self) -> str:
        return self.model.version

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        asked = self.version, self.salt, messages, grammar, max_tokens, seed
        key = sha256(json.dumps(asked).encode()).digest()
        ask = partial(self.model.reply, messages, grammar=grammar, max_tokens=max_tokens, seed=seed)
        return await self.replies.get(key, ask)


@dataclass(frozen=True)
class Roles:
    reasoner: Engine
    translator: Engine
    judge: Engine
    trained: Engine | None = None
    """The translator's adapter, if it learnt the shorthand."""
    reader: Engine | None = None
    """The translator's adapter, if it learnt to read whole texts."""

    async def identity(self) -> Identity:
        """Whose record says if a reading can be trusted. Raises `ModelError`."""
        return await (self.reader or self.translator).identity()
