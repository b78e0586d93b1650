"""Reading a text file that a user saved."""

from pathlib import Path


def read_text(path: Path) -> str:
    """Raises a `ValueError` that names the file and the cause."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}.") from None
