"""Streaming text up to a marker that may arrive in pieces."""

from collections.abc import Sequence


class Until:
    def __init__(self, markers: Sequence[str]) -> None:
        self.reached = False
        self._markers = [marker for marker in markers if marker]
        self._held = ""

    def feed(self, text: str) -> str:
        """The text that is now sure to come before any marker."""
        if self.reached:
            return ""
        text = self._held + text
        if found := [text.index(marker) for marker in self._markers if marker in text]:
            self.reached, self._held = True, ""
            return text[: min(found)]
        safe = next(
            (i for i in range(len(text)) if any(m.startswith(text[i:]) for m in self._markers)),
            len(text),
        )
        self._held = text[safe:]
        return text[:safe]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held
