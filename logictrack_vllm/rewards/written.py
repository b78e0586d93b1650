"""What is scored: a row as a problem, and a completion as steps and an answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from logictrack_vllm.audit.answer_reader import LINE, AnswerReader, Span
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import (
    MAX_STEP_CHARACTERS,
    MAX_STEP_LINES,
    Format,
    dropped_word,
)
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat, TrainedFormat
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.files import explain
from logictrack_vllm.logic.formula import Comparison, Function, Relation
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import ANSWER, Problem, Statement
from logictrack_vllm.search.engine import THINK_END

Chat = str | Sequence[Mapping[str, Any]]
"""A prompt or a completion, in TRL's standard format or its conversational one."""

PROBLEM_COLUMNS = ("premises", "claim", "options", "question")
_PARTS = PROBLEM_COLUMNS[:3]
GOLD_COLUMN = "answer"


def with_prompt(row: Mapping[str, Any], *, trained: bool = False) -> dict[str, list[Message]]:
    """For `Dataset.map`: a `prompt` that asks for steps. A `trained` reasoner needs less of one."""
    format = TrainedFormat() if trained else LedgerFormat()
    return {"prompt": format.briefing(problem_in(row), "")}


def problem_in(row: Mapping[str, Any]) -> Problem:
    """What the columns do not give is read from `prompt`, as a server reads a request."""
    try:
        given = GivenParts.model_validate({name: row.get(name) or None for name in _PARTS})
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    is_asked = bool(given.premises and (given.claim or given.options))
    prompt = [] if is_asked else row.get("prompt", [])
    question = row.get("question") if given.premises and not is_asked else None
    if isinstance(question, Mapping) and question.get("formula"):
        return _asking_for(given, str(question.get("text") or ""), str(question["formula"]))
    prompt = (question.get("text") if isinstance(question, Mapping) else question) or prompt
    if not isinstance(prompt, Sequence):
        raise ValueError('question: expected a sentence, or an object with "text" and "formula"')
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return given.problem(messages, {}, required=True)


def gold_in(row: Mapping[str, Any], problem: Problem) -> str | None:
    """None for an answer in words to an open question."""
    if (gold := row.get(GOLD_COLUMN)) is None:
        raise ValueError(f"there is no {GOLD_COLUMN}. Give that column, or label_free=True")
    if answer := reader_for(problem).value(str(gold)):
        return answer.value
    if problem.goals:
        allowed = "True, False or Unknown" if problem.claim else "an option's letter"
    elif problem.quantity or re.search(r"\d", str(gold)):
        allowed = "a number such as 1500.50, or a date such as 2027-03-31"
    else:
        return None
    raise ValueError(f"the {GOLD_COLUMN} is {gold!r}, and must be {allowed}")


def reader_for(problem: Problem) -> AnswerReader:
    """Until a model has read an open question, it may ask for a yes or no, or for a value."""
    reader = AnswerReader.of(Ledger.untranslated(problem))
    if not reader.is_open:
        return reader
    asked = problem.quantity.text if problem.quantity else problem.question or ""
    return AnswerReader(claim=True, quantity=True, units=wording_of(problem).lower(), asked=asked)


def wording_of(problem: Problem) -> str:
    return " ".join([*(each.text for each in problem.statements), problem.question or ""])


def _asking_for(given: GivenParts, text: str, term: str) -> Problem:
    try:
        if not text.strip():
            raise ValueError('there is no "text"')
        sought = Comparison(Relation.EQUAL, parse_term(term), Function(ANSWER))
        premises = tuple(each.read() for each in given.premises or ())
        infer_sorts([sought, *(each.formula for each in premises if each.formula)])
    except ValueError as error:
        raise ValueError(f"question: {error}") from None
    return Problem(premises, question=text, quantity=Statement.given(text, sought))


_HEADING = re.compile(r"[ #*]*Step \d", re.IGNORECASE)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LEDGER, _PAPER = LedgerFormat(), PaperFormat()


@dataclass(frozen=True)
class Outline:
    """`strays` are the lines that no audit covers: neither a step in the budget nor the answer."""

    drafts: dict[Span, Draft]
    strays: tuple[Span, ...]
    answer: Answer | None
    answer_span: Span | None

    def may_earn(self, gold: str | None) -> bool:
        """Whether it could be a proof. None could exist of an answer that the label belies."""
        return bool(self.drafts and self.answer and gold in (None, self.answer.value))


def read_written(text: str, problem: Problem, max_steps: int) -> Outline:
    """Steps are in the ledger's format or the paper's. A think block is left unscored."""
    drafts: dict[Span, Draft] = {}
    strays: list[Span] = []
    answer, answer_span = None, None
    for span, content in _contents(text, Ledger.untranslated(problem)):
        if isinstance(content, Answer):
            content = reader_for(problem).value(content.text) or content
        # As everywhere, the last answer stands. One that only comes again is padding.
        if isinstance(content, Answer) and content != answer:
            strays += [answer_span] if answer_span else []
            answer, answer_span = content, span
        elif isinstance(content, Draft) and content.text and not answer and len(drafts) < max_steps:
            drafts[span] = content
        else:
            strays.append(span)
    return Outline(drafts, tuple(strays), answer, answer_span)


def as_line(content: Draft | Answer, ledger: Ledger) -> str:
    """In the ledger's format. A step keeps its writer's label, by which later ones cite it."""
    if isinstance(content, Answer):
        return _LEDGER.show_answer(content)
    step = content.as_step(ledger, StepStatus.NOT_AUDITED)
    return _LEDGER.show_step(step.model_copy(update={"id": content.label}))


def _contents(text: str, ledger: Ledger) -> Iterator[tuple[Span, Draft | Answer | None]]:
    """`pending` are the lines so far of a step in the paper's format."""
    pending: list[Span] = []
    for span, answer in _passages(text, AnswerReader.of(ledger)):
        line = text[slice(*span)]
        alone = _read_step(line, ledger) or answer
        if alone or _HEADING.match(line):
            yield from ((each, None) for each in pending)
            pending = []
        if alone:
            yield span, alone
            continue
        pending.append(span)
        whole = Span(pending[0].start, span.end)
        lines = text[slice(*whole)]
        fits = len(lines) <= MAX_STEP_CHARACTERS and len(pending) <= MAX_STEP_LINES
        if not (fits and _PAPER.begins_step(lines)):
            yield from ((each, None) for each in pending)
            pending = []
        elif isinstance(draft := _PAPER.read(lines, ledger), Draft):
            yield whole, draft if _checkable(lines, draft, _PAPER, ledger) else None
            pending = []
    yield from ((each, None) for each in pending)


def _passages(text: str, reader: AnswerReader) -> Iterator[tuple[Span, Answer | None]]:
    """The lines after any thoughts. A declaration of the answer is one passage, however long."""
    thought, closing, _ = text.partition(THINK_END)
    done = len(thought + closing) if closing else 0
    text = "\n" * done + text[done:]
    declared = {each.span.start: each for each in reader.declarations(text)}
    for line in LINE.finditer(text):
        found = declared.get(line.start())
        if found and not _SURROGATE.search(found.answer.text):
            done = found.span.end
            yield found.span, found.answer
        elif line.start() >= done:
            yield Span(*line.span()), None


def _read_step(line: str, ledger: Ledger) -> Draft | None:
    """None also for a line with words that reading it would drop, since nothing checks those."""
    draft = _LEDGER.read(line, ledger) if len(line) <= MAX_STEP_CHARACTERS else None
    if not isinstance(draft, Draft):
        return None
    shown = as_line(draft, ledger)
    reads_back = len(shown) <= MAX_STEP_CHARACTERS and _LEDGER.read(shown, ledger) == draft
    return draft if reads_back and _checkable(line, draft, _LEDGER, ledger) else None


def _checkable(text: str, draft: Draft, format: Format, ledger: Ledger) -> bool:
    """Half of a surrogate pair cannot be sent to a model, which would look like our failure."""
    return not (dropped_word(text, draft, format, ledger) or _SURROGATE.search(text))
