"""Cuts the reasoner's tokens into lines, a bounded lead ahead of their verdicts."""

import random
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass

from logictrack_vllm.audit.model import CutOff
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.search.engine import Conversation, Piece, Prefill, Reply
from logictrack_vllm.search.relay import relay
from logictrack_vllm.settings import Settings

MAX_LINE_CHARACTERS = 600


@dataclass(frozen=True)
class Line:
    """`reply` is the model's context up to the end of this line, which took `tokens` to write.

    `content` is None where the reasoner ended or rambled instead of writing a step or an answer.
    """

    content: Draft | Answer | None
    reply: Reply
    tokens: int


class Decoder:
    """`decoded` counts every token, and `kept` those that became part of the answer."""

    def __init__(
        self,
        conversation: Conversation,
        settings: Settings,
        *,
        max_tokens: int | None,
        seed: int | None,
        on_prefill: Callable[[Prefill], None],
    ) -> None:
        self.conversation = conversation
        self.decoded = 0
        self.kept = 0
        self._on_prefill = on_prefill
        self._settings = settings
        self._max_tokens = max_tokens or settings.token_budget
        self._seeds = None if seed is None else random.Random(seed)

    @property
    def allowance(self) -> int:
        """The tokens left under the client's `max_tokens` and the server's budget."""
        return min(self._max_tokens - self.kept, self._budget)

    @property
    def _budget(self) -> int:
        return self._settings.token_budget - self.decoded

    def keep(self, tokens: int) -> None:
        self.kept = min(self.kept + tokens, self._max_tokens)

    async def pieces(self, reply: Reply, grammar: str | None, limit: int) -> AsyncGenerator[Piece]:
        """One submission. It has a seed of its own, or a retry would repeat the first attempt."""
        if limit <= 0:
            raise CutOff("no tokens are left")
        seed = self._seeds.getrandbits(31) if self._seeds else None
        stream = self.conversation.generate(reply, grammar=grammar, max_tokens=limit, seed=seed)
        async with aclosing(stream):
            async for item in stream:
                if isinstance(item, Prefill):
                    self._on_prefill(item)
                else:
                    self.decoded += 1
                    yield item

    async def lines(
        self, reply: Reply, grammar: str, read: Callable[[str], Draft | Answer | None]
    ) -> AsyncGenerator[Line]:
        """The lines that continue `reply`. Decoding goes on while the caller checks one.

        At the full lead the submission ends, and the caller resubmits when it has caught up. A
        failure, `CutOff` too, is raised only after the lines that came before it.
        """
        checked = 0

        async def write(emit: Callable[[Line], None]) -> None:
            written = 0
            async with aclosing(self._cut(reply, grammar, read)) as lines:
                async for line in lines:
                    emit(line)
                    written += 1
                    # A seeded reply must not depend on how quickly the verdicts came.
                    if written - (0 if self._seeds else checked) > self._settings.lead:
                        return

        async with aclosing(relay(write)) as lines:
            async for line in lines:
                # Not the engine's limit, which would count the lines that are dropped.
                if self.kept + line.tokens > self._max_tokens:
                    raise CutOff("the line does not fit in max_tokens")
                yield line
                checked += 1

    async def _cut(
        self, reply: Reply, grammar: str, read: Callable[[str], Draft | Answer | None]
    ) -> AsyncGenerator[Line]:
        context, text, tokens = list(reply), "", 0
        async with aclosing(self.pieces(reply, grammar, self._budget)) as pieces:
            async for piece in pieces:
                tokens += 1
                for part in _split_lines(piece):
                    context.append(part)
                    text += part.text
                    if len(text) > MAX_LINE_CHARACTERS:
                        yield Line(None, reply, 0)
                        return
                    if text.endswith("\n"):
                        if content := read(text):
                            yield Line(content, reply := tuple(context), tokens)
                            tokens = 0
                        text = ""
        if content := read(text):
            yield Line(content, reply := (*context, Piece("\n")), tokens)
        yield Line(None, reply, 0)


def _split_lines(piece: Piece) -> list[Piece]:
    """A token that straddles the end of a line is the one thing that has to be tokenised anew."""
    head, newline, tail = piece.text.partition("\n")
    return [Piece(head + newline), *_split_lines(Piece(tail))] if tail else [piece]
