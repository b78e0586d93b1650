"""`logictrack rules review`: one rule at a time, in the terminal."""

import os
import shutil
import sys
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.files import read_text
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.policies.check import Finding, check_rules
from logictrack_vllm.policies.review import Card, card, corrected, decided
from logictrack_vllm.policies.rule_set import Rule, RuleSet
from logictrack_vllm.reading.model import Model, ModelError
from logictrack_vllm.reading.problem import premise_id

_CHOICES = "[a]pprove, [c]orrect, [r]emove, [s]kip or [q]uit? "


async def review(path: Path, pool: SolverPool, model: Model) -> int:
    """Each decision is saved as it is made. Gives 0 once the rule set can be served."""
    file = _File(path)
    rule_set, skipped = file.save(RuleSet.from_toml(file.text, path).for_review()), set[Rule]()
    if rule_set.set_aside:
        rows = (("•", f'"{each.text}" ({each.reason})') for each in rule_set.set_aside)
        _show("These sentences gave no rule. Check that none is one.", rows)
    while True:
        waiting = (e for e in rule_set.rules if not (e.reviewed or e in skipped))
        rule = next(waiting, None)
        try:
            if rule is None:
                # Only a person is asked, so that `yes a` approves the rules and adds none.
                text = sys.stdin.isatty() and _answer("A rule to add, or Enter to finish: ")
                if not text:
                    break
                rule_set = file.save(await corrected(model, rule_set, None, text))
                continue
            at = rule_set.rules.index(rule)
            _show_card(await card(pool, rule_set, at, rule_set.glossary()), len(rule_set.rules))
            match _answer(_CHOICES, otherwise="q")[:1].lower():
                case "a":
                    rule_set = file.save(decided(rule_set, approve=[premise_id(at)]))
                case "c":
                    text = _answer("What should the rule say? ")
                    rule_set = file.save(await corrected(model, rule_set, rule, text))
                case "r":
                    rule_set = file.save(decided(rule_set, remove=[premise_id(at)]))
                case "s":
                    skipped.add(rule)
                case "q":
                    break
        except (ValueError, ModelError) as error:
            print(printable(str(error)))
    faults = show_findings(await check_rules(pool, rule_set))
    reviewed = sum(each.reviewed for each in rule_set.rules)
    print(f"{path}: rules: {len(rule_set.rules)}, reviewed: {reviewed}, faults: {faults}")
    return 1 if faults else 0


def show_findings(findings: Iterable[Finding]) -> int:
    """Returns how many are faults."""
    faults = 0
    for finding in findings:
        print(printable(f"{'fault' if finding.fault else 'note'}: {finding.message}"))
        faults += finding.fault
    return faults


class _File:
    """Writing drops comments, so a file that was edited by hand is first copied."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self.text = read_text(path)

    def save(self, rule_set: RuleSet) -> RuleSet:
        found, text = read_text(self._path), rule_set.as_toml()
        if text == found:
            return rule_set
        if found != self.text or found != RuleSet.from_toml(found, self._path).as_toml():
            names = (self._path.with_name(f"{self._path.name}.{n}.bak") for n in count(1))
            copy = shutil.copy2(self._path, next(each for each in names if not each.exists()))
            print(f"The file as it was is kept in {copy}")
        draft = self._path.with_name(f".{self._path.name}.{os.getpid()}")
        draft.write_text(text, encoding="utf-8")
        shutil.copymode(self._path, draft)
        draft.replace(self._path)
        self.text = text
        return rule_set


def _answer(question: str, otherwise: str = "") -> str:
    try:
        return input(question).strip()
    except EOFError:
        return otherwise


def _show_card(card: Card, rules: int) -> None:
    rows = {
        "The policy says": card.source,
        "Corrected": card.correction,
        "The rule says": card.english or f"Nothing yet. It was meant to say: {card.text}",
        "A case it allows": " ".join(card.allows),
        "A case it forbids": " ".join(card.forbids),
        "Staff may state": "; ".join(card.asks),
        "Only rules decide": "; ".join(card.decides),
        "Note": card.note,
    }
    title = f"{card.id} of {rules}" + (f", in {card.section}" if card.section else "")
    _show(title, ((label, text) for label, text in rows.items() if text))


def _show(title: str, rows: Iterable[tuple[str, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", max_width=30)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(each)) for each in row))
    Console(highlight=False).print("", Text(printable(title), "bold"), table, sep="\n")
