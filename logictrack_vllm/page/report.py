"""Saved traces as one HTML file, which loads nothing."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.page.assets import assets, content_policy

OPENING = "<!doctype html>\n<!-- A LogicTrack report -->\n"

_TEMPLATE = Path(__file__).with_name("report.html")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(?P<name>[\w.]+)";\n', re.MULTILINE)
# A reflection is an entry of its own, and the others repeat an audit's claims.
_UNSHOWN = {"reflection", "reasoning", "first_bad", "first_unchecked"}


@dataclass(frozen=True)
class ListedTrace:
    """`labels` are what the record around the trace says of it, such as its `model` and `time`."""

    line: int
    trace: Trace
    labels: Mapping[str, str | int]


@dataclass(frozen=True)
class Unreadable:
    line: int
    reason: str


def report(source: str, entries: Sequence[ListedTrace], unreadable: Sequence[Unreadable]) -> str:
    return _filled(
        {
            "source": source,
            "entries": [_as_json(entry) for entry in entries],
            "unreadable": [asdict(each) for each in unreadable],
        }
    )


@cache
def blank_report() -> str:
    """With `null` for its data. The page fills it in, so a result never goes back to the server."""
    return _filled(None)


def _filled(saved: object) -> str:
    script = "".join(_modules("report.js").values())
    style = "".join(assets()[name].text for name in ("base.css", "trace.css", "report.css"))
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    return OPENING + environment.from_string(_TEMPLATE.read_text(encoding="utf-8")).render(
        policy=content_policy(f"script-src {_hash(script)}", f"style-src {_hash(style)}"),
        script=script,
        style=style,
        logo=assets()["logo.svg"].text,
        saved=saved,
    )


def _as_json(entry: ListedTrace) -> dict[str, object]:
    trace = entry.trace.model_dump(mode="json", exclude=_UNSHOWN)
    return {"line": entry.line, **entry.labels, "logictrack": trace}


def _modules(name: str) -> dict[str, str]:
    """A module after those that it imports. Joined, they need no imports.

    They then share one scope, so no two of them may have the same top-level name.
    """
    text = assets()[name].text
    found: dict[str, str] = {}
    for imported in _IMPORT.findall(text):
        found |= _modules(imported)
    return found | {name: _IMPORT.sub("", text)}


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
