"""Decide claims from premises, with no model.

Each row of FILE is {"premises": [formula, ...], "claim": formula}, and gets one line of output.
In place of a formula, {"text": "Mara is a pilot."} gives a plain sentence.
"""

import argparse
import asyncio
import json
import re

from logictrack_vllm.cli.flags import add_solver_input
from logictrack_vllm.files import JsonRow, json_rows, text_lines
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse_typed
from logictrack_vllm.logic.pool import DEFAULT_TIMEOUT, SolverError, SolverPool
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.problem import Problem, Statement, premise_id
from logictrack_vllm.reading.translator import read_plainly

Row = dict[str, object]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_solver_input(parser, DEFAULT_TIMEOUT)


def run(args: argparse.Namespace) -> int:
    results = set()
    # The loop runs only during a row, so Ctrl-C works while waiting for input.
    with SolverPool(threads=1, timeout=args.timeout) as pool, asyncio.Runner() as runner:
        for each in json_rows(text_lines(args.file)):
            answer = runner.run(_answer(pool, each))
            print(json.dumps(answer), flush=True)
            results.add(answer["result"])
    if not results:
        raise ValueError(f"{args.file} holds no problem")
    return int("error" in results)


async def _answer(pool: SolverPool, each: JsonRow) -> Row:
    echo: Row = {}
    try:
        row = _row(each.value())
        echo = {"id": row["id"]} if "id" in row else {}
        return echo | _report(await decide(pool, *_formulas(row)))
    except (ValueError, SolverError) as error:
        return echo | {"result": "error", "message": f"line {each.line}: {error}"}


def _row(row: object) -> Row:
    if not isinstance(row, dict):
        raise ValueError('expected one object with "premises" and "claim"')
    return row


def _formulas(row: Row) -> tuple[dict[str, Formula], Formula]:
    if not isinstance(given := row.get("premises"), list):
        raise ValueError('"premises" must be a list of formulas')
    if "claim" not in row:
        raise ValueError('"claim" is missing')
    names = [*(f"premise {premise_id(i)}" for i in range(len(given))), "the claim"]
    statements = [*map(_statement, names, [*given, row["claim"]])]
    if not all(each.formula for each in statements):
        problem = Problem(tuple(statements[:-1]), statements[-1])
        statements = list(read_plainly(problem, literal=True)[0].statements)
    formulas = []
    for name, each in zip(names, statements, strict=True):
        if each.formula is None:
            raise ValueError(f'{name}, "{each.text}": {each.reason}. Reword it, or add its formula')
        formulas.append(each.formula)
    return {premise_id(i): each for i, each in enumerate(formulas[:-1])}, formulas[-1]


def _statement(name: str, given: object) -> Statement:
    match {"text": "", "formula": given} if isinstance(given, str) else given:
        case {"text": str(text)} if len(text) > MAX_SENTENCE_CHARACTERS:
            raise ValueError(f"{name} has more than {MAX_SENTENCE_CHARACTERS:,} characters")
        case {"text": str(text), **rest} if rest in ({}, {"formula": None}):
            return Statement(text)
        case {"text": str(text), "formula": str(formula), **rest} if not rest:
            try:
                return Statement(text, parse_typed(formula))
            except FormulaError as error:
                is_prose = re.fullmatch(r"[A-Z][\w' ,-]* \w+\.?", formula)
                advice = '. A sentence goes in {"text": ...}' if is_prose else ""
                raise FormulaError(f"{name}: {error}{advice}") from None
    raise ValueError(f'{name} must be a formula in a string, or have "text" and perhaps "formula"')


def _report(decision: Decision) -> Row:
    report: Row = {"result": decision.result, "uses": decision.uses}
    if decision.result is Result.UNKNOWN:
        report["holds"] = [to_text(fact) for fact in decision.holds]
        report["fails"] = [to_text(fact) for fact in decision.fails]
    if decision.result is Result.UNDECIDED:
        report["reason"] = decision.reason
    return report
