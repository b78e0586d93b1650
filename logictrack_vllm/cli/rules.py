"""Turn a policy into a rule set, review that rule by rule, or check it."""

import argparse
import asyncio
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from logictrack_vllm.cli.flags import add_settings, add_translator, translator_settings
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.files import read_text, write_whole
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.policies.check import Remark, check_rules
from logictrack_vllm.policies.compile import compile_rules
from logictrack_vllm.policies.document import read_document
from logictrack_vllm.policies.review import Card, card, corrected, decided
from logictrack_vllm.policies.rule_set import Rule, RuleSet
from logictrack_vllm.reading.formulas import Caches, Formulas
from logictrack_vllm.reading.model import Message, Model, ModelError
from logictrack_vllm.reading.problem import premise_id
from logictrack_vllm.reading.translator import Models
from logictrack_vllm.search.engine import Engine
from logictrack_vllm.search.roles import Replies
from logictrack_vllm.settings import Settings

_CHOICES = "[a]pprove, [c]orrect, [r]emove, [s]kip or [q]uit? "
_ACTIONS = {
    "compile": "read a policy in Markdown, HTML or plain text",
    "review": "approve each rule, or correct it in English",
    "check": "look for faults, and run the cases",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for name, summary in _ACTIONS.items():
        about = f"{summary}. A model starts only if it is needed; other flags go to vLLM"
        action = actions.add_parser(name, help=summary, description=about, allow_abbrev=False)
        add = action.add_argument
        add("file", type=Path, metavar="POLICY" if name == "compile" else "RULES")
        if name == "compile":
            add("--out", type=Path, help="a new file (default: POLICY, as .toml)")
            add("--from", type=Path, dest="earlier", metavar="RULES", help="keep this set's work")
        add_translator(action)
        add_settings(action, ["repairs", "remote_timeout"])
    parser.set_defaults(vllm_flags=[])


def run(args: argparse.Namespace) -> int:
    if args.vllm_flags and args.url:
        raise ValueError(f"unknown arguments: {' '.join(args.vllm_flags)}")
    try:
        return asyncio.run(_run(args, translator_settings(args)))
    except SolverError as error:
        raise ValueError(str(error)) from None


async def _run(args: argparse.Namespace, settings: Settings) -> int:
    async with AsyncExitStack() as stack:
        model = _OnDemand(stack, settings, args)
        pool = stack.enter_context(SolverPool(threads=1))
        if args.action == "compile":
            return await _compile(args, model, settings)
        if args.action == "review":
            return await review(args.file, pool, model)
        rule_set = RuleSet.read(args.file)
        reader = Formulas(Models(model, None, pool, settings), Caches())
        faults = show_findings(await check_rules(pool, rule_set, reader))
        print(f"rules: {len(rule_set.rules)}, cases: {len(rule_set.cases)}, faults: {faults}")
        return 1 if faults else 0


async def _compile(args: argparse.Namespace, model: Model, settings: Settings) -> int:
    out = _new_file(args.out or args.file.with_suffix(".toml"))
    passages = read_document(read_text(args.file), args.file.name)
    earlier = RuleSet.read(args.earlier) if args.earlier else None
    rule_set = await compile_rules(passages, model, earlier, repair=settings.repairs > 0)
    with out.open("x", encoding="utf-8") as file:
        file.write(rule_set.as_toml())

    for index, rule in enumerate(rule_set.rules):
        if rule.formula is None:
            print(printable(f'{premise_id(index)} has no formula: "{rule.text}"'))
    kept = {(rule.text, rule.formula) for rule in rule_set.rules}
    for rule in earlier.rules if earlier else ():
        if (rule.text, rule.formula) not in kept:
            print(printable(f'left out, as the policy has changed: "{rule.text}"'))
    reviewed = sum(rule.reviewed for rule in rule_set.rules)
    counts = f"reviewed: {reviewed}, sentences set aside: {len(rule_set.set_aside)}"
    print(f"{out}: rules: {len(rule_set.rules)}, {counts}\nNext: logictrack rules review {out}")
    return 0


def _new_file(out: Path) -> Path:
    if out.exists():
        raise ValueError(f"{out} exists. To keep the work in it, give --from {out} and a new --out")
    if not out.parent.is_dir():
        raise ValueError(f"there is no folder {out.parent}")
    return out


class _OnDemand:
    """Implements `Model`. Starting one takes minutes, so that waits for the first call."""

    version = "on demand"

    def __init__(self, stack: AsyncExitStack, settings: Settings, args: argparse.Namespace) -> None:
        self._stack = stack
        self._settings = settings
        self._args = args
        self._engine: Engine | None = None

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        if self._engine is None:
            from logictrack_vllm.engines.cast import translator_roles  # Slow to import.

            print("Asking a model", file=sys.stderr)
            roles = translator_roles(self._settings, self._args.model, self._args.vllm_flags)
            self._engine = (await self._stack.enter_async_context(roles)).translator
        replies = Replies(self._engine)
        return await replies.reply(messages, grammar=grammar, max_tokens=max_tokens, seed=seed)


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


def show_findings(findings: Iterable[Remark]) -> int:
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
        write_whole(self._path, text)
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
