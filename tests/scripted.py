"""A scripted engine, for driving the controller in milliseconds. Z3 stays real.

tests/engines/test_contract.py holds it to the same contract as vLLM.
"""

import asyncio
import re
from contextlib import closing
from dataclasses import dataclass, field

from logictrack_vllm.audit.steps import Training
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.search.engine import Piece, Prefill, Thinking
from logictrack_vllm.search.events import Finished, Text
from logictrack_vllm.search.service import Job, Roles, Service
from logictrack_vllm.settings import Settings

HANG = object()

FORMULAS = {
    "Every pilot is a worker.": "forall x. pilot(x) -> worker(x)",
    "Every worker is insured.": "forall x. worker(x) -> insured(x)",
    "Every pilot is an adult.": "forall x. pilot(x) -> adult(x)",
    "Every adult is a voter.": "forall x. adult(x) -> voter(x)",
    **{
        f"Mara is {negation}{phrase}.": f"{negation}{phrase.split()[-1]}(mara)"
        for negation in ("", "not ")
        for phrase in ("a pilot", "a worker", "insured", "a cook", "rich", "an adult", "a voter")
    },
}
PREMISES = ("Every pilot is a worker.", "Every worker is insured.", "Mara is a pilot.")


@dataclass
class Submission:
    reply: tuple
    grammar: str | None
    seed: int | None
    avoid: list | None = None
    written: str = ""

    @property
    def context(self):
        return "".join(piece.text for piece in self.reply)


class Scripted:
    """Each submission gets the next script: text, or a list of tokens, errors and `HANG`."""

    version = "scripted"
    prompt_tokens = 100
    room = None

    def __init__(self, *scripts, thinking=Thinking.NO, training=Training.NONE, hooked=False):
        self.hooked = hooked
        self.training = training
        self.thinking = thinking
        self.submissions = []
        self.running = 0
        self._scripts = iter(scripts)

    async def identity(self):
        return Identity.of("scripted", "scripted")

    async def open(self, messages, *, temperature=None):
        self.messages = messages
        self.temperature = temperature
        return self

    async def generate(self, reply, *, grammar, max_tokens, seed, avoid=None):
        script = self._script()
        submission = Submission(reply, grammar, seed, avoid)
        self.submissions.append(submission)
        tokens = re.findall(r"<backtrack>| ?\w+|\W", script) if isinstance(script, str) else script
        self.running += 1
        try:
            yield Prefill(self.prompt_tokens, len(reply))
            for count, token in enumerate(tokens):
                await (asyncio.Event().wait() if token is HANG else asyncio.sleep(0))
                if isinstance(token, Exception):
                    raise token
                if count == max_tokens:
                    raise CutOff("the reply reached its token limit")
                submission.written += token
                weighed = self.hooked and avoid is not None
                yield Piece(token, hash(token), {hash(token): 0.0} if weighed else None)
        finally:
            self.running -= 1

    def _script(self):
        return next(self._scripts, "")


class Phrasebook(Scripted):
    """A translator or judge that looks up the last message, and otherwise talks nonsense."""

    def __init__(self, entries):
        super().__init__()
        self._entries = entries

    def _script(self):
        return self._entries.get(self.messages[-1]["content"], "((")


def problem(premises=PREMISES, claim="Mara is insured.", **fields):
    return Problem(tuple(map(statement, premises)), claim and statement(claim), **fields)


def statement(given):
    """A sentence for the translator, or a sentence and its reviewed formula."""
    return Statement(given) if isinstance(given, str) else Statement(given[0], parse(given[1]))


def roles(reasoner, translator=None, judge=None):
    return Roles(reasoner, translator or Phrasebook(FORMULAS), judge or Scripted("Yes", "Yes"))


@dataclass
class Outcome:
    events: list = field(default_factory=list)
    usage: object = None

    def text(self, name, choice=0):
        texts = (e for i, e in self.events if i == choice and isinstance(e, Text))
        return "".join(each.text for each in texts if each.field == name)

    @property
    def content(self):
        return self.text("content")

    @property
    def end(self):
        return next(event for _, event in self.events if isinstance(event, Finished))

    @property
    def trace(self):
        return self.end.trace


async def audit(reasoner, posed=None, *, translator=None, judge=None, job=None, **settings):
    """The phrasebook knows single sentences, so problems are read literally unless told."""
    with closing(Service(Settings(**{"reading": "literal"} | settings))) as service:
        job = Job(posed or problem(), service.settings, **(job or {}))
        run = await service.prepare(job, roles(reasoner, translator, judge))
        async with run.events() as events:
            return Outcome([event async for event in events], run.usage)
