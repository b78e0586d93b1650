"""Replacing pronouns, so that each sentence can be translated alone.

We know no genders, so "she" has an antecedent only where one person could be meant.
A possessive of its own clause's subject stays: "Jo shares her notes" has to meet the rule about
"anyone who shares their notes".
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from logictrack_vllm.english.words import (
    CONDITION,
    FUNCTION_WORD,
    PREPOSITION,
    QUANTIFIER,
    pattern,
    plain,
    stems,
)
from logictrack_vllm.reading.cast import Cast
from logictrack_vllm.reading.dummies import (
    DUMMY_IT,
    IT_IS_A,
    IT_OF_AN_EVENT,
    PERHAPS_DUMMY_IT,
)
from logictrack_vllm.reading.forms import (
    CLAUSE_START,
    GENDER,
    PLURAL,
    PRONOUN,
    agrees,
    genders_in,
    inflect,
    is_determiner,
)
from logictrack_vllm.reading.people import (
    EITHER_NUMBER,
    PLURAL_SUBJECT,
    SINGULAR_VERB,
    UNNAMED,
    people,
)
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.reading.subjects import (
    goes_on_about_subject,
    is_clause_subject,
    named_subject,
    objects,
)
from logictrack_vllm.reading.usage import Usage

_BINDER = pattern(
    rf"""\b(?:{QUANTIFIER}|most|people|staff|children|those|who)\b
    # A subject that is indefinite or plural.
    | (?:^|\b(?:{CONDITION})\s)
      (?: (?:an?|one)\s | (?!(?:t?his|its|does|unless|is|was|has)\b)\w+s\s(?!{SINGULAR_VERB}) )"""
)
_SECOND_CLAUSE = pattern(rf",|\b(?:{CONDITION}|then)\b|\s(?:an?|some\w*)\s")
_EITHER_GENDER = pattern(r"\b(?:he|him|his)(?:\sor\s|/)(?:she|her)\b")
_THING = re.compile(
    rf"""(?i:(?:{CONDITION})\s)? (?P<subject> (?i:the|my|our)\s[\w-]+ | \w+\s[A-Z]?\d[\w-]*
      | (?: (?i:the|my|our)\s[\w-]+ | [A-Z]\w+'s )
        \s(?!(?:{PREPOSITION})\b)[\w-]+ (?=\s(?:is|was|has|does|doesn't)\b) )
    \s(?:{SINGULAR_VERB}|(?!and|or){EITHER_NUMBER})""",
    re.VERBOSE,
)
_PAIR = re.compile(r"(?P<subject>[A-Z][a-z]+ and [A-Z][a-z]+) (?:are|were)\b")
_ANOTHER_THING = pattern(
    r"(?<!\bis\s)(?<!\bwas\s)\b(?:an?|the|my|our|his|her|their)\s | (?-i:\s[A-Z]) | 's\s"
)
_PLAIN_CLAUSE = re.compile(
    rf"(?i:(?:{CONDITION})\s)?(?:(?i:the) \w+|\w+ and [A-Z]\w+) (?!is |are )\w+ "
)
_INTRODUCED = pattern(r"(?<!\bis\s)(?<!\bnot\s)\b(?:an?|the|my|our)\s")
_IT_IS = pattern(r"it(?:'s|\s(?:is|was|will\sbe))\b")
_FORMAL = pattern(r"\bthen\s$|^either\b")
_SOMEONE = pattern(r"\b(?:some|any)(?:one|body)\b")
_LOWER_CASE_WORD = re.compile(r"(?<= )[a-z]+")
_MOST_PRONOUNS = 12


class Antecedents:
    """Who and what has been mentioned so far. Give it the statements in order.

    Anyone in `dropped`, the sentences that are no part of the problem, may still be meant. So may
    a name that is only in `asked`, the earlier questions.
    """

    def __init__(
        self, premises: Sequence[str], dropped: Sequence[str], asked: Sequence[str]
    ) -> None:
        self.doubts: list[str] = []
        self._common = stems(" ".join(_LOWER_CASE_WORD.findall(" ".join(premises))))
        self._everyone = {person for text in dropped for person in self._people(text)}
        strangers = {person for text in asked for person in self._people(text)} - {UNNAMED}
        self._cast = Cast(self._everyone | strangers.difference(*map(self._people, premises)))
        self._previous = Statement("")
        self._latest: set[str] = set()
        self._genders: dict[str, str] = {}
        self._usage = Usage(premises)
        self._has_things = False

    def resolve(self, statement: Statement) -> Statement:
        if statement.typed and statement.typed == self._previous.typed:
            # Both halves of "If Tom flies, is he a pilot?" come from one sentence.
            self._everyone = self._people(self._previous.text) or self._everyone
        typed = plain(statement.text)
        text = typed if statement.formula is not None else self._reword(typed)
        # The "manager" of a rule is nobody in particular.
        is_rule = bool(_BINDER.match(text) or PLURAL_SUBJECT.match(text))
        self._latest = people(text, self._common, is_rule=is_rule)
        self._everyone |= self._latest
        self._cast.meet(self._latest)
        self._has_things |= not is_rule and _INTRODUCED.search(text) is not None
        self._previous = replace(statement, text=text)
        if text == typed:
            return statement
        return replace(statement, text=text, typed=statement.typed or statement.text)

    def _reword(self, sentence: str) -> str:
        done, position = "", 0
        for count, pronoun in enumerate(PRONOUN.finditer(sentence)):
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
        if DUMMY_IT.match(sentence, start):
            return pronoun[0]
        subject = named_subject(before)
        binder = PLURAL_SUBJECT.match(before) or _BINDER.search(before)
        if binder and not subject and not self._people(before[: binder.start()]):
            return pronoun[0] if self._is_bound(word, before, sentence) else None
        if is_determiner(pronoun) and self._has_one_owner(before):
            return pronoun[0]
        if subject and is_determiner(pronoun) and is_clause_subject(subject, before):
            return pronoun[0] if self._is_own(subject, pronoun, before) else None
        if subject and self._means_subject(subject, pronoun, before):
            if word in GENDER:
                self._genders[subject] = GENDER[word]
                self._doubt_unless_settled(subject, pronoun)
            return inflect(subject, pronoun, before)
        if word in GENDER:
            if name := self._person(word, before):
                self._doubt_unless_settled(name, pronoun)
        elif PERHAPS_DUMMY_IT.match(sentence, start) or IT_IS_A.match(sentence, start):
            return None
        else:
            name = self._thing(word, before)
        if name and is_determiner(pronoun) and is_clause_subject(name, before):
            return pronoun[0]
        return name and inflect(name, pronoun, before)

    def _doubt_unless_settled(self, name: str, pronoun: re.Match[str]) -> None:
        """The likeliest name is still written, so that the sentence can be translated."""
        if not self._cast.settle(name, GENDER[pronoun["word"].lower()]):
            self.doubts.append(f'"{pronoun[0]}" may not mean {name} in "{pronoun.string}"')

    def _means_subject(self, subject: str, pronoun: re.Match[str], before: str) -> bool:
        """Whether the sentence alone ties "he", "she" or "it" to the name that it starts with."""
        if not (goes_on_about_subject(before) and self._stands_alone(subject, pronoun, before)):
            return False
        if pronoun["word"].lower() == "it":
            return self._is_the_thing(subject, pronoun, before)
        if pronoun["word"].lower() not in ("he", "she"):
            return False
        # In "Tom is ill. If Mara cooks, he eats", only the names' genders tell who eats.
        is_formal = _FORMAL.search(before) is not None and subject not in self._latest
        return is_formal or not self._follows_another(subject) or self._usage.ties(subject, pronoun)

    def _follows_another(self, subject: str) -> bool:
        return bool(self._latest - {subject})

    def _stands_alone(self, subject: str, pronoun: re.Match[str], before: str) -> bool:
        has_company = self._people(before) - {subject} or _SOMEONE.search(before)
        return not has_company and len(genders_in(pronoun.string)) < 2

    def _is_own(self, subject: str, pronoun: re.Match[str], before: str) -> bool:
        """Tells "Jo shares her notes" from "Tom has a car. Jo washes his car"."""
        word = pronoun["word"].lower()
        if pronoun.string.startswith(" own ", pronoun.end()):
            return True
        if not self._stands_alone(subject, pronoun, before):
            return False
        has_rival = bool(self._everyone - {subject})
        if word not in GENDER:
            if any(agrees(word, noun) for noun in objects(subject, before)):
                return False
            rival = _ANOTHER_THING if word == "its" else PLURAL
            has_rival |= rival.search(self._previous.text.partition(subject)[0]) is not None
        return not has_rival or self._usage.is_own(subject, pronoun, self._follows_another(subject))

    def _has_one_owner(self, before: str) -> bool:
        """Whether a clause such as "The teacher shares" has nobody but its subject to speak of."""
        is_plain = _PLAIN_CLAUSE.fullmatch(before) is not None
        return is_plain and not self._has_things and self._everyone <= self._people(before)

    def _is_the_thing(self, subject: str, pronoun: re.Match[str], before: str) -> bool:
        """Tells "If Rex barks, it is a dog" from "If Jo drinks milk, it is fresh"."""
        sentence, start = pronoun.string, pronoun.start()
        if PERHAPS_DUMMY_IT.match(sentence, start) or IT_OF_AN_EVENT.match(sentence, start):
            return False
        if subject in self._genders or genders_in(sentence) or _INTRODUCED.search(before):
            return False
        has_rival = self._has_things or not all(map(PLURAL.fullmatch, objects(subject, before)))
        # "If Ann drives, it is dangerous" is about the driving.
        has_rival |= _IT_IS.match(sentence, start) is not None and not IT_IS_A.match(
            sentence, start
        )
        return not has_rival or self._usage.is_said_of(subject, sentence[pronoun.end() :])

    def _is_bound(self, word: str, before: str, sentence: str) -> bool:
        """Whether a pronoun after a quantifier is its variable. In "Everyone saw it" it is not."""
        if word in GENDER and self._everyone and not _EITHER_GENDER.search(sentence):
            return False
        is_object = word in ("him", "her", "it", "them") and not CLAUSE_START.search(before)
        return not is_object or bool(
            _SECOND_CLAUSE.search(before) or _EITHER_GENDER.search(sentence)
        )

    def _person(self, word: str, before: str) -> str | None:
        here = self._people(before)
        candidates = here | self._latest if here else self._everyone
        if len(candidates) != 1 or UNNAMED in candidates or _SOMEONE.search(before):
            return None
        (name,) = candidates
        return name if self._genders.setdefault(name, GENDER[word]) == GENDER[word] else None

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
