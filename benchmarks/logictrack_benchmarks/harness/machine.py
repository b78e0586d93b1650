"""What a run was made with, in words that can be published."""

import os
import platform
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path, PurePath

import psutil

from logictrack_benchmarks.harness.records import Machine, Setup
from logictrack_benchmarks.harness.report import Cells
from logictrack_vllm.reading.problem import RuleSetId

_PACKAGES = ("logictrack-vllm", "openai", "its_hub", "proofofthought")

_SECRET = re.compile(r"[-_](key|token|url|host|address|addr|ip)$")
_PLAIN = re.compile(r"[\w.,+-]+")


def this_machine() -> Machine:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Machine(
        cpu=cpu[1] if cpu else platform.machine(),
        cores=len(os.sched_getaffinity(0)),
        memory_gib=round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30, 1),
        gpus=_gpus(),
        system=platform.platform(),
        versions={"python": platform.python_version(), **dict(_versions())},
    )


def server_memory() -> dict[str, int]:
    """Resident MiB by process name, for a server that this command started."""
    memory = Counter[str]()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            memory[process.name()] += process.memory_info().rss // 2**20
    return dict(memory)


def described(setup: Setup, machine: Machine | None, rules: RuleSetId | None) -> Cells:
    """The lines about a server, and about where the command ran, with which a report starts."""
    about: Cells = {
        "Model": f"{model_name(setup.model)}, {setup.dtype}, on {setup.device}",
        "Translator adapter": setup.settings.get("translator_adapter") or "none",
        "Server": _listed(setup.versions),
    }
    about |= hardware(machine) if machine else {}
    return about | ({"Rule set": f"{rules.name}, with hash {rules.sha256:.12}"} if rules else {})


def hardware(machine: Machine) -> Cells:
    parts = [machine.cpu, f"{machine.cores} usable cores", f"{machine.memory_gib:g} GiB"]
    return {
        "Client": _listed(machine.versions),
        "Client's machine": "; ".join([*parts, *machine.gpus, machine.system]),
    }


def model_name(model: str) -> str:
    """A name on the Hub as it is, and only the last part of a path, which may name a person."""
    is_path = model.startswith(("/", "~", ".")) or model.count("/") > 1
    return PurePath(model).name if is_path else model


def without_secrets(flags: Sequence[str]) -> Iterator[str]:
    """Only numbers and single words are shown, and none that is a key or names a host."""
    secret = False

    def shown(value: str) -> str:
        return value if _PLAIN.fullmatch(value) and not secret else "…"

    for word in flags:
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            secret = bool(_SECRET.search(name))
            yield f"{name}={shown(value)}" if equals else name
        else:
            yield shown(word)


def _listed(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _versions() -> Iterator[tuple[str, str]]:
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            yield name, version(name)


def _gpus() -> tuple[str, ...]:
    query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
    try:
        return tuple(subprocess.check_output(query, text=True, timeout=30).splitlines())
    except (OSError, subprocess.SubprocessError):
        return ()
