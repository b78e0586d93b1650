"""A reasoner whose next line depends on its last, so that searches can be compared on one tree."""

import asyncio
from collections import defaultdict
from itertools import cycle

from logictrack_vllm.search.engine import Piece
from tests.scripted import Scripted


class Branching(Scripted):
    """`choices` gives the lines that follow a line, one for each try. "" is the start."""

    def __init__(self, choices):
        super().__init__()
        self.most_running = 0
        self.written = defaultdict(int)
        self._choices = {line: cycle(following) for line, following in choices.items()}

    async def generate(self, reply, *, grammar, max_tokens, seed, avoid=None):
        self.submissions.append((reply, seed))
        said = [piece.text for piece in reply if not piece.text.startswith("Checker")]
        line = next(self._choices[said[-1] if said else ""])
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        try:
            await asyncio.sleep(0)
            self.written[line] += 1
            yield Piece(line, hash(line))
        finally:
            self.running -= 1
