"""The hardware and the software that a run was made with."""

import os
import platform
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil

from logictrack_benchmarks.load.records import Machine

_PACKAGES = ("logictrack-vllm", "openai", "its_hub", "proofofthought")
_SECRET = re.compile(r"[-_](key|token|url)$")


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


def without_secrets(flags: Sequence[str]) -> Iterator[str]:
    """Results get published, and an operator's key or URL must not go with them."""
    secret = False
    for word in flags:
        if word.startswith("--"):
            name, equals, _ = word.partition("=")
            secret = bool(_SECRET.search(name))
            yield f"{name}=…" if secret and equals else word
        else:
            yield "…" if secret else word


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
