"""The opt-in file of traces, a JSON line for each audited choice."""

import asyncio
import json
import logging
import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor
from prometheus_client import Counter

from logictrack_vllm.audit.trace import Status, Trace

_PRIVATE = 0o600
_VERSION = 2
"""Version 2 adds `system` and `salted`."""
_OPENINGS = [b'{"version": %d, "time": ' % each for each in (1, _VERSION)]

_LOST = Counter("logictrack_traces_lost", "Lines that could not be written to the trace log")

_log = logging.getLogger(__name__)


class TraceLog:
    """The file is opened for each line, so it can be rotated, and shared by API processes."""

    def __init__(self, path: Path) -> None:
        """Raises `OSError` if the file cannot be written."""
        self._path = path
        self._failing = False
        with self._open() as file:
            if stat.S_ISREG(os.fstat(file).st_mode):
                os.fchmod(file, _PRIVATE)
        self._append(b"")

    async def record(
        self,
        model: str,
        trace: Trace,
        *,
        system: str = "",
        evaluation: bool = False,
        salted: bool = False,
    ) -> None:
        """A line that cannot be written is lost, and the request goes on."""
        if trace.status is Status.NOT_AUDITED:
            return
        entry = {
            "version": _VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "model": model,
            "evaluation": evaluation,
            "salted": salted,
            "system": system,
            "logictrack": trace.model_dump(mode="json"),
        }
        try:
            await asyncio.to_thread(self._append, f"{json.dumps(entry)}\n".encode())
        except OSError as error:
            _LOST.inc()
            if not self._failing:
                _log.warning("traces are being lost: %s: %s", self._path, error.strerror)
            self._failing = True
        else:
            self._failing = False

    def _append(self, line: bytes) -> None:
        with self._open() as file:
            lock_descriptor(file, poll_interval=0.002)
            _mend_end(file)
            size, rest = os.fstat(file).st_size, line
            try:
                while rest:
                    rest = rest[os.write(file, rest) :]
            except OSError:
                if rest != line:
                    os.ftruncate(file, size)  # Half a line would spoil the next one too.
                raise
            unlock_descriptor(file)  # So that writers wait for the disk together.
            if stat.S_ISREG(os.fstat(file).st_mode):
                os.fsync(file)

    @contextmanager
    def _open(self) -> Iterator[int]:
        file = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, _PRIVATE)
        try:
            yield file
        finally:
            os.close(file)


def _mend_end(file: int) -> None:
    """A kill can stop a long write half way. Any other line with no end only gets its newline."""
    size = os.fstat(file).st_size
    if not size or os.pread(file, 1, size - 1) == b"\n":
        return
    with mmap.mmap(file, size, access=mmap.ACCESS_READ) as text:
        last = text[text.rfind(b"\n") + 1 :]
    try:
        json.loads(last)
    except ValueError:
        if any(each.startswith(last[: len(each)]) for each in _OPENINGS):
            os.ftruncate(file, size - len(last))
            return
    os.write(file, b"\n")
