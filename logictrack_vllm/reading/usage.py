"""How the whole problem uses its words, which can settle what one sentence leaves open."""

import re
from collections import defaultdict
from collections.abc import Sequence

from logictrack_vllm.english.words import pattern, plain, stems, words
from logictrack_vllm.reading.subjects import named_subject

_POSSESSED = pattern(r"\b(?:his|her|its|their)\s(?:own\s)?(\w+)")
_HELD = pattern(r"(?<!\bis\s)\b(?:an?|the)\s(\w+(?:\s\w+)?)")
_CALLED = {
    "his": pattern(r"\bhe\b"),
    "her": pattern(r"\bshe\b"),
    "its": pattern(r"\bthen\sit\b"),
}
_PREDICATE_END = pattern(r"[,.;]|\b(?:and|or|if|unless)\b")


class Usage:
    def __init__(self, premises: Sequence[str]) -> None:
        self._about: defaultdict[str | None, list[str]] = defaultdict(list)
        self._owners: defaultdict[frozenset[str], set[str | None]] = defaultdict(set)
        self._holders: defaultdict[str, set[str]] = defaultdict(set)
        self._predicates: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        for premise in map(plain, premises):
            subject = named_subject(premise)
            self._about[subject].append(premise)
            for noun in _POSSESSED.findall(premise):
                self._owners[frozenset(stems(noun))].add(subject)
            if subject:
                self._note(subject, premise)

    def _note(self, subject: str, premise: str) -> None:
        for stem in stems(" ".join(_HELD.findall(premise))):
            self._holders[stem].add(subject)
        for clause in _PREDICATE_END.split(premise):
            self._predicates[subject].add(frozenset(stems(clause.partition(subject)[2])))

    def is_own(self, subject: str, possessive: re.Match[str], follows_another: bool) -> bool:
        """Whether the subject goes by this pronoun, or others have such a thing of their own.

        After "Tom has a car", the car is not one of those. Straight after a sentence about someone
        else, a general rule about "their car" is no sign either.
        """
        possessed = _POSSESSED.match(possessive.string, possessive.start())
        noun = frozenset(stems(possessed[1] if possessed else ""))
        if any(self._holders[stem] - {subject} for stem in noun):
            return False
        called = _CALLED.get(possessive[0].lower())
        goes_by = called is not None and any(map(called.search, self._about[subject]))
        return goes_by or any(
            owner or not follows_another for owner in self._owners[noun] - {subject}
        )

    def ties(self, subject: str, pronoun: re.Match[str]) -> bool:
        """Whether another sentence calls the subject so, or says of it what follows the pronoun."""
        others = " ".join(text for text in self._about[subject] if text != pronoun.string)
        said = map(stems, _PREDICATE_END.split(pronoun.string[pronoun.end() :]))
        return pronoun[0].lower() in words(others) or any(s and s <= stems(others) for s in said)

    def is_said_of(self, subject: str, rest: str) -> bool:
        """Whether a premise says, or denies, of the name itself what `rest` starts by saying."""
        predicate = frozenset(stems(_PREDICATE_END.split(rest, maxsplit=1)[0]))
        return bool(predicate) and predicate in self._predicates[subject]
