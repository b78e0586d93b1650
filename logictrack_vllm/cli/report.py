"""Write saved traces as one HTML file, which needs no server. Exits with 1 if a line could not be
read; the report then names it, and has the rest."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="TRACES", help="traces or whole chat replies, as JSON; - reads stdin")
    add("--out", type=Path, default="report.html", metavar="FILE", help="default: %(default)s")


def run(args: argparse.Namespace) -> int:
    from logictrack_vllm.cli.report_file import write_report  # Too slow to import for `--help`.

    return write_report(args.file, args.out)
