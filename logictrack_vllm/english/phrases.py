"""The grammar's phrases: names, kinds of thing, and what a verb says of its subject.

Each function gives the one reading of its tokens, or None if they are no such phrase. A predicate
comes out named by its words: "a pilot", "is insured", "owns +car". A `+` stands for an article,
and an `@` for a name that is not at the end: "turns@ down".
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise, takewhile

from logictrack_vllm.english.inflection import (
    agrees,
    has_s,
    is_adverb,
    is_participle,
    is_past,
    is_plural,
    past,
    singular,
    stem,
    third_person,
)
from logictrack_vllm.english.tokens import (
    ARTICLES,
    MODALS,
    PREPOSITIONS,
    SIGNS,
    Tokens,
    is_content,
    is_number,
)
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Formula,
    Function,
    Not,
    Number,
    Relation,
    Term,
)

GENERIC = ("thing", "things", "person", "people")
COPULAS = ("is", "are", "am", "was", "were")

_TAKES_PLURAL = dict.fromkeys(("is", "has", "does", "was"), False)
_TAKES_PLURAL |= dict.fromkeys(("are", "am", "have", "do", "were"), True)
_OWNERS = ("the", "my", "our")


@dataclass(frozen=True)
class Lexicon:
    """What a text shows of its own words, which tells "Mara likes tea" from "Old dogs bark"."""

    names: frozenset[str] = frozenset()
    common: Mapping[str, str] = field(default_factory=dict)
    """By its stem, each word that is surely no name, in the singular if the text has that."""

    def is_name(self, word: str) -> bool:
        return word in self.names and stem(word.lower()) not in self.common

    def is_common(self, word: str) -> bool:
        return word not in self.names and stem(word.lower()) in self.common

    def is_proper(self, thing: Function) -> bool:
        return thing.name == "i" or thing.name.rpartition("_")[2].title() in self.names


def name(words: Tokens) -> Function | None:
    """Mara, Dr Okafor, Room 101, the red fox, Zoe's laptop, I."""
    if not words or name_length(words) < len(words):
        return None
    own = "_".join(word.lower().removesuffix("'s").replace("-", "_") for word in words)
    return Function(f"+{own[4:]}" if words[0] == "the" else own)


def phrase_words(phrase: str) -> list[str]:
    return re.findall(r"[^\W_]+", phrase)


def name_length(words: Tokens) -> int:
    """How far a name goes, if the words begin with one."""
    if words[0] in _OWNERS or (words[0][0].isupper() and words[0].endswith("'s")):
        noun = tuple(takewhile(is_content, words[1:]))
        # In "says the dog barks", the plural is a verb.
        is_sure = _is_noun(noun) and not (len(noun) > 1 and has_s(noun[-1]))
        is_whole = words[len(noun) + 1 : len(noun) + 2] != ("of",)
        return len(noun) + 1 if is_sure and is_whole and noun[-1] not in GENERIC else 0
    length = len(list(takewhile(lambda word: word[0].isupper() and is_content(word), words)))
    return length + (0 < length < len(words) and words[length].isdecimal() and words[0] != "I")


def _is_noun(words: Tokens) -> bool:
    """A past tense may open one, as in "used car". Anywhere else it is taken for a verb."""
    return bool(words) and not (is_adverb(words[-1]) or any(map(is_past, words[1:] or words)))


def can_be_verb(word: str) -> bool:
    """In its bare form, which no ending marks."""
    is_other = has_s(word) or is_participle(word) or is_adverb(word)
    return word in ("have", "do") or (word.islower() and is_content(word) and not is_other)


@dataclass
class Phrases:
    """`liberty` notes a choice that suits a puzzle, and that everyday text may not bear out.

    `limits` are bounds that may be on no amount of the subject's: "bans more than 3 bags".
    """

    context: Lexicon
    is_about_people: bool
    liberty: str | None = None
    limits: set[Formula] = field(default_factory=set)

    def noun(self, words: Tokens, term: Term, *, plural: bool) -> list[Formula] | None:
        """A noun phrase is one predicate, since a sea lion is no lion. Only "things" come apart."""
        run = tuple(takewhile(lambda word: is_content(word) or word == ",", words))
        if not (_is_noun(run) and agrees(run[-1].lower(), plural=plural)):
            return None
        *before, head = (word.lower() for word in run)
        rest = words[len(run) :]
        if head in GENERIC and (before or head.startswith("thing")):
            adjectives = before[::2]
            if rest or "," in adjectives or before[1::2] != [","] * (len(adjectives) - 1):
                return None
            if not head.startswith("thing"):
                self.liberty = f'"{" ".join(run[-2:])}" is taken for anyone who is {before[-1]}'
            return [Atom(f"is {each}", (term,)) for each in adjectives]
        if "," in run or (rest and rest[0] not in PREPOSITIONS - {"with", "without"}):
            return None
        attested = self.context.common.get(stem(head), head)
        head = singular(head if is_plural(attested) else attested)
        said = self._predicate(["a", *before, head], rest, term)
        return [said] if said else None

    def verb(self, words: Tokens, term: Term, *, plural: bool) -> Formula | None:
        """One verb, with its negation and its objects."""
        first, denied = words[0], words[1:2] == ("not",)
        rest = words[1 + denied :]
        if _TAKES_PLURAL.get(first, plural) != plural:
            return None
        if first in COPULAS:
            said = self.complement(rest, term, plural=plural and first != "am")
            said = _in_the_past(said) if first in ("was", "were") else said
        elif first in MODALS:
            return self._modal(first, rest, term, denied)
        elif first == "did" or (first in ("do", "does") and denied):
            if not (rest and can_be_verb(rest[0])) or rest[1:2] == ("no",):
                return None
            if first == "did" and denied and not {*ARTICLES}.isdisjoint(rest):
                self.liberty = '"did not pay a bill" is taken for "paid no bill"'
            inflect = past if first == "did" else third_person
            said = self._doing(inflect(rest[0]), rest[1:], term)
        elif first in ("has", "have", "had") and rest:
            said = self._doing(first.replace("have", "has"), rest, term)
        elif denied or first in ("do", "does") or not is_content(first):
            return None
        elif is_past(first) or (has_s(first) and not plural):
            said = self._doing(first, rest, term)
        else:
            is_verb = plural and can_be_verb(first)
            said = self._doing(third_person(first), rest, term) if is_verb else None
        return Not(said) if said and denied else said

    def complement(self, words: Tokens, term: Term, *, plural: bool) -> Formula | None:
        """What follows "is": a pilot, insured, on leave, taller than Bo, over 18."""
        if amount := self._amount([], words[words[:1] == ("aged",) :], term):
            return amount
        run = tuple(takewhile(is_content, words))
        if not words or (len(words) == 1 and words[0] in self.context.names):
            return None
        if words[0] in ARTICLES or (run and plural and agrees(run[-1], plural=True)):
            is_one = words[0] in ARTICLES
            if words[2:] and words[-1] in ("person", "people"):
                return None  # A dog person is no dog.
            if is_one and plural:
                self.liberty = '"are a" is taken to be said of each'
            kind = self.noun(words[is_one:], term, plural=not is_one)
            return kind[0] if kind and len(kind) == 1 else None
        rest = words[len(run) :]
        if (run and is_plural(run[-1])) or (rest and rest[0] not in PREPOSITIONS):
            return None
        return self._predicate(["is", *map(str.lower, run)], rest, term)

    def _modal(self, modal: str, rest: Tokens, term: Term, denied: bool) -> Formula | None:
        if not (rest and can_be_verb(rest[0])):
            return None
        if denied and modal in ("must", "should", "shall"):
            # A duty of its own, and not the lack of one.
            return self._predicate([modal, "not", rest[0]], rest[1:], term)
        if denied and modal == "may":
            self.liberty = '"may not" is taken for a ban'
        elif denied and modal not in ("can", "will"):
            return None
        said = self._predicate([modal, rest[0]], rest[1:], term)
        return Not(said) if said and denied else said

    def _doing(self, verb: str, rest: Tokens, term: Term) -> Formula | None:
        if rest[:1] != ("no",):
            return self._amount([verb], rest, term) or self._predicate([verb], rest, term)
        is_noun = rest[1:] and all(map(is_content, rest[1:])) and _is_noun(rest)
        said = self._predicate([verb], rest[1:], term) if is_noun else None
        # It denies both "a licence" and "licences", so it has no article of its own.
        return Not(Atom(f"{said.name}?", said.args)) if said else None

    def _amount(self, verb: list[str], words: Tokens, term: Term) -> Formula | None:
        """The number must be the subject's own, unlike that of "has a child under 5"."""
        at = next((at for at, word in enumerate(words) if is_number(word)), None)
        if at is None:
            return None
        sign = words[at - 1] if at and words[at - 1] in SIGNS else ""
        before, after = words[: at - bool(sign)], words[at + 1 :]
        match before:
            case ():
                pass
            case ("for",) if verb:
                before = ()
            case (done,) | (done, "for") if verb == ["has"] and is_past(done):
                before = (done,)
            case ("a" | "an", *noun, "of") if verb == ["has"] and all(map(is_content, noun)):
                self.liberty = f'it is taken that there is only one "{" ".join(noun)}"'
                before = tuple(noun)
            case _:
                return None
        if not (verb or after):
            if isinstance(term, Function) and not self.context.is_proper(term):
                return None
            if "." in words[at] or not (isinstance(term, Function) or self.is_about_people):
                self.liberty = "a bare number is taken for an age"
            after = ("age",)
        if sign.startswith("~") and verb not in ([], ["has"]):
            self.liberty = 'a word such as "over" or "higher" is taken to compare numbers'
        # "5 days a week" has one value, and "5 miles from a school" may have many.
        is_many = any(a in PREPOSITIONS and b in ARTICLES for a, b in pairwise(after))
        if is_many or not (verb or (is_content(after[0]) and after[0].islower())):
            return None
        measure = self._predicate([*verb, *before], after, term)
        if measure is None:
            return None
        relation, number = Relation(sign.lstrip("~") or "="), Number(Fraction(words[at]))
        amount = Comparison(relation, Function(measure.name, measure.args), number)
        if relation is not Relation.EQUAL and verb != ["has"] and after != ("age",):
            self.limits.add(amount)
        return amount

    def _predicate(self, head: list[str], rest: Tokens, term: Term) -> Atom | None:
        """Names become arguments. Every other word but an article is part of the predicate."""
        said, things, after_name = [*head], [term], False
        while rest:
            word, length = rest[0], name_length(rest)
            if length:
                said[-1] += "@" * bool(rest[length:])
                things += filter(None, [name(rest[:length])])
            elif word in ARTICLES:
                noun = tuple(takewhile(is_content, rest[1:]))
                if not noun or not agrees(noun[-1].lower(), plural=False):
                    return None
                said += f"+{' '.join(noun).lower()}".split()
                length = len(noun) + 1
            elif word in PREPOSITIONS or (is_content(word) and not after_name):
                said.append(word)
            else:
                return None
            after_name, rest = bool(length), rest[length or 1 :]
        return Atom(" ".join(said), tuple(things))


def _in_the_past(said: Formula | None) -> Formula | None:
    if not isinstance(said, Atom):
        return None
    first, _, rest = said.name.partition(" ")
    return Atom(f"was {'+' * (first == 'a')}{rest}", said.args)
