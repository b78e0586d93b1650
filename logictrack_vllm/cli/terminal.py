"""Writing to a terminal that others write to, and that obeys what it is sent."""

import os
import sys
from typing import TextIO


def printable(text: str) -> str:
    """Users' and models' text stays text: it cannot move the cursor or recolour a verdict."""
    return "".join(char if char.isprintable() else " " for char in text)


def take_stdout() -> TextIO:
    """vLLM and its child processes print to standard output. From here on that goes to stderr."""
    ours = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return os.fdopen(ours, "w", encoding="utf-8")
