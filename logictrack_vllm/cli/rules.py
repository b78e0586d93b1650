"""Turn a policy into a rule set for review, or check one."""

import argparse
import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from logictrack_vllm.cli.flags import add_settings, add_translator, translator_settings
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.files import read_text
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.policies.check import check_rules
from logictrack_vllm.policies.compile import compile_rules
from logictrack_vllm.policies.rule_set import RuleSet
from logictrack_vllm.reading.messages import read_policy
from logictrack_vllm.reading.problem import premise_id
from logictrack_vllm.reading.translator import Models
from logictrack_vllm.search.replies import Replies
from logictrack_vllm.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    compile_ = actions.add_parser(
        "compile",
        help="translate a policy; with no --url, other flags go to vLLM",
        allow_abbrev=False,
    )
    add = compile_.add_argument
    add("file", type=Path, metavar="POLICY", help="plain text or Markdown")
    add("--out", type=Path, help="a file that does not exist yet (default: POLICY, as .toml)")
    add("--from", type=Path, dest="earlier", metavar="RULES", help="keep this set's work")
    add_translator(compile_)
    add_settings(compile_, ["translator_adapter", "strict", "repairs"])
    summary = "look for faults and run the cases, with no model"
    check = actions.add_parser("check", help=summary, description=summary)
    check.add_argument("file", type=Path, metavar="RULES")
    parser.set_defaults(vllm_flags=[])


def run(args: argparse.Namespace) -> int:
    if args.vllm_flags and (args.action == "check" or args.url):
        raise ValueError(f"unknown arguments: {' '.join(args.vllm_flags)}")
    try:
        return _check(args.file) if args.action == "check" else _compile(args)
    except SolverError as error:
        raise ValueError(str(error)) from None


def _check(path: Path) -> int:
    rule_set = RuleSet.read(path)
    with SolverPool(threads=1) as pool:
        findings = asyncio.run(check_rules(pool, rule_set))
    for finding in findings:
        print(printable(f"{'fault' if finding.fault else 'note'}: {finding.message}"))
    faults = sum(finding.fault for finding in findings)
    print(f"rules: {len(rule_set.rules)}, cases: {len(rule_set.cases)}, faults: {faults}")
    return 1 if faults else 0


def _compile(args: argparse.Namespace) -> int:
    out: Path = args.out or args.file.with_suffix(".toml")
    if out.exists():
        raise ValueError(f"{out} exists. To keep the work in it, give --from {out} and a new --out")
    if not out.parent.is_dir():
        raise ValueError(f"there is no folder {out.parent}")
    settings = translator_settings(args)
    policy = read_policy(read_text(args.file))
    earlier = RuleSet.read(args.earlier) if args.earlier else None
    rule_set = asyncio.run(compile_rules(policy, partial(_models, settings, args), earlier))
    with out.open("x", encoding="utf-8") as file:
        file.write(rule_set.as_toml())

    for index, rule in enumerate(rule_set.rules):
        if rule.formula is None:
            print(printable(f'{premise_id(index)} has no formula: "{rule.text}"'))
    texts = {rule.text for rule in rule_set.rules}
    for rule in earlier.rules if earlier else ():
        if rule.text not in texts:
            print(printable(f'left out, as the policy does not say it: "{rule.text}"'))
    reviewed = sum(rule.reviewed for rule in rule_set.rules)
    counts = f"with a formula: {len(rule_set.lines)}, reviewed: {reviewed}"
    print(f"{out}: rules: {len(rule_set.rules)}, {counts}")
    return 0


@asynccontextmanager
async def _models(settings: Settings, args: argparse.Namespace) -> AsyncIterator[Models]:
    from logictrack_vllm.engines.standalone import translator_roles  # Slow to import.

    print("Asking a model for the sentences that are not plain", file=sys.stderr)
    async with translator_roles(settings, args.model, args.vllm_flags) as roles:
        with SolverPool(1, settings.solver_timeout) as pool:
            trained = Replies(roles.trained) if roles.trained else None
            yield Models(Replies(roles.translator), trained, pool, settings)
