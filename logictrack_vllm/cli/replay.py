"""Check saved traces again, with no model. Exits with 1 if a status does not hold, or else with 3
if the second solver left a check undecided. What cannot be checked with no model is listed."""

import argparse
import asyncio
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from pathlib import Path

from logictrack_vllm.audit.agreement import Unchecked, agreement
from logictrack_vllm.audit.checks import checks_of
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.cli.saved import Saved, saved
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.logic.check import Check
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.policies.rule_set import load_policies
from logictrack_vllm.reading.problem import Policy

_SECONDS = 10
_NAME_CHARACTERS = 60

Solver = Callable[[Sequence[Formula]], bool | None]


class _Replayed(IntEnum):
    """Each is its exit status."""

    HOLDS = 0
    FAILS = 1
    UNDECIDED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="traces or whole chat replies, as JSON; - reads stdin")
    add("--rules", type=Path, help="the rule set that the traces used, or a folder of them")
    add("--solver", choices=["z3", "cvc5"], default="z3", help="cvc5 confirms what Z3 finds")
    add("--smtlib", type=Path, metavar="DIR", help="write each check there as an SMT-LIB file")


def run(args: argparse.Namespace) -> int:
    second = _cvc5() if args.solver == "cvc5" else None
    if args.smtlib and args.smtlib.exists() and any(args.smtlib.iterdir()):
        raise ValueError(f"--smtlib: {args.smtlib} is not empty. Name a new folder")
    policies = list(load_policies(args.rules).values())
    with SolverPool(threads=1, timeout=_SECONDS) as pool:
        return int(asyncio.run(_Replay(pool, second, args.smtlib, policies).file(args.file)))


def _cvc5() -> Solver:
    try:
        from logictrack_vllm.logic.cvc5_solver import satisfiable
    except ModuleNotFoundError:
        raise ValueError("--solver cvc5 needs that solver. Run `pip install cvc5`") from None
    return partial(satisfiable, timeout=_SECONDS)


@dataclass
class _Replay:
    pool: SolverPool
    second: Solver | None
    folder: Path | None
    policies: Sequence[Policy]
    unchecked: Counter[Unchecked] = field(default_factory=Counter)
    checks: int = 0
    confirmed: int = 0

    async def file(self, path: str) -> _Replayed:
        found = Counter([await self._trace(n, each) for n, each in enumerate(saved(path), 1)])
        if not found:
            raise ValueError(f"{path} holds no trace")
        if self.folder:
            print(f"{self.checks} checks written to {self.folder}")
        if self.second:
            print(f"cvc5 confirms {self.confirmed} of {self.checks} checks")
        for what, count in sorted(self.unchecked.items()):
            print(f"not checked in {count} of {found.total()} traces: {what}")
        undecided = found[_Replayed.UNDECIDED]
        rest = f", and {undecided} neither hold nor fail" if undecided else ""
        print(f"{found[_Replayed.HOLDS]} of {found.total()} traces hold{rest}")
        return _worst(list(found))

    async def _trace(self, number: int, each: Saved) -> _Replayed:
        try:
            trace = each.trace()
            faults = await replay(self.pool, trace)
            if not faults:
                words = agreement(trace, self.policies)
                faults = words.faults
                self.unchecked.update(words.unchecked)
                if isinstance(each.found, dict) and each.found.get("claims"):
                    self.unchecked[Unchecked.CHAIN] += 1
            wanted = not faults and (self.second or self.folder)
            checks = await checks_of(self.pool, trace) if wanted else []
        except (ValueError, SolverError) as error:
            faults = [str(error)]
        for fault in faults:
            _report(each.line, fault)
        if faults:
            return _Replayed.FAILS
        self.checks += len(checks)
        if self.folder:
            _export(checks, self.folder / f"{number:04}", f"the trace at line {each.line}")
        return _worst([self._confirm(check, each.line) for check in checks if self.second])

    def _confirm(self, check: Check, line: int) -> _Replayed:
        assert self.second
        answer = self.second(check.formulas)
        if answer is None:
            _report(line, f"cvc5 could not decide whether {check.shows}")
            return _Replayed.UNDECIDED
        if answer != check.satisfiable:
            _report(line, f"Z3 finds that {check.shows}, and cvc5 disagrees")
            return _Replayed.FAILS
        self.confirmed += 1
        return _Replayed.HOLDS


def _report(line: int, fault: str) -> None:
    print(f"line {line}: {printable(fault)}")


def _worst(findings: Sequence[_Replayed]) -> _Replayed:
    return (
        _Replayed.FAILS if _Replayed.FAILS in findings else max(findings, default=_Replayed.HOLDS)
    )


def _export(checks: Sequence[Check], folder: Path, source: str) -> None:
    for number, check in enumerate(checks, 1):
        name = "-".join(re.findall("[A-Za-z0-9]+", check.shows))[:_NAME_CHARACTERS]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number:02}-{name}.smt2").write_text(check.as_smtlib(source), encoding="utf-8")
