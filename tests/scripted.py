"""A scripted engine, for driving the controller in milliseconds. Z3 stays real.

tests/engines/test_contract.py holds it to the same contract as vLLM.
"""

import asyncio
import re
from contextlib import closing
from dataclasses import dataclass, field

from logictrack_vllm.audit.agreement import agreement
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.policies import compile
from logictrack_vllm.reading import case, conversation, opinion, reader
from logictrack_vllm.reading.calibration import Identity, Record, Records
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.reading.model import CutOff, Prompt
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.search.engine import Piece, Prefill, Thinking
from logictrack_vllm.search.events import Finished, Text
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.service import Job, Service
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
    # These are not plain, so only a model can read them.
    **{
        f"{phrase.capitalize()} is what Mara is.": f"{phrase.split()[-1]}(mara)"
        for phrase in ("a pilot", "a worker", "insured", "a cook")
    },
}
QUESTIONS = {"Is Mara insured?": "insured(mara)", "Is Mara a worker?": "worker(mara)"}
PREMISES = ("Every pilot is a worker.", "Every worker is insured.", "Mara is a pilot.")
LOOSE_PREMISES = (*PREMISES[:2], "A pilot is what Mara is.")
"""The grammar does not know the last, so a model has to read them."""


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
    """A translator or judge that looks up the last message, and otherwise talks nonsense.

    It is asked only for the steps that are not plain.
    """

    def __init__(self, entries):
        super().__init__()
        self._entries = entries

    def _script(self):
        return self._entries.get(self.messages[-1]["content"].removeprefix("Step: "), "((")


class Reader:
    """A translator that answers by role, and notes in `calls` each role with its messages.

    It gives `readings` in turn, and the last for ever. With none it reads word for word from
    `formulas`, which also has the steps. `says` is its second opinion. Any of these may be a
    script, as for `Scripted`.
    """

    version = "scripted"
    identity = Scripted.identity

    def __init__(self, *readings, says="Yes", formulas=None, triage="Deduction", topic="Same"):
        self.calls = []
        self._readings = readings
        self._says = f"So it seems.\nAnswer: {says}" if isinstance(says, str) else says
        self._formulas = FORMULAS | QUESTIONS | (formulas or {})
        self._triage = triage
        self._topic = topic

    async def open(self, messages, *, temperature=None):
        return Scripted(self.reply(messages))

    def asked(self, role):
        """The last message of each call in this role."""
        return [messages[-1]["content"] for each, messages in self.calls if each == role]

    def reply(self, messages):
        role, last = _role(messages), messages[-1]["content"]
        turn = min(len(self.asked("reader")), len(self._readings) - 1)
        self.calls.append((role, messages))
        if role == "reader":
            return self._readings[turn] if self._readings else self._word_for_word(last)
        fixed = {"opinion": self._says, "triage": self._triage, "topic": self._topic}
        return fixed.get(role) or self._formulas.get(last.removeprefix("Step: "), "((")

    def _word_for_word(self, task):
        lines, asking = [], "END"
        for number, text in re.findall(r"^\[(\d+)\] (.+)", task, re.MULTILINE):
            known = next((each for each in self._formulas if text.endswith(each)), None)
            if "?" in text:
                asking = f"ASK {number} | {known or text} | {self._formulas.get(known, '?')}"
            elif known:
                lines.append(f"{number} | {known} | {self._formulas[known]}")
        return "\n".join([*lines, asking])


_ROLES = {
    opinion.PROMPT.instructions.strip(): "opinion",
    Prompt.beside(opinion.__file__, "triage").instructions.strip(): "triage",
    conversation.PROMPT.instructions.strip(): "topic",
}


def _role(messages):
    system = messages[0]["content"]
    if system in (each.PROMPT.instructions.strip() for each in (reader, case, compile)):
        return "step" if messages[-1]["content"].startswith("Step: ") else "reader"
    return _ROLES.get(system, "sentence")


def calibrated(folder, verified=100, wrong=0):
    """The setting under which a scripted translator has this record."""
    record = Record(model="scripted", problems=200, asked=200, verified=verified, wrong=wrong)
    Records(folder).save(Identity.of("scripted", "scripted"), record)
    return {"calibrations": folder}


def typed(text, system=None, **given):
    """The problem in a user's message."""
    messages = [{"role": "system", "content": system}] if system else []
    return read_problem([*messages, {"role": "user", "content": text}], **given)


def problem(premises=PREMISES, claim="Mara is insured.", **fields):
    return Problem(tuple(map(statement, premises)), claim and statement(claim), **fields)


def statement(given):
    """A sentence to be read, or a sentence and its reviewed formula."""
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
    """Problems are read literally unless told, so that a plain one needs no second opinion."""
    with closing(Service(Settings(**{"reading": "literal"} | settings))) as service:
        job = Job(posed or problem(), service.settings, **(job or {}))
        run = await service.prepare(job, roles(reasoner, translator, judge))
        async with run.events() as events:
            return Outcome([event async for event in events], run.usage)


async def audit_typed(text, translator, *scripts, **settings):
    """As the product does by default. The trace must also replay, once it has been saved."""
    posed = typed(text) if isinstance(text, str) else text
    settings = {"reading": "auto"} | settings
    outcome = await audit(Scripted(*scripts), posed, translator=translator, **settings)
    saved = Trace.model_validate_json(outcome.trace.model_dump_json())
    with SolverPool() as pool:
        assert await replay(pool, saved) == []
    assert agreement(saved, [posed.policy] if posed.policy else []).faults == []
    return outcome
