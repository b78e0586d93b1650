"""One run at a time in a folder."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout


def locked(folder: Path) -> AbstractContextManager[object]:
    """Makes the folder, and holds it for a `with` block."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another run is writing to {folder}") from None
