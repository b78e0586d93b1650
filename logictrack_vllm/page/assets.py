"""The files that a browser gets, and what it is allowed to do with them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Not `mimetypes`, which asks the host: a browser refuses a module that has the wrong type.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class Asset:
    text: str
    media_type: str


@cache
def assets() -> dict[str, Asset]:
    """By file name."""
    return {
        path.name: Asset(path.read_text(encoding="utf-8"), _MEDIA_TYPES[path.suffix])
        for path in Path(__file__).with_name("static").iterdir()
        if path.suffix in _MEDIA_TYPES
    }


def content_policy(*allowed: str) -> str:
    """Forbids all else. With trusted types required, no script can turn a string into markup."""
    closed = ("default-src 'none'", "base-uri 'none'", "form-action 'none'")
    return "; ".join([*closed, "require-trusted-types-for 'script'", *allowed])
