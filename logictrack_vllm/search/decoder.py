"""Decodes the reasoner's lines, a bounded lead ahead of their verdicts."""

import random
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.seam import Format
from logictrack_vllm.audit.steps import Expect
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.cutter import Cutter, Line
from logictrack_vllm.search.engine import Conversation, Piece, Prefill, Reply
from logictrack_vllm.search.relay import relay
from logictrack_vllm.settings import Settings


class Decoder:
    """`decoded` counts every token, and `kept` those that became part of the answer."""

    def __init__(
        self,
        conversation: Conversation,
        format: Format,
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
        self.format = format
        self._settings = settings
        self._seed = seed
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

    def require_room(self, tokens: int) -> None:
        """`max_tokens` is not left to the engine, which would count the lines that are dropped."""
        if self.kept + tokens > self._max_tokens:
            raise CutOff("the line does not fit in max_tokens")

    async def pieces(
        self,
        reply: Reply,
        grammar: str | None,
        limit: int,
        seeds: random.Random | None = None,
        avoid: Sequence[Reply] | None = None,
    ) -> AsyncGenerator[Piece]:
        """One submission. It has a seed of its own, or a retry would repeat the first attempt."""
        if limit <= 0:
            raise CutOff("no tokens are left")
        seeds = seeds or self._seeds
        seed = seeds.getrandbits(31) if seeds else None
        stream = self.conversation.generate(
            reply, grammar=grammar, max_tokens=limit, seed=seed, avoid=avoid
        )
        async with aclosing(stream):
            async for item in stream:
                if isinstance(item, Prefill):
                    self._on_prefill(item)
                elif self._budget <= 0:
                    raise CutOff("other branches took the tokens that were left")
                else:
                    self.decoded += 1
                    yield item

    async def line(
        self, context: Context, ledger: Ledger, expect: Expect, branch: tuple[int, ...]
    ) -> Line:
        """The next line alone. Its seed comes from `branch`, as branches start in any order."""
        seeds = self._seeds and random.Random(f"{self._seed}{branch}")
        async with aclosing(self._cut(context, ledger, expect, seeds)) as lines:
            return await anext(lines)

    async def lines(
        self,
        context: Context,
        ledger: Ledger,
        expect: Expect,
        lead: int,
        avoid: Sequence[Reply] | None,
    ) -> AsyncGenerator[Line]:
        """The lines that continue `context`. Decoding goes on while the caller checks one.

        At the full lead the submission ends, and the caller resubmits when it has caught up. A
        failure, `CutOff` too, is raised only after the lines that came before it.
        """
        checked = 0

        async def write(emit: Callable[[Line], None]) -> None:
            written = 0
            async with aclosing(self._cut(context, ledger, expect, avoid=avoid)) as lines:
                async for line in lines:
                    emit(line)
                    written += 1
                    # A seeded reply must not depend on how quickly the verdicts came.
                    if written - (0 if self._seeds else checked) > lead:
                        return

        async with aclosing(relay(write)) as lines:
            async for line in lines:
                self.require_room(line.tokens)
                yield line
                checked += 1

    async def _cut(
        self,
        context: Context,
        ledger: Ledger,
        expect: Expect,
        seeds: random.Random | None = None,
        avoid: Sequence[Reply] | None = None,
    ) -> AsyncGenerator[Line]:
        cutter = Cutter(self.format, ledger, context.reply)
        grammar = self.format.grammar(ledger, expect, context.steer)
        pieces = self.pieces(context.reply, grammar, self._budget, seeds, avoid)
        async with aclosing(pieces):
            async for piece in pieces:
                for line in cutter.feed(piece):
                    yield line
                    if line.content is None:
                        return
        for line in cutter.end():
            yield line
