"""Finding the answer in free text, by the rules of the LogicTrack paper."""

import re

_BOXED = re.compile(r"\\boxed\s*\{(?:\s*\\\w+\s*\{)*([^{}]*)\}")
_TAGGED = re.compile(r"<answer>([^<]*)</answer>", re.IGNORECASE)
_DECLARED = re.compile(r"\banswer(?: is\b[ *:]*|\**:[ *]*)(\S.*)", re.IGNORECASE)
_CLOSING_LINES = 3


def extract_answer(text: str) -> str | None:
    """The last `\\boxed{…}`, or else the last `<answer>`, or else a closing "the answer is …"."""
    closing = "\n".join(text.strip().splitlines()[-_CLOSING_LINES:])
    found: list[str] = _BOXED.findall(text) or _TAGGED.findall(text) or _DECLARED.findall(closing)
    return found[-1].strip(" \t\r\n*.") or None if found else None
