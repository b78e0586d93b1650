"""A reading that is known to be good, as the exchange in which a served reader would give it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from itertools import pairwise

import xgrammar

from logictrack_benchmarks.data import read_file, words
from logictrack_training.examples import Exchange
from logictrack_vllm.logic.formula import (
    Comparison,
    Formula,
    Node,
    Quantified,
    Variable,
    constants,
    rewrite,
    walk,
)
from logictrack_vllm.logic.text import term_text, to_text
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.calibration import PROBLEMS
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import option_id
from logictrack_vllm.reading.reader import ReadLine, Task

_HELD_OUT = (PROBLEMS.name, "everyday-test.jsonl", "everyday-short.jsonl")
_COPIED = 0.7
"""A text that has this share of a problem's pairs of neighbouring words is that problem."""


class Unfit(StrEnum):
    """In the words that a user reads."""

    HELD_OUT = "a problem that calibrates or tests the reader"
    DUPLICATE = "the same text as an earlier one"
    REFUSED = "refused by the reader's checks"
    UNWRITABLE = "outside the grammar that the reader writes in"

    NOT_APPROVED = "a rule that is not approved, or shares a sentence with one"
    CORRECTED = "a rule that was corrected in review, so that its sentences may not say it"
    NO_FORMULA = "without a formula for each statement"

    CLIENT = "with a client's formula"
    NOT_READ = "not read as a whole by a model"
    NOT_CALIBRATED = "read by a model that had not passed calibration"
    NOT_CONFIRMED = "not both proved and shared by the second opinion"
    WRONG_ANSWER = "with an answer that is not the label"
    CONVERSATION = "from a conversation, whose order a trace does not keep"
    NO_RULE_SET = "a question to a rule set that is not among the sources"
    DATED = "a question to a rule set with a date, which may depend on the day it was asked"

    NOT_IN_MESSAGE = "with a premise that is not in the message, word for word"
    NO_PROBLEM = "not a problem that a server would take"


class Dropped(Exception):
    """`detail` says more about this one case."""

    def __init__(self, reason: str, detail: object = "") -> None:
        self.reason = reason
        self.detail = str(detail)


@dataclass(frozen=True)
class Lesson:
    """Each line has its formula. `goals` has the question, or each option, or nothing."""

    task: Task
    premises: Sequence[ReadLine]
    goals: Sequence[ReadLine] = ()

    @property
    def text(self) -> str:
        return " ".join((*self.task.sentences, *self.task.options))

    @property
    def reply(self) -> str:
        lines = [f"{_cited(each)} | {_said(each)}" for each in self.premises]
        if self.task.options:
            lines += [f"Option {option_id(i)} | {_said(each)}" for i, each in enumerate(self.goals)]
        else:
            lines += [f"ASK {_cited(each)} | {_said(each)}" for each in self.goals] or ["END"]
        return "\n".join(lines)

    def exchange(self) -> Exchange:
        """Raises `Dropped` unless a server would let the model write this, and would accept it."""
        own = _pairs(self.text)
        for name, problem in _held_out():
            if len(own & problem) >= _COPIED * len(problem):
                raise Dropped(Unfit.HELD_OUT, name)
        try:
            reading = asyncio.run(reader.read(_Reciting(self.reply), self.task, repair=False))
        except reader.Unusable as error:
            raise Dropped(Unfit.REFUSED, error) from None
        for line in reading.faults:
            raise Dropped(Unfit.REFUSED, f'"{line.words}": {line.reason}')
        self._require_grammar()
        *prompt, reply = reading.conversation
        return Exchange(prompt=prompt, completion=[reply])

    def _require_grammar(self) -> None:
        compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1)
        grammar = compiler.compile_grammar(str(self.task.grammar))
        matcher = xgrammar.GrammarMatcher(grammar, terminate_without_stop_token=True)
        for line in self.reply.splitlines(keepends=True):
            if not matcher.accept_string(line):
                raise Dropped(Unfit.UNWRITABLE, line.strip())
        if not matcher.is_terminated():
            raise Dropped(Unfit.UNWRITABLE, self.reply.splitlines()[-1])


@dataclass(frozen=True)
class _Reciting:
    """Implements `Model`."""

    text: str
    version: str = "a lesson"

    async def reply(self, messages: Sequence[Message], *, grammar: str, **_: object) -> str:
        return self.text


def _cited(line: ReadLine) -> str:
    return ",".join(str(place + 1) for place in line.sources)


def _said(line: ReadLine) -> str:
    assert line.formula
    if reader.sought(line.formula) and isinstance(line.formula, Comparison):
        formula = f"{term_text(line.formula.left)} = ?"
    else:
        formula = to_text(_in_xyz(line.formula))
    plain = " ".join(line.words.replace("<", " less than ").replace("|", " ").split())
    return f"{plain[:1].upper()}{plain[1:]} | {formula}"


def _in_xyz(formula: Formula) -> Formula:
    """The reader has no other variables."""
    bound = dict.fromkeys(node.variable for node in walk(formula) if isinstance(node, Quantified))
    if len(bound) > len("xyz") or constants(formula) & set("xyz"):
        return formula
    names = dict(zip(bound, "xyz", strict=False))

    def renamed(node: Node) -> Node:
        if isinstance(node, Quantified):
            return replace(node, variable=names[node.variable])
        return Variable(names.get(node.name, node.name)) if isinstance(node, Variable) else node

    return rewrite(formula, renamed)


def _pairs(text: str) -> frozenset[tuple[str, str]]:
    return frozenset(pairwise(words(text)))


@cache
def _held_out() -> list[tuple[str, frozenset[tuple[str, str]]]]:
    """Each as it was typed and, where it has them, as its premises and claim."""
    texts = []
    for row in (row for name in _HELD_OUT for row in read_file(PROBLEMS.with_name(name))):
        texts.append((row["id"], row["message"]))
        if "premises" in row:
            texts.append((row["id"], " ".join((*row["premises"], row["claim"]))))
    return [(name, _pairs(text)) for name, text in texts]
