"""A user's own rows. `everyday` is in the same format."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import replace

from logictrack_benchmarks.data.records import SourceRecord
from logictrack_benchmarks.data.rows import (
    IS_IT_TRUE,
    Row,
    digest,
    gold_logic,
    label,
    letters,
    sentences,
    tidy,
    words,
)
from logictrack_vllm.audit.answer_reader import amount_in
from logictrack_vllm.calibrate import VALUES
from logictrack_vllm.reading.messages import MAX_OPTIONS
from logictrack_vllm.reading.problem import Policy

_LABELS = {answer: answer for answer in ("True", "False", "Unknown", "Inconsistent")}
_ALIASES = {
    **dict.fromkeys(("yes", "entailment", "entailed", "valid"), "True"),
    **dict.fromkeys(("no", "contradiction", "contradicted"), "False"),
    **dict.fromkeys(("uncertain", "neutral", "maybe", "undetermined"), "Unknown"),
}
# These say that the claim does not follow, and not whether it is false.
_NOT_PROVED = re.compile(r"invalid|no[nt][-_ ]entail(?:ment|ed)", re.IGNORECASE)
_LETTER = re.compile(r"\(?([A-Z])[.)]?", re.IGNORECASE)
_HOW_MANY = re.compile(r"\bhow\s+(?:many|much|long|old|far|often)\b", re.IGNORECASE)
_WHAT = re.compile(r"\bwhat\b[^.?]*\?", re.IGNORECASE)
_WHEN = re.compile(r"\bwhen\b[^.,?]*\?|\b(?:date|deadline)\b[^.?]*\?", re.IGNORECASE)


def own_row(name: str, record: SourceRecord) -> Row:
    premises, options = _list(record, "premises"), _options(record)
    claim = tidy(record.text("claim")) if "claim" in record else None
    if claim and options:
        raise ValueError("give `claim` or `options`, not both")
    formulas = _list(record, "premises_logic")
    logic = gold_logic(premises, formulas, claim, record.get("claim_logic"))
    # A premise with a formula stays whole.
    given = premises if logic else sentences(premises)
    message = _message(record, claim, options)
    gold, labels = "", letters(len(options)) if options else _LABELS
    answer = record.text("answer") if "answer" in record else ""
    asks_for_value = not (claim or options) and _is_value(answer, message)
    if asks_for_value and not given and len(words(message)) < 2:
        raise ValueError(f"{message!r} asks nothing. Delete the row, if it is one of totals")
    if asks_for_value:
        gold, labels = answer, {answer: answer}
    elif answer:
        gold, labels = _answer(answer, options, may_choose=claim is None)
    key = record.text("id") if "id" in record else digest(message, given, claim, options, gold)
    tier = record.text("tier") if "tier" in record else None
    row = Row(name, key, message, gold, labels, given or None, claim, options, is_own=True)
    row = replace(row, logic=logic, tier=tier, asks_for_value=asks_for_value)
    # Premises that the message states only annotate it, and the server is to find them itself.
    told = " ".join(words(message))
    if "message" in record and given and all(" ".join(words(p)) in told for p in premises):
        return replace(row, premises=None, claim=None)
    return row


def question(policy: Policy, name: str, record: SourceRecord) -> Row:
    """The rule set has the premises, so a row's other fields are only its writer's notes."""
    fields = {key: record[key] for key in ("id", "answer") if key in record}
    bare = replace(record, fields={**fields, "message": record["message"]})
    return replace(own_row(name, bare), policy=policy)


def _message(record: SourceRecord, claim: str | None, options: tuple[str, ...]) -> str:
    if "message" not in record and "premises" not in record:
        raise ValueError("there is neither a `message` nor `premises`")
    if texts := [record.text(name) for name in ("message", "question") if name in record]:
        return "\n".join(texts)
    if not (claim or options):
        raise ValueError("`premises` need a `claim`, a `question` or `options`")
    return IS_IT_TRUE if claim else "Which option follows?"


def _list(record: SourceRecord, name: str) -> tuple[str, ...]:
    """A cell holds a list as JSON, as pandas writes one, or one item a line."""
    value = record.get(name) or []
    if isinstance(value, str) and re.match(r"""\s*\[\s*["'\]]""", value):
        value = _literal(value, name)
    items = value.split("\n") if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(i, str | int | float) for i in items):
        raise ValueError(f"`{name}` must be text or a list of texts")
    return tuple(filter(None, (tidy(str(item)) for item in items)))


def _literal(text: str, name: str) -> object:
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError):
            return read(text.strip())
    raise ValueError(f"`{name}` starts like a list, but is not valid JSON")


def _options(record: SourceRecord) -> tuple[str, ...]:
    options = _list(record, "options")
    if len(options) == 1:
        options = tuple(filter(None, map(tidy, options[0].split("|"))))
    if len(options) == 1 or len(options) > MAX_OPTIONS:
        raise ValueError(f"give 2 to {MAX_OPTIONS} `options`: a list, one a line, or between `|`")
    lettered = zip(letters(len(options)), options, strict=True)
    marked = [re.fullmatch(rf"\(?{letter}[.)] (.+)", text, re.I) for letter, text in lettered]
    return tuple(match[1] for match in marked if match) if all(marked) else options


def _is_value(answer: str, message: str) -> bool:
    if re.fullmatch(r"\(\W*\d[\d.,]*\)", answer):
        raise ValueError(
            f"the answer {answer!r} may be negative: drop the brackets, or add a minus"
        )
    if meant := _mistakable(answer, message):
        raise ValueError(
            f"the answer {answer!r} may be {meant}, or {float(answer):.2f} if it is a number"
        )
    if (value := amount_in(answer)) is None and re.search(r"\d", answer):
        raise ValueError(f"the answer {answer!r} is not {VALUES}")
    return value is not None


def _mistakable(answer: str, message: str) -> str | None:
    """Data sets write 0 and 1 for labels, and spreadsheets write a date as a count of days."""
    asks_how_many = _HOW_MANY.search(message)
    if re.fullmatch(r"[01](?:\.0)?", answer) and not (asks_how_many or _WHAT.search(message)):
        return "a label: write True or False"
    if re.fullmatch(r"[45]\d{4}", answer) and _WHEN.search(message) and not asks_how_many:
        return "a spreadsheet's date: write it as YYYY-MM-DD"
    return None


def _answer(
    answer: str, options: tuple[str, ...], *, may_choose: bool
) -> tuple[str, dict[str, str]]:
    letter = match[1] if (match := _LETTER.fullmatch(answer)) else ""
    if options:
        labels = letters(len(options))
        by_text = {option.lower(): key for option, key in zip(options, labels, strict=True)}
        gold = label(letter if letter.upper() in labels else answer, labels, by_text)
        if letter.upper() in labels and gold != letter.upper():
            raise ValueError(f"the answer {answer!r} is one option's letter and another's text")
        return gold, labels
    # The options are then in the message, unless the letter is short for a word such as Yes.
    if letter and may_choose and letter.upper() not in "TYNU":
        return letter.upper(), letters(MAX_OPTIONS)
    if _NOT_PROVED.fullmatch(answer):
        return answer.lower(), _LABELS | dict.fromkeys(("False", "Unknown"), answer.lower())
    return label(answer, _LABELS, _ALIASES), _LABELS
