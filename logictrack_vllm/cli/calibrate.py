"""Measure a model on labelled problems, and record the result. An answer that rests on a model's
reading is `verified` only once that model has passed. Exits with 1 if it does not pass. With no
--url, vLLM starts in this process, and flags that are not listed here go to it."""

import argparse

from logictrack_vllm.cli.flags import add_settings, add_translator, positive
from logictrack_vllm.reading.calibration import PROBLEMS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    own = 'JSON rows with a "message" and its "answer" (default: the shipped problems)'
    add("file", nargs="?", default=PROBLEMS, metavar="FILE", help=own)
    rules = "a reviewed rule set, to which FILE's rows are put. The record counts for it alone"
    add("--rules", metavar="RULES", help=rules)
    add_translator(parser)
    add("--concurrency", type=positive, default=16, metavar="N", help="problems at once (16)")
    parser.set_defaults(vllm_flags=[])
    translator = ["translator_url", "translator_model", "translator_adapter"]
    add_settings(parser, ["calibrations", "remote_timeout", *translator])


def run(args: argparse.Namespace) -> int:
    from logictrack_vllm.cli.calibrate_file import calibrate_file  # Too slow for `--help`.

    if args.rules and args.file is PROBLEMS:
        raise ValueError("--rules needs a FILE of questions about those rules, with their answers")
    return calibrate_file(args)
