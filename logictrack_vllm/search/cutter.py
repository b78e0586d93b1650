"""Cuts the tokens of one submission into lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.seam import Format
from logictrack_vllm.audit.steps import BACKTRACK, Answer, Draft, Training
from logictrack_vllm.search.engine import Piece, Reply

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
    """A step that the reasoner could yet take back is held until the token after it."""

    def __init__(self, format: Format, ledger: Ledger, reply: Reply) -> None:
        self._format = format
        self._ledger = ledger
        self._context = list(reply)
        self._last = reply
        self._text = ""
        self._tokens = 0
        self._held: Draft | None = None

    def feed(self, piece: Piece) -> Iterator[Line]:
        if self._held and piece.text == BACKTRACK:
            self._context.append(piece)
            self._tokens += 1
            yield self._line(replace(self._held, retracted=True))
            return
        if piece.text == BACKTRACK:  # A grammar may let it into a sentence, as plain text.
            yield Line(None, self._last, 0)
            return
        yield from self._release()
        self._tokens += 1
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
        line = Line(content, tuple(self._context), self._tokens)
        self._last, self._tokens, self._held = line.reply, 0, None
        return line


def _split_lines(piece: Piece) -> list[Piece]:
    """A token that straddles the end of a line is the one thing that has to be tokenised anew."""
    head, newline, tail = piece.text.partition("\n")
    return [Piece(head + newline), *_split_lines(Piece(tail))] if tail else [piece]
