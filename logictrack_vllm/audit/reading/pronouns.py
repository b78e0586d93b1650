"""Replacing pronouns, so that each sentence can be translated alone.

We know no genders, so "she" has an antecedent only where one person could be meant.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from logictrack_vllm.audit.problem import Statement
from logictrack_vllm.audit.reading.people import EITHER_NUMBER, SINGULAR_VERB, UNNAMED, people
from logictrack_vllm.audit.reading.words import (
    AUXILIARY,
    CONDITION,
    CONJUNCTION,
    FUNCTION_WORD,
    PREPOSITION,
    QUANTIFIER,
    pattern,
    plain,
    stems,
)

_PRONOUN = re.compile(
    r"""\b(?P<word> [Hh](?:e|im|is|ers?) | [Ss]he | [Ii]ts? | [Tt]he(?:y|m|irs?) )
    (?P<clitic> '(?:s|re|ll|ve|d) )?\b""",
    re.VERBOSE,
)
_GENDER = {"he": "m", "him": "m", "his": "m", "she": "f", "her": "f", "hers": "f"}
_POSSESSIVE = {"his", "hers", "its", "their", "theirs"}
_SPELT_OUT = {"'s": " is", "'re": " are", "'ll": " will", "'ve": " have", "'d": "'d"}
_IS_OR_HAS = pattern(r"\s(?:got|had|\w+e[dn])\b")

_IT_IS = r"it(?:'s|\s(?:is|was|will\sbe|does))?(?:n't)?\s(?:(?:not|also|either|both)\s)*"
_DUMMY_IT = pattern(
    rf"""{_IT_IS} (?: (?:rain|snow)(?:s|ed|ing|y)? | follows | seems | sunny | cloudy | \w+day
    | (?:true|false|the\scase|(?:im)?possible|necessary|(?:il)?legal|mandatory|forbidden)
      \s(?:that|to|for) )\b"""
)
_PERHAPS_DUMMY_IT = pattern(
    rf"""{_IT_IS} (?: (?:cold|hot|warm|windy|dark|late|early|night|winter|summer|after|before)\b
    | \d | an?\s | \w+\s(?:that|to)\b )"""
)
_BINDER = pattern(
    rf"""\b(?:{QUANTIFIER}|people|staff|children|those|who)\b
    # A subject that is indefinite or plural.
    | (?:^|\b(?:{CONDITION})\s)
      (?: (?:an?|one)\s | (?!(?:t?his|its|does|unless|is|was|has)\b)\w+s\s(?!{SINGULAR_VERB}) )"""
)
_SECOND_CLAUSE = pattern(rf",|\b(?:{CONDITION}|then)\b|\s(?:an?|some\w*)\s")
_EITHER_GENDER = pattern(r"\b(?:he|him|his)(?:\sor\s|/)(?:she|her)\b")
_THING = re.compile(
    rf"""(?i:(?:{CONDITION})\s)? (?P<subject> (?i:the|my|our)\s[\w-]+ | \w+\s[A-Z]?\d[\w-]* )
    \s(?:{SINGULAR_VERB}|(?!and|or){EITHER_NUMBER})""",
    re.VERBOSE,
)
_PAIR = re.compile(r"(?P<subject>[A-Z][a-z]+ and [A-Z][a-z]+) (?:are|were)\b")
_ANOTHER_THING = pattern(
    r"(?<!\bis\s)(?<!\bwas\s)\b(?:an?|the|my|our|his|her|their)\s | (?-i:\s[A-Z]) | 's\s"
)
_CLAUSE_START = pattern(rf"(?:^|,\s|\b(?:{CONJUNCTION})\s|^(?:{AUXILIARY})\s)$")
_BEFORE_POSSESSIVE = pattern(rf"(?:^|\b(?:{AUXILIARY}|{PREPOSITION}|{CONJUNCTION})\s)$")
_NEXT_WORD = re.compile(r" (\w+)")
_LOWER_CASE_WORD = re.compile(r"(?<= )[a-z]+")
_MOST_PRONOUNS = 12


class Antecedents:
    """Who and what has been mentioned so far. Give it the statements in order.

    Anyone in `dropped`, the sentences that are no part of the problem, may still be meant.
    """

    def __init__(self, premises: Sequence[str], dropped: Sequence[str]) -> None:
        self.doubts: list[str] = []
        self._common = stems(" ".join(_LOWER_CASE_WORD.findall(" ".join(premises))))
        self._everyone = {person for text in dropped for person in self._people(text)}
        self._previous = Statement("")
        self._genders: dict[str, str] = {}

    def resolve(self, statement: Statement) -> Statement:
        if statement.typed and statement.typed == self._previous.typed:
            # Both halves of "If Tom flies, is he a pilot?" come from one sentence.
            self._everyone = self._people(self._previous.text) or self._everyone
        typed = plain(statement.text)
        text = typed if statement.formula is not None else self._reword(typed)
        # The "manager" of a rule is nobody in particular.
        self._everyone |= people(text, self._common, is_rule=_BINDER.match(text) is not None)
        self._previous = replace(statement, text=text)
        if text == typed:
            return statement
        return replace(statement, text=text, typed=statement.typed or statement.text)

    def _reword(self, sentence: str) -> str:
        done, position = "", 0
        for count, pronoun in enumerate(_PRONOUN.finditer(sentence)):
            if count == _MOST_PRONOUNS:
                self.doubts.append(f'There are too many pronouns to follow in "{sentence}"')
                break
            done += sentence[position : pronoun.start()]
            position = pronoun.end()
            replacement = self._replacement(pronoun, done)
            if replacement is None:
                self.doubts.append(f'It is not clear what "{pronoun[0]}" means in "{sentence}"')
            done += replacement or pronoun[0]
        return done + sentence[position:]

    def _replacement(self, pronoun: re.Match[str], before: str) -> str | None:
        """What to write for a pronoun: itself if it needs no antecedent, or None if unsure."""
        word = pronoun["word"].lower()
        sentence, start = pronoun.string, pronoun.start()
        if _DUMMY_IT.match(sentence, start):
            return pronoun[0]
        binder = _BINDER.search(before)
        if binder and not self._people(before[: binder.start()]):
            return pronoun[0] if self._is_bound(word, before, sentence) else None
        if word in _GENDER:
            name = self._person(word, before)
        else:
            name = None if _PERHAPS_DUMMY_IT.match(sentence, start) else self._thing(word, before)
        return name and _inflect(name, pronoun, before)

    def _is_bound(self, word: str, before: str, sentence: str) -> bool:
        """Whether a pronoun after a quantifier is its variable. In "Everyone saw it" it is not."""
        if word in _GENDER and self._everyone and not _EITHER_GENDER.search(sentence):
            return False
        is_object = word in ("him", "her", "it", "them") and not _CLAUSE_START.search(before)
        return not is_object or bool(
            _SECOND_CLAUSE.search(before) or _EITHER_GENDER.search(sentence)
        )

    def _person(self, word: str, before: str) -> str | None:
        here = self._people(before)
        candidates = here | self._people(self._previous.text) if here else self._everyone
        if len(candidates) != 1 or UNNAMED in candidates:
            return None
        (name,) = candidates
        return name if self._genders.setdefault(name, _GENDER[word]) == _GENDER[word] else None

    def _thing(self, word: str, before: str) -> str | None:
        """The subject of this sentence or the last, if nothing else is mentioned after it."""
        subject = _THING if word.startswith("it") else _PAIR
        if match := subject.match(before):
            since = before[match.end("subject") :]
        elif match := subject.match(self._previous.text):
            since = (
                f"{self._previous.text[match.end('subject') :]} {before[:1].lower()}{before[1:]}"
            )
        if match is None or _ANOTHER_THING.search(since):
            return None
        first, _, rest = match["subject"].partition(" ")
        return f"{first.lower() if FUNCTION_WORD.fullmatch(first) else first} {rest}"

    def _people(self, text: str) -> set[str]:
        return people(text, self._common)


def _inflect(name: str, pronoun: re.Match[str], before: str) -> str | None:
    """The antecedent in the pronoun's case, or None if the grammar does not allow it."""
    word, after = pronoun["word"].lower(), pronoun.string[pronoun.end() :]
    mentioned = name.lower() in before.lower()
    name = name if before else name[0].upper() + name[1:]
    if word in _POSSESSIVE:
        return f"{name}'s"
    following = _NEXT_WORD.match(after)
    if word == "her" and following and not FUNCTION_WORD.fullmatch(following[1]):
        # "Tom gave her money" could be either case.
        return f"{name}'s" if mentioned or _BEFORE_POSSESSIVE.search(before) else None
    if mentioned and word in ("him", "her", "it", "them") and not _CLAUSE_START.search(before):
        return None  # "Mara likes her" is about someone else.
    clitic = pronoun["clitic"] or ""
    return name + (clitic if _IS_OR_HAS.match(after) else _SPELT_OUT.get(clitic, ""))
