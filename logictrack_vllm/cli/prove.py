"""Decide claims from premises written as formulas, with no model.

Each row of FILE is {"premises": [formula, ...], "claim": formula}, and gets one line of output.
"""

import argparse
import asyncio
import json

from logictrack_vllm.cli.flags import add_solver_input
from logictrack_vllm.files import text_lines
from logictrack_vllm.json_file import JsonRow, json_rows
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse_typed
from logictrack_vllm.logic.pool import DEFAULT_TIMEOUT, SolverError, SolverPool
from logictrack_vllm.logic.text import to_text

Row = dict[str, object]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_solver_input(parser, DEFAULT_TIMEOUT)


def run(args: argparse.Namespace) -> int:
    failed = False
    # The loop runs only during a row, so Ctrl-C works while waiting for input.
    with SolverPool(threads=1, timeout=args.timeout) as pool, asyncio.Runner() as runner:
        for each in json_rows(text_lines(args.file)):
            answer = runner.run(_answer(pool, each))
            print(json.dumps(answer), flush=True)
            failed |= answer["result"] == "error"
    return int(failed)


async def _answer(pool: SolverPool, each: JsonRow) -> Row:
    echo: Row = {}
    try:
        row = _row(each.value())
        echo = {"id": row["id"]} if "id" in row else {}
        return echo | _report(await decide(pool, _premises(row), _claim(row)))
    except (ValueError, SolverError) as error:
        return echo | {"result": "error", "message": f"line {each.line}: {error}"}


def _row(row: object) -> Row:
    if not isinstance(row, dict):
        raise ValueError('expected one object with "premises" and "claim"')
    return row


def _premises(row: Row) -> dict[str, Formula]:
    texts = row.get("premises")
    if not isinstance(texts, list):
        raise ValueError('"premises" must be a list of formulas')
    return {f"P{n}": _formula(f"premise P{n}", text) for n, text in enumerate(texts, start=1)}


def _claim(row: Row) -> Formula:
    if "claim" not in row:
        raise ValueError('"claim" is missing')
    return _formula("the claim", row["claim"])


def _formula(name: str, text: object) -> Formula:
    if not isinstance(text, str):
        raise ValueError(f"{name} must be a formula in a string")
    try:
        return parse_typed(text)
    except FormulaError as error:
        raise FormulaError(f"{name}: {error}") from None


def _report(decision: Decision) -> Row:
    report: Row = {"result": decision.result, "uses": decision.uses}
    if decision.result is Result.UNKNOWN:
        report["holds"] = [to_text(fact) for fact in decision.holds]
        report["fails"] = [to_text(fact) for fact in decision.fails]
    if decision.result is Result.UNDECIDED:
        report["reason"] = decision.reason
    return report
