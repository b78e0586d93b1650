"""A completion as steps and an answer, each with its place. No text makes reading fail."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from logictrack_vllm.audit.chain import MAX_STEP_CHARACTERS, MAX_STEP_LINES
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger.format import LedgerFormat
from logictrack_vllm.audit.methods.paper.format import PaperFormat
from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.rewards.scores import Span
from logictrack_vllm.search.engine import THINK_END

_LINE = re.compile(r"^.*\S.*\n?", re.MULTILINE)
_HEADING = re.compile(r"[ #*]*Step \d", re.IGNORECASE)
_LEDGER, _PAPER = LedgerFormat(), PaperFormat()


@dataclass(frozen=True)
class Written:
    """`strays` are the lines that no audit covers: neither a step in the budget nor the answer."""

    drafts: dict[Span, Draft]
    strays: tuple[Span, ...]
    answer: Answer | None
    answer_span: Span | None


def read_written(text: str, problem: Problem, max_steps: int) -> Written:
    """Steps are in the ledger's format or the paper's. A think block is left unscored."""
    drafts: dict[Span, Draft] = {}
    strays: list[Span] = []
    answer, answer_span = None, None
    for span, content in _contents(text, Ledger.untranslated(problem)):
        if isinstance(content, Answer) and not answer:
            answer, answer_span = content, span
        elif isinstance(content, Draft) and content.text and not answer and len(drafts) < max_steps:
            drafts[span] = content
        else:
            strays.append(span)
    return Written(drafts, tuple(strays), answer, answer_span)


def _contents(text: str, ledger: Ledger) -> Iterator[tuple[Span, Draft | Answer | None]]:
    thought, closing, _ = text.partition(THINK_END)
    start = len(thought + closing) if closing else 0
    pending: list[Span] = []
    for line in _LINE.finditer(text[start:]):
        span = Span(start + line.start(), start + line.end())
        alone = _read_alone(line[0], ledger)
        if alone or _HEADING.match(line[0]):
            yield from ((each, None) for each in pending)
            pending = []
        if alone:
            yield span, alone
            continue
        pending.append(span)
        whole = Span(pending[0].start, span.end)
        lines = text[whole.start : whole.end]
        fits = len(lines) <= MAX_STEP_CHARACTERS and len(pending) <= MAX_STEP_LINES
        if fits and (content := _PAPER.read(lines, ledger)):
            yield from [(whole, content)] if isinstance(content, Draft) else _last(pending, content)
            pending = []
        elif not (fits and _PAPER.begins_step(lines)):
            yield from ((each, None) for each in pending)
            pending = []
    yield from ((each, None) for each in pending)


def _read_alone(line: str, ledger: Ledger) -> Draft | Answer | None:
    return _LEDGER.read(line, ledger) if len(line) <= MAX_STEP_CHARACTERS else None


def _last(lines: list[Span], answer: Answer) -> list[tuple[Span, Answer | None]]:
    """An answer may break off a step."""
    return [*((each, None) for each in lines[:-1]), (lines[-1], answer)]
