"""Decodes the reasoner's tokens and cuts them into lines, a bounded lead ahead of verdicts."""

import random
import re
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Format
from logictrack_vllm.audit.steps import (
    BACKTRACK,
    Answer,
    Draft,
    Expect,
    Feedback,
    Hint,
    Steer,
    Training,
)
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.search.engine import (
    THINK_END,
    THINK_START,
    Conversation,
    Piece,
    Prefill,
    Reply,
    Thinking,
)
from logictrack_vllm.search.streams import Until, relay
from logictrack_vllm.settings import Settings


@dataclass(frozen=True)
class Context:
    """`reply` also holds feedback and restated lines, so its steps have labels of their own.

    `hint` is what the next step will have been told, and `steer` what its grammar holds it to.
    """

    reply: Reply = ()
    said: frozenset[str] = frozenset()
    labels: Mapping[str, str] = field(default_factory=dict)
    hint: Hint = Hint.NONE
    steer: Steer = field(default_factory=Steer)

    def after(self, reply: Reply, draft: Draft, step: Step) -> "Context":
        """With this step in it. Citing a restated line's label will mean the line it restates."""
        restates = step.status is StepStatus.REDUNDANT
        stands_for = next(iter(step.uses), None) if restates else step.id
        labels = {**self.labels, draft.label: stands_for or draft.label}
        # Lines help with one step. A dictated conclusion helps until it has been written.
        lasts = restates or (self.hint is Hint.CONCLUSION and not step.settles)
        hint, steer = self.hint if lasts else Hint.NONE, Steer(barred=self.steer.barred)
        return Context(reply, self.said | {draft.text}, labels, hint, steer)

    def told(self, feedback: Feedback) -> "Context":
        reply = (*self.reply, Piece(feedback.text))
        return replace(self, reply=reply, hint=max(self.hint, feedback.hint))

    def label(self, line: str) -> str | None:
        """The reasoner's name for a line of the ledger. It may have used that name again since."""
        own = (label for label, meant in self.labels.items() if meant == line)
        return line if line.startswith("P") else next(own, None)

    def resolve(self, draft: Draft) -> Draft:
        """The draft, citing the ledger's ids, and marked if it had a hint."""
        cited = (self.labels.get(label, label) for label in draft.cited)
        return replace(draft, cited=tuple(dict.fromkeys(cited)), hinted=bool(self.hint))


MAX_LINE_CHARACTERS = 600

# On the client's screen these could start a line that has no mark, or hide a mark.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Line:
    """A step or an answer, whatever its format, which took `tokens` to write.

    `reply` is the model's context up to its end.
    `content` is None where the reasoner ended or rambled instead of writing a step or an answer.
    Nothing may be fed after such a line.
    """

    content: Draft | Answer | None
    reply: Reply
    tokens: int


class Cutter:
    """A step that the reasoner could yet take back is held until the token after it.

    `tokens` counts those of the line in progress.
    """

    def __init__(self, format: Format, ledger: Ledger, reply: Reply) -> None:
        self._format = format
        self._ledger = ledger
        self._context = list(reply)
        self._last = reply
        self._text = ""
        self.tokens = 0
        self._held: Draft | None = None

    def feed(self, piece: Piece) -> Iterator[Line]:
        if self._held and piece.text == BACKTRACK:
            self._context.append(piece)
            self.tokens += 1
            yield self._line(replace(self._held, retracted=True))
            return
        if piece.text == BACKTRACK:  # A grammar may let it into a sentence, as plain text.
            yield Line(None, self._last, 0)
            return
        yield from self._release()
        self.tokens += 1
        for part in _split_lines(piece):
            yield from self._release()
            self._context.append(part)
            self._text += _CONTROL.sub(" ", part.text)
            if len(self._text) - self._text.rfind("\n", 0, -1) - 1 > MAX_LINE_CHARACTERS:
                yield Line(None, self._last, 0)
                return
            if part.text.endswith("\n"):
                yield from self._end_line()

    def end(self) -> Iterator[Line]:
        yield from self._release()
        if content := self._format.read(self._text, self._ledger):
            self._context.append(Piece("\n"))
            yield self._line(content)
        yield Line(None, self._last, 0)

    def _end_line(self) -> Iterator[Line]:
        content = self._format.read(self._text, self._ledger)
        if content or not self._format.begins_step(self._text):
            self._text = ""
        if isinstance(content, Draft) and self._format.training is Training.BACKTRACKS:
            self._held = content
        elif content:
            yield self._line(content)

    def _release(self) -> Iterator[Line]:
        if self._held:
            yield self._line(self._held)

    def _line(self, content: Draft | Answer) -> Line:
        line = Line(content, tuple(self._context), self.tokens)
        self._last, self.tokens, self._held = line.reply, 0, None
        return line


def _split_lines(piece: Piece) -> list[Piece]:
    """A token that straddles the end of a line is the one thing that has to be tokenised anew."""
    head, newline, tail = piece.text.partition("\n")
    return [Piece(head + newline), *_split_lines(Piece(tail))] if tail else [piece]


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
                self.require_room(cutter.tokens)
        for line in cutter.end():
            yield line


CLOSING = Piece(f"\n{THINK_END}\n\n")


async def think(decoder: Decoder, emit: Callable[[str], None]) -> Reply:
    """The think block, closed, or nothing. It may take half the tokens; the steps need the rest."""
    thinking = decoder.conversation.thinking
    if thinking is Thinking.NO or decoder.format.training is not Training.NONE:
        return ()
    limit = min(decoder.allowance, decoder.conversation.room or decoder.allowance) // 2
    block: list[Piece] = []
    thought = Until([THINK_END])
    async with aclosing(_freely(decoder, limit)) as pieces:
        if thinking is Thinking.MAYBE:
            first = await anext(pieces, None)
            if first is None or first.text != THINK_START:
                return ()
            block.append(first)
            decoder.keep(1)
        async for piece in pieces:
            block.append(piece)
            decoder.keep(1)
            emit(thought.feed(piece.text))
            if thought.reached:
                return (*block, Piece("\n\n"))
    emit(thought.flush())
    return (*block, CLOSING)


async def _freely(decoder: Decoder, limit: int) -> AsyncGenerator[Piece]:
    with suppress(CutOff):
        async with aclosing(decoder.pieces((), None, limit)) as pieces:
            async for piece in pieces:
                yield piece
