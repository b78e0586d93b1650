"""A private folder through which the API processes of one server agree."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from hashlib import sha256
from multiprocessing import current_process
from pathlib import Path
from tempfile import TemporaryDirectory

_POLL_SECONDS = 0.02


class Shared:
    """`index` is this process's place among the server's `processes`."""

    def __init__(self, processes: int = 1, index: int = 0) -> None:
        self.processes = processes
        self.index = index
        if processes == 1:
            self._own = TemporaryDirectory(prefix="logictrack-")
            self.folder = Path(self._own.name)
        else:
            self.folder = _folder_of_this_server()
            self.folder.mkdir(mode=0o700, exist_ok=True)

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[None]:
        """Of all the tasks in all the processes, one at a time has the turn of this name."""
        with (self.folder / f"{name}.lock").open("a") as file:
            while not try_lock(file.fileno()):  # noqa: ASYNC110 - another process frees it.
                await asyncio.sleep(_POLL_SECONDS)
            yield


def _folder_of_this_server() -> Path:
    """vLLM kills its API processes outright, so this lies in a folder that their parent removes.

    An operator may give that folder, and keep it between runs. The name tells the runs apart: the
    parent draws it at random, and its children inherit it.
    """
    run = sha256(current_process().authkey).hexdigest()[:8]
    return Path(os.environ["PROMETHEUS_MULTIPROC_DIR"], f"logictrack-{run}").absolute()


def try_lock(descriptor: int) -> bool:
    """Whether nobody else had a lock. If so, the caller has it until it closes the descriptor."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
