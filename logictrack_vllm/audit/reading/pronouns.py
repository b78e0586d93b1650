"""Replacing pronouns, so that each sentence can be translated alone.

We know no genders, so "she" has an antecedent only where one person could be meant.
"""

import re
from dataclasses import replace

from logictrack_vllm.audit.problem import Statement
from logictrack_vllm.audit.reading.words import (
    AUXILIARY,
    CONDITION,
    CONJUNCTION,
    FUNCTION_WORD,
    PREPOSITION,
    QUANTIFIER,
    TITLE,
    pattern,
    plain,
)

_PRONOUN = re.compile(
    r"\b(?P<word>[Hh](?:e|im|is|ers?)|[Ss]he|[Ii]ts?|[Tt]he(?:y|m|irs?))(?:'(?P<clitic>s|re|ll|ve|d))?\b"
)
_GENDER = {"he": "m", "him": "m", "his": "m", "she": "f", "her": "f", "hers": "f"}
_POSSESSIVE = {"his", "hers", "its", "their", "theirs"}
_EXPANDED = {"s": " is", "re": " are", "ll": " will", "ve": " have", "d": "'d", None: ""}
_PERFECT = pattern(r"\s(?:been|got|had)\b")
_PARTICIPLE = pattern(r"\s\w+e[dn]\b")

_DUMMY_IT = pattern(
    r"""it(?:'s|\s(?:is|was|will\sbe))?(?:n't|\snot|\sdoes(?:n't|\snot))?\s
    (?: (?:true|false|the\scase|(?:im)?possible|necessary|(?:il)?legal|safe|ok|mandatory|forbidden)
        \s(?:that|to|for)
      | (?:rain|snow)(?:s|ed|ing|y)? | follows | seems | sunny | cloudy | \w+day | a\sholiday )\b"""
)
_BINDER = pattern(
    rf"""\b(?:{QUANTIFIER}|people|those|who)\b | (?:^|\b(?:{CONDITION})\s)(?:an?|one)\s"""
)
_PLURAL = pattern(
    r"\b(?!(?:this|was|has|does|unless|always)\b)\w{2,}[^\Ws]s\b|\b(?:staff|children)\b"
)
_NAME = re.compile(rf"\b(?:(?i:{TITLE})\.?\s)?[A-Z][a-z]+(?:[\s-][A-Z][a-z]+)*\b")
_NO_PERSON = pattern(
    r"""\w+day|january|february|march|july|september|october|november|december|suppose|assume
    |never|always|actually|yes|sec|section"""
)
_BEFORE_PLACE = pattern(r"\b(?:in|at|on|the|an?|is)\s$")
_SINGULAR_VERB = rf"(?:(?!are|were|have|do\b)(?:{AUXILIARY})(?:n't|not)?|\w+(?:[^\Ws]s|ed))\b"
_SUBJECT = pattern(
    rf"""(?:(?:{CONDITION})\s)?
    (?P<subject> (?:(?:the|my|our|{TITLE})\.?\s)? [\w-]+ (?-i:\s[A-Z\d][\w-]*)* ) \s{_SINGULAR_VERB}"""
)
_PAIR = re.compile(r"(?P<subject>[A-Z][a-z]+ and [A-Z][a-z]+) (?:are|were)\b")
_SOMEONE_ELSE = pattern(
    r"""(?<!\bis\s)(?<!\bwas\s)(?:\b(?:an?|the|my|our|his|her|their)|'s)\s(?:\w+\s)?
    (?:\w{2,}(?:er|or|ist|ian|ant|ent|ee)|\w*(?:man|son|child|friend)|wife|husband|aunt|uncle|niece
    |nephew|cousin|baby|boy|girl|kid|m[ou]m|dad|spouse|boss|colleague|nurse|guest|pilot|cat|dog)\b"""
)
_ANOTHER_THING = pattern(
    r"(?<!\bis\s)(?<!\bwas\s)\b(?:an?|the|my|our|his|her|their)\s|(?-i:\s[A-Z])|'s\s"
)
_BEFORE_POSSESSIVE = pattern(rf"(?:^|\b(?:{AUXILIARY}|{PREPOSITION}|{CONJUNCTION})\s)$")
_NEXT_WORD = re.compile(r" (\w+)")


class Antecedents:
    """Who and what has been mentioned so far. Give it the statements in order."""

    def __init__(self) -> None:
        self.doubts: list[str] = []
        self._everyone: set[str] = set()
        self._previous = ""
        self._genders: dict[str, str] = {}

    def resolve(self, statement: Statement) -> Statement:
        typed = plain(statement.text)
        text = typed if statement.formula is not None else self._reword(typed)
        if not _BINDER.match(text):
            self._everyone |= _people(text)
        self._previous = text
        if text == typed:
            return statement
        return replace(statement, text=text, typed=statement.typed or statement.text)

    def _reword(self, sentence: str) -> str:
        done, position = "", 0
        for pronoun in _PRONOUN.finditer(sentence):
            done += sentence[position : pronoun.start()]
            position = pronoun.end()
            if _needs_no_antecedent(pronoun, done):
                done += pronoun[0]
            elif replacement := self._replacement(pronoun, done, sentence[position:]):
                done += replacement if done else replacement[0].upper() + replacement[1:]
            else:
                self.doubts.append(
                    f'It is not clear what "{pronoun["word"]}" means in "{sentence}"'
                )
                done += pronoun[0]
        return done + sentence[position:]

    def _replacement(self, pronoun: re.Match[str], before: str, after: str) -> str | None:
        word = pronoun["word"].lower()
        name = self._person(word, before) if word in _GENDER else self._thing(word, before)
        if name is None:
            return None
        mentioned = name.lower() in before.lower()
        if word == "her" and _opens_noun_phrase(after):
            # "Tom gave her money" could be either.
            return f"{name}'s" if mentioned or _BEFORE_POSSESSIVE.search(before) else None
        if word in _POSSESSIVE:
            return f"{name}'s"
        if word in ("him", "her", "them") and mentioned:
            return None  # "Mara likes her" is about someone else.
        if (
            word == "it"
            and mentioned
            and not _BEFORE_POSSESSIVE.search(before.replace(",", " and"))
        ):
            return None
        return name + _expand(pronoun["clitic"], after)

    def _person(self, word: str, before: str) -> str | None:
        here = _people(before)
        candidates = here | _people(self._previous) if here else self._everyone
        if len(candidates) != 1:
            return None
        (name,) = candidates
        gender = _GENDER[word]
        return name if name and self._genders.setdefault(name, gender) == gender else None

    def _thing(self, word: str, before: str) -> str | None:
        """The subject of this sentence or the last, if nothing else is mentioned after it."""
        subject = _SUBJECT if word.startswith("it") else _PAIR
        match = subject.match(before) or subject.match(self._previous)
        if match is None or FUNCTION_WORD.fullmatch(match["subject"]):
            return None
        since = match.string[match.end() :] + (
            "" if match.string is before else f" {before.lower()}"
        )
        if _ANOTHER_THING.search(since):
            return None
        first, space, rest = match["subject"].partition(" ")
        return (first.lower() if FUNCTION_WORD.fullmatch(first) else first) + space + rest


def _needs_no_antecedent(pronoun: re.Match[str], before: str) -> bool:
    """Whether a pronoun is a dummy, or the variable of a rule."""
    word = pronoun["word"].lower()
    if _DUMMY_IT.match(pronoun.string, pronoun.start()):
        return True
    if word.startswith("the") and _PLURAL.search(before) and not _subject(before):
        return True
    binder = _BINDER.search(before)
    return binder is not None and not _people(before[: binder.start()])


def _subject(text: str) -> str | None:
    match = _SUBJECT.match(text)
    return match["subject"] if match and not FUNCTION_WORD.fullmatch(match["subject"]) else None


def _people(text: str) -> set[str]:
    """The names of those who may be people, and "" for anyone who is mentioned but not named."""
    people = {""} if _SOMEONE_ELSE.search(text) else set()
    subject = _subject(text)
    if subject and " " not in subject and not _PLURAL.fullmatch(subject):
        people.add(subject.capitalize() if subject.islower() else subject)
    for match in _NAME.finditer(text):
        first, _, rest = match[0].partition(" ")
        name = rest if FUNCTION_WORD.fullmatch(first) else match[0]
        # Any word has a capital at the start of a sentence.
        generic = (
            match.start() == 0 and _PLURAL.fullmatch(name) and not text.startswith(f"{name} is ")
        )
        place = _BEFORE_PLACE.search(text[max(0, match.start() - 4) : match.start()])
        if name and not (generic or place or _NO_PERSON.fullmatch(name)):
            people.add(name)
    return people


def _opens_noun_phrase(after: str) -> bool:
    word = _NEXT_WORD.match(after)
    return word is not None and not FUNCTION_WORD.fullmatch(word[1])


def _expand(clitic: str | None, after: str) -> str:
    if clitic == "s" and _PERFECT.match(after):
        return " has"
    # Before a participle it may be "is" or "has", so it stays as typed.
    return "'s" if clitic == "s" and _PARTICIPLE.match(after) else _EXPANDED[clitic]
