"""Finds the subcommand and reports its errors. Only the one that runs is imported."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.installed import EXTRAS, install
from logictrack_vllm.reading.model import ModelError

COMMANDS = {
    "serve": "start vLLM's OpenAI-compatible server with auditing on",
    "ask": "audit one problem, and watch its steps and rewinds",
    "calibrate": "measure a model, so that what it reads can be verified",
    "audit": "audit finished chains of thought, in any model's own words",
    "prove": "decide claims from formulas, with no model",
    "actions": "check proofs written as JSON actions, with no model",
    "replay": "check saved traces again, with no model",
    "report": "write saved traces as one HTML file",
    "rules": "turn a policy into a rule set, review it, or check it",
    "adapter": "load, list, roll back or unload adapters in a running server",
    "eval": "compare methods and searches on benchmarks",
    "eval-translator": "measure the grammar and a translator against gold logic",
    "eval-audit": "measure the audit of chains that other models wrote",
    "bench": "measure speed and accuracy under load",
    "train": "fine-tune a LoRA adapter",
}
_ELSEWHERE = {
    "eval": "logictrack_benchmarks.commands.eval",
    "eval-translator": "logictrack_benchmarks.commands.eval_translator",
    "eval-audit": "logictrack_benchmarks.commands.eval_audit",
    "bench": "logictrack_benchmarks.commands.bench",
    "train": "logictrack_training.command",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="logictrack", description="A model's reasoning, checked by Z3 while it is written."
    )
    parser.add_argument("--version", action="version", version=version("logictrack-vllm"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    name = parser.parse_args(argv[:1]).command
    try:
        return _run(name, argv[1:])
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        extra = "train" if name == "train" else EXTRAS[error.name]
        return _fail(f"this needs the {extra} extra. Run\n  {install(extra)}")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ModelError, ValueError) as error:
        return _fail(str(error))


def _run(name: str, argv: Sequence[str]) -> int:
    """A command that sets a default for `vllm_flags` gets there the flags that it does not know."""
    command = import_module(_ELSEWHERE.get(name, f"logictrack_vllm.cli.{name}"))
    parser = argparse.ArgumentParser(
        prog=f"logictrack {name}", description=command.__doc__, allow_abbrev=False
    )
    command.add_arguments(parser)
    args, unknown = parser.parse_known_args(argv)
    if unknown and "vllm_flags" not in args:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.vllm_flags = unknown
    return int(command.run(args))


def _fail(message: str) -> int:
    print("logictrack: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return 2
