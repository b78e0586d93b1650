"""A server of a run's own, for as long as the run lasts."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from logictrack_vllm.settings import ENV_PREFIX

_PR_SET_PDEATHSIG = 1


@contextmanager
def own_server(flags: Sequence[str], log: Path) -> Iterator[str]:
    """Gives the URL of `logictrack serve` with these flags, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    command = [sys.executable, "-m", "logictrack_vllm", "serve", *flags, f"--port={port}"]
    # Calibrating in the background would add to the load, and change verdicts halfway through.
    env = {f"{ENV_PREFIX}AUTO_CALIBRATE": "false", **os.environ}
    print(f"Starting a server. Its log is {log}", file=sys.stderr)
    with (
        log.open("w") as out,
        subprocess.Popen(
            command, stdout=out, stderr=out, env=env, preexec_fn=end_with_parent
        ) as server,
    ):
        try:
            while not _listens(host, port):
                if server.poll() is not None:
                    cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise ValueError(f"the server did not start ({cause}); see {log}")
                time.sleep(0.5)
            yield f"http://{host}:{port}/v1"
        finally:
            server.terminate()


def end_with_parent() -> None:
    """A killed run must not leave a child holding the GPU, where its resumption needs it."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _listens(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
