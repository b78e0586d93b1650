"""Audit finished chains of thought, in any model's own words. With --url a server checks them;
otherwise vLLM starts in this process, and flags that are not listed here go to it. Exits with 1
unless every chain is verified, and with 2 if one could not be audited."""

import argparse

from logictrack_vllm.cli.flags import add_auditor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help='JSON lines, or text: the problem, a line "Reasoning:", and the chain; - reads stdin',
    )
    parser.add_argument("--json", action="store_true", help="print one audit a line")
    add_auditor(parser)


def run(args: argparse.Namespace) -> int:
    from logictrack_vllm.cli.audit_file import audit_file  # Slow to import; `--help` needs none.

    return audit_file(args)
