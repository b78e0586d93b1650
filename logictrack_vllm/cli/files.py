"""The arguments of a command that puts each row of a file to the solver."""

import argparse

from logictrack_vllm.logic.pool import DEFAULT_TIMEOUT


def add_solver_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON rows, or - for standard input")
    parser.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="time limit for each of the solver's checks (default: %(default)g)",
    )
