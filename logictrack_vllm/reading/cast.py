"""Who has been named, and which of them "he" or "she" could mean.

A name shows no gender. One is learned only from a pronoun that could mean nobody else, since two
guesses that agree can both be wrong.
"""

from collections.abc import Set


class Cast:
    def __init__(self, named: Set[str]) -> None:
        self._named = set(named)
        self._latest: Set[str] = set()
        self._genders: dict[str, str] = {}

    def meet(self, people: Set[str]) -> None:
        """Takes the people of the sentence that has just ended."""
        self._named |= people
        self._latest = people

    def settle(self, name: str, gender: str) -> bool:
        """Whether a pronoun surely means the name, which is then known to take that gender."""
        # A name that is known to fit, and is nearest, yields only to the sentence just before.
        others = self._latest if name in self._genders else self._named
        if any(self._genders.get(other, gender) == gender for other in others - {name}):
            return False
        return self._genders.setdefault(name, gender) == gender
