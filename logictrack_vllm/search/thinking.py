"""A model that thinks in a `<think>` block does so freely, before its audited steps begin."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from logictrack_vllm.audit.steps import Training
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.search.decoder import Decoder
from logictrack_vllm.search.engine import THINK_END, THINK_START, Piece, Reply, Thinking
from logictrack_vllm.search.until import Until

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
