"""Answers that are an amount or a date."""

import re
from datetime import date
from fractions import Fraction

_VALUE = re.compile(
    r"""(?P<date>\d{4}-\d\d-\d\d)
    | (?P<sign>-?) (?:\\?[$€£])?
      (?P<amount> \d+/\d+ | (?:\d{1,3}(?:,\d{3})+|\d+) (?:\.\d+)? | \.\d+ )""",
    re.VERBOSE,
)


def read_value(text: str) -> Fraction | date | None:
    """`25`, `25.00` and `$25` are one value."""
    if not (found := _VALUE.fullmatch(text)):
        return None
    try:
        if found["date"]:
            return date.fromisoformat(found["date"])
        return Fraction(found["sign"] + found["amount"].replace(",", ""))
    except (ValueError, ZeroDivisionError):
        return None


def only_value(text: str) -> str | None:
    """The amount or date that an answer in words gives, unless it gives several."""
    found = [each[0] for each in _VALUE.finditer(text)]
    return found[0] if len(found) == 1 else None
