"""A trained translator sees one sentence alone, so its reply holds for every problem."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

from logictrack_vllm.reading.memo import Memo
from logictrack_vllm.reading.model import Message, Model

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
