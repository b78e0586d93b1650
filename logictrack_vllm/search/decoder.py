"""Cuts the reasoner's tokens into lines, a bounded lead ahead of their verdicts."""

import random
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.model import CutOff
from logictrack_vllm.audit.seam import Format
from logictrack_vllm.audit.steps import Answer, Draft, Expect
from logictrack_vllm.search.engine import Conversation, Piece, Prefill, Reply
from logictrack_vllm.search.relay import relay
from logictrack_vllm.settings import Settings

MAX_LINE_CHARACTERS = 600


@dataclass(frozen=True)
class Line:
    """A step or an answer, whatever its format, which took `tokens` to write.

    `reply` is the model's context up to its end.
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
        self._format = format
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
        self, reply: Reply, grammar: str | None, limit: int, seeds: random.Random | None = None
    ) -> AsyncGenerator[Piece]:
        """One submission. It has a seed of its own, or a retry would repeat the first attempt."""
        if limit <= 0:
            raise CutOff("no tokens are left")
        seeds = seeds or self._seeds
        seed = seeds.getrandbits(31) if seeds else None
        stream = self.conversation.generate(reply, grammar=grammar, max_tokens=limit, seed=seed)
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
        self, reply: Reply, ledger: Ledger, expect: Expect, branch: tuple[int, ...]
    ) -> Line:
        """The next line alone. Its seed comes from `branch`, as branches start in any order."""
        seeds = self._seeds and random.Random(f"{self._seed}{branch}")
        async with aclosing(self._cut(reply, ledger, expect, seeds)) as lines:
            return await anext(lines)

    async def lines(
        self, reply: Reply, ledger: Ledger, expect: Expect, lead: int
    ) -> AsyncGenerator[Line]:
        """The lines that continue `reply`. Decoding goes on while the caller checks one.

        At the full lead the submission ends, and the caller resubmits when it has caught up. A
        failure, `CutOff` too, is raised only after the lines that came before it.
        """
        checked = 0

        async def write(emit: Callable[[Line], None]) -> None:
            written = 0
            async with aclosing(self._cut(reply, ledger, expect)) as lines:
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
        self, reply: Reply, ledger: Ledger, expect: Expect, seeds: random.Random | None = None
    ) -> AsyncGenerator[Line]:
        context, text, tokens = list(reply), "", 0
        grammar = self._format.grammar(ledger, expect)
        async with aclosing(self.pieces(reply, grammar, self._budget, seeds)) as pieces:
            async for piece in pieces:
                tokens += 1
                for part in _split_lines(piece):
                    context.append(part)
                    text += part.text
                    if len(text) - text.rfind("\n", 0, -1) - 1 > MAX_LINE_CHARACTERS:
                        yield Line(None, reply, 0)
                        return
                    if not part.text.endswith("\n"):
                        continue
                    if content := self._format.read(text, ledger):
                        yield Line(content, reply := tuple(context), tokens)
                        tokens = 0
                    if content or not self._format.begins_step(text):
                        text = ""
        if content := self._format.read(text, ledger):
            yield Line(content, reply := (*context, Piece("\n")), tokens)
        yield Line(None, reply, 0)


def _split_lines(piece: Piece) -> list[Piece]:
    """A token that straddles the end of a line is the one thing that has to be tokenised anew."""
    head, newline, tail = piece.text.partition("\n")
    return [Piece(head + newline), *_split_lines(Piece(tail))] if tail else [piece]
