"""Check proofs that are written as JSON actions, with no model. Exits with 1 unless all pass.

Each row of FILE has "premises", "claim" or "options", and "actions", and gets one line of output.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter

from pydantic import ValidationError

from logictrack_vllm.audit.actions.grades import ActionGrade, ActionRates
from logictrack_vllm.audit.actions.proofs import Report, check_proof
from logictrack_vllm.audit.actions.records import Proof
from logictrack_vllm.cli.flags import add_solver_input
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.files import explain, json_rows, text_lines
from logictrack_vllm.logic.pool import DEFAULT_TIMEOUT, SolverPool

Row = dict[str, object]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_solver_input(parser, DEFAULT_TIMEOUT)


def run(args: argparse.Namespace) -> int:
    total, passed, grades = 0, 0, list[ActionGrade]()
    with SolverPool(threads=1, timeout=args.timeout) as pool, asyncio.Runner() as runner:
        for each in json_rows(text_lines(args.file)):
            total += 1
            row: Row = {"version": 1, "line": each.line}
            try:
                proof = Proof.model_validate_json(json.dumps(each.value()))
                row["id"] = proof.id
                report = runner.run(check_proof(pool, proof))
            except ValueError as error:
                cause = explain(error) if isinstance(error, ValidationError) else str(error)
                row |= {"passed": False, "error": cause}
                print(f"line {each.line}: {printable(cause)}", file=sys.stderr)
            else:
                row |= _row(report)
                passed += report.passed
                grades += report.grades
            print(json.dumps(row), flush=True)
    if not total:
        raise ValueError(f"{args.file} holds no proof")
    print(f"{passed} of {total} proofs pass. {_summary(grades)}", file=sys.stderr)
    return int(passed < total)


def _row(report: Report) -> Row:
    actions = [
        {
            "id": grade.id,
            "step": step,
            "failed": grade.failed,
            "reason": grade.fault.reason if grade.fault else None,
            "signal": grade.signal,
        }
        for grade, step in zip(report.grades, report.steps, strict=True)
    ]
    return {
        "passed": report.passed,
        "actions": actions,
        "closure": report.closure,
        "logictrack": report.trace.model_dump(mode="json"),
    }


def _summary(grades: list[ActionGrade]) -> str:
    rates = ActionRates.of(grades)
    faults = Counter("undecided" if g.undecided else g.failed for g in grades if g.fault)
    failures = ", ".join(f"{check} {count}" for check, count in faults.most_common())
    return (
        f"FVR {rates.fvr:.1%} and RVR {rates.rvr:.1%}, over {rates.eligible} of {len(grades)} "
        f"actions. Failed checks: {failures or 'none'}."
    )
