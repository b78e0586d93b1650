"""The problems to practise on. It needs none of the training libraries."""

import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.gold import logic_of
from logictrack_training.loop.rows import Rows
from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import Message
from logictrack_vllm.rewards import problem_in


class Exercise(TypedDict):
    """`problem` has the columns that a reward reads, and `right` the answers that count."""

    prompt: list[Message]
    problem: dict[str, Any]
    right: list[str]


def exercises(
    names: Sequence[str], data: Path | None, count: int | None, seed: int, *, served: bool
) -> list[Exercise]:
    """From train splits only. Unless a server translates, a row must bring its formulas."""
    rows = [row for pool in Rows.load(names, data, validation=0).pools for row in pool]
    random.Random(seed).shuffle(rows)
    found: list[Exercise] = []
    for seen, row in enumerate(rows, 1):
        if columns := _sentences(row) if served else _formulas(row):
            found.append(_exercise(row, columns))
        if len(found) == count or seen == len(rows):
            break
    if not found:
        raise ValueError("no row has formulas for its premises and claim. Give --url to translate")
    if len(found) < seen:
        print(f"Left out {seen - len(found):,} rows that have no formulas", file=sys.stderr)
    return found


def _exercise(row: Row, columns: dict[str, Any]) -> Exercise:
    try:
        prompt = TrainedFormat().briefing(problem_in(columns), row.instruction)
    except ValueError as error:
        raise ValueError(f"row {row.id} of {row.benchmark}: {error}") from None
    return Exercise(prompt=prompt, problem=columns, right=row.right)


def _sentences(row: Row) -> dict[str, Any]:
    return {**row.given, "prompt": row.messages}


def _formulas(row: Row) -> dict[str, Any] | None:
    if not ((logic := logic_of(row)) and logic.claim):
        return None
    return {"premises": [_given(*each) for each in logic.premises], "claim": _given(*logic.claim)}


def _given(text: str, formula: Formula) -> dict[str, str]:
    return {"text": text, "formula": to_text(formula)}
