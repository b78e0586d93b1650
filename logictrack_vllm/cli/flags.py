"""The flags that several commands share, among them one for each setting."""

import argparse
from collections.abc import Iterable, Sequence

from pydantic import HttpUrl

from logictrack_vllm.settings import (
    ENV_PREFIX,
    SERVER_SETTINGS,
    Settings,
    read_settings,
    remote_model,
)

_FIELDS = {name: field for name, field in Settings.model_fields.items() if "api_key" not in name}
_METAVARS = {
    "adapters": "DIR",
    "trace_log": "FILE",
    "hook": "BOOL",
    "auto_calibrate": "BOOL",
    "calibrations": "DIR",
}

ASK_SETTINGS = [name for name in _FIELDS if name not in SERVER_SETTINGS]
_CHAIN_SETTINGS = [
    "rules",
    "reading",
    "calibrations",
    "translator_adapter",
    "strict",
    "repairs",
    "time_budget",
] + [name for name in ASK_SETTINGS if name.endswith(("_url", "_model", "_timeout", "_threads"))]


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str] = _FIELDS) -> None:
    group = parser.add_argument_group(
        "auditing",
        f"Each is also a variable, such as {ENV_PREFIX}RETRIES. A remote model's key is only a "
        f"variable, such as {ENV_PREFIX}TRANSLATOR_API_KEY.",
    )
    for name in names:
        field = _FIELDS[name]
        flag = f"--{name.replace('_', '-')}"
        if field.default is False and name not in _METAVARS:
            group.add_argument(flag, action="store_const", const="true", help=field.description)
            continue
        default = "" if field.default is None else f" Default: {field.default}."
        metavar = "N" if isinstance(field.default, int | float) else name.rpartition("_")[2].upper()
        metavar = "BOOL" if isinstance(field.default, bool) else metavar
        metavar = "FOLDER" if name.endswith("_adapter") else _METAVARS.get(name, metavar)
        group.add_argument(flag, metavar=metavar, help=f"{field.description}{default}")


def given_settings(args: argparse.Namespace) -> dict[str, str]:
    return {name: value for name in _FIELDS if (value := getattr(args, name, None)) is not None}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number, 1 or more")
    return int(text)


def url(text: str) -> str:
    try:
        HttpUrl(text)
    except ValueError:
        raise argparse.ArgumentTypeError("expected a URL such as http://127.0.0.1:8000") from None
    return text


def refuse_server_flags(flags: Sequence[str]) -> None:
    """For a command that starts no server this time."""
    if flags:
        given = " ".join(flags)
        raise ValueError(f"unknown arguments: {given}. A server's flags go to `logictrack serve`")


def add_translator(parser: argparse.ArgumentParser) -> None:
    """For a command whose only model is the translator."""
    add = parser.add_argument
    add(
        "--url",
        type=url,
        help="an OpenAI-compatible server; its key is read from LOGICTRACK_API_KEY",
    )
    add("--model", help="the model to start or, with --url, to ask for")


def add_auditor(parser: argparse.ArgumentParser) -> None:
    """For a command that audits finished chains."""
    add = parser.add_argument
    add(
        "--url",
        type=url,
        help="a LogicTrack server, or any OpenAI-compatible one; its key is read from"
        " LOGICTRACK_API_KEY",
    )
    add("--model", help="the model to start or, with --url, to ask for")
    add(
        "--reflect",
        action="store_true",
        help="give the model the findings on a chain that is not verified, and audit its new one",
    )
    add("--concurrency", type=positive, default=8, metavar="N", help="chains at once (default: 8)")
    parser.set_defaults(vllm_flags=[])
    add_settings(parser, _CHAIN_SETTINGS)


def translator_settings(args: argparse.Namespace) -> Settings:
    remote = remote_model(args.url, args.model, "translator") if args.url else {}
    return read_settings(given_settings(args) | remote)


def add_solver_input(parser: argparse.ArgumentParser, timeout: float) -> None:
    """For a command that puts each row of a file to the solver."""
    parser.add_argument("file", metavar="FILE", help="JSON rows, or - for standard input")
    parser.add_argument(
        "--timeout",
        type=float,
        default=timeout,
        metavar="SECONDS",
        help="time limit for each of the solver's checks (default: %(default)g)",
    )
