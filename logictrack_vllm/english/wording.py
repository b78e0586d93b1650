"""A symbol in the words of its text: `pilot` is "is a pilot" where the text has "every pilot".

These are guesses at grammar only. A wrong one reads clumsily, and keeps the meaning.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile

from logictrack_vllm.english.inflection import (
    base,
    has_s,
    is_participle,
    is_past,
    is_plural,
    present,
    stem,
    third_person,
    with_article,
)
from logictrack_vllm.english.phrases import COPULAS, GENERIC
from logictrack_vllm.english.tokens import (
    AUXILIARIES,
    CURRENCIES,
    NUMERALS,
    PREPOSITIONS,
    is_content,
    plain,
    symbol_words,
    unaccented,
)

_WORD = re.compile(r"(?<![\W_])([\W_]*+(?:(?<=')s )?(?:(?:[Aa]n?|[Tt]he) )?)([^\W_]+)")
_JOINT = re.compile(r"-|'s |\. | (?:an? |the )?")
_BEFORE_NOUN = frozenset(("a", "an", "every", "each", "any", "no"))
_BEFORE_PLURAL = frozenset(("", "all", "some", "no", "only", "are", "were", "if"))
_BEFORE_ADJECTIVE = frozenset((*COPULAS, "be", "been", "get", "gets", "got"))
_BEFORE_VERB = frozenset(("do", "does", "did", "they", "i", "who", "that", "someone", "something"))
_OPENS_CLAUSE = frozenset(("who", "that", "which", "if", "when", "unless"))
_PEOPLE = re.compile(
    r"\b(?:(?:every|any|some|no ?)(?:one|body)|who|people|person)\b", re.IGNORECASE
)
_SIGNS = {unit: sign for sign, unit in CURRENCIES.items()}
# "Must not" would forbid where the formula only says that there is no duty. "Should not" is as
# treacherous, so a modal that is not listed has no denial.
_DENIALS = {
    "is": "is not",
    "was": "was not",
    "can": "cannot",
    "may": "may not",
    "will": "will not",
    "must": "does not have to",
}
_PLURAL_VERBS = {"is": "are", "was": "were"}


class Wording:
    def __init__(self, text: str = "") -> None:
        self.is_about_people = bool(_PEOPLE.search(text))
        self._spelt: dict[str, str] = {}
        self._leads: defaultdict[str, set[str]] = defaultdict(set)
        self._joints: dict[tuple[str, str], str] = {}
        self._units = {*_SIGNS, "percent"}
        self._plurals: dict[str, str] = {}
        self._before_name: set[str] = set()
        signs = {*CURRENCIES}.intersection(text)
        self.currency = signs.pop() if len(signs) == 1 else ""
        last = lead = ""
        is_inverted = False
        for gap, written in _WORD.findall(plain(text).replace("n't", " not")):
            word = unaccented(written).lower()
            starts = not last or (re.search(r"[.?!\n]", gap) is not None and len(last) > 2)
            if word not in self._spelt or not starts:
                self._spelt[word] = written.lower() if starts and is_plural(word) else written
            article = re.search(r"\b(an?|the) $", gap.lower())
            if word in GENERIC:  # "Every big thing" does not make "big" a noun.
                self._leads[last] = {"is"}
            self._leads[word].add(article[1] if article else "" if starts else lead)
            # "Is Mara rich?" has its "is" further back, until a clause with its own verb begins.
            is_inverted = word in COPULAS if starts else is_inverted and word not in _OPENS_CLAUSE
            if is_inverted and not starts:
                self._leads[word].add("is")
            if _JOINT.fullmatch(gap) and not starts:
                self._joints.setdefault((stem(last), word), gap)
                if last in ("with", "without"):
                    self._joints.setdefault(("have", word), gap)
            if (last[:1].isdigit() or last in NUMERALS) and gap == " ":
                self._units.add(stem(word))
            if is_plural(word):
                self._plurals[stem(word)] = word
            if not starts and (written[0].isupper() or gap == " the "):
                self._before_name.add(stem(last))
            last, lead = word, lead if word == "not" else word

    def name(self, symbol: str) -> str:
        """Mara, the red fox, Zoë's laptop, I."""
        words = symbol_words(symbol)
        if "the" in self._leads.get(words[0], ()) or words[0] in ("my", "our"):
            is_owned = words[0] in ("my", "our")
            return "the " * (not is_owned) + self._joined(words[:is_owned], words[is_owned:])
        if not all(word in self._spelt for word in words):
            return " ".join(map(capitalised, words))
        return capitalised(self._joined((), words))

    def noun(self, symbol: str) -> str | None:
        """The symbol's words, if the text uses them for a kind of thing."""
        words = symbol_words(symbol)
        words = words[len(words) > 1 and words[0] == "is" :]
        head = [*takewhile(lambda word: word not in PREPOSITIONS, words)][-1:]
        plural = self._plurals.get(stem("".join(head)), "")
        first = words[0] if head != [words[0]] else plural
        counted = plural and not _BEFORE_PLURAL.isdisjoint(self._lead(first))
        is_noun = counted or not _BEFORE_NOUN.isdisjoint(self._lead(words[0]))
        return self._phrase(words) if head and is_noun and words[0] not in AUXILIARIES else None

    def predicate(self, symbol: str, objects: Sequence[str] = ()) -> str:
        """What follows a singular subject: "is a pilot", "has a licence", "gives Al a book"."""
        first, *rest = words = symbol_words(symbol)
        verb = {"be": "is", "are": "is", "have": "has", "cannot": "cannot"}.get(first)
        if noun := self.noun(symbol):
            verb, said = "is", f" {with_article(noun)}"
        elif verb or self._is_verb(words, has_object=bool(objects)):
            is_finite = first in AUXILIARIES or has_s(first) or is_past(first)
            verb, said = (
                verb or (first if is_finite else third_person(first)),
                self._joined([first], rest)[len(first) :],
            )
            ends_open = rest and rest[-1] in PREPOSITIONS and len(objects) == 1
            if objects and rest and stem(first) in self._before_name and not ends_open:
                article = "a " * ("a" in self._lead(rest[0]) and not said.startswith(" a "))
                said, objects = f" {objects[0]} {article}{said.lstrip()}", objects[1:]
        else:
            verb, said = "is", f" {self._phrase(words)}"
        listed = f"({', '.join(objects)})" if objects[1:] else "".join(objects)
        return f"{verb}{said} {listed}".rstrip()

    def denied(self, predicate: str) -> str | None:
        """None where English has no sure way to deny it from within."""
        verb, space, rest = predicate.partition(" ")
        if re.search(r"\b(?:not|no|never|cannot)\b", predicate):
            return None
        if verb in ("has", "had") and is_participle(rest.partition(" ")[0]):
            # "Has paid the fee" is a tense, and "has paid leave" may not be.
            is_tense = re.fullmatch(r"\w+(?<!ing)(?: (?:an? |the |[A-Z]).*)?", rest)
            return f"{verb} not {rest}" if is_tense else None
        if predicate.startswith("may be "):
            return None
        if verb in AUXILIARIES - {"has", "had", "does", "did"}:
            return f"{_DENIALS[verb]} {rest}" if verb in _DENIALS else None
        if not is_past(verb):
            return f"does not {base(verb)}{space}{rest}"
        bare = present(verb, self._spelt)
        return bare and f"did not {bare}{space}{rest}"

    def amount(self, symbol: str) -> tuple[str, str, str] | None:
        """What stands before a comparison, before its number and after it: costs, $, nothing."""
        words = symbol_words(symbol)
        if words == ("age",):
            return "is", "", " years old"
        at = next((at for at, w in enumerate(words) if {w, stem(w)} & self._units), None)
        if at is None or (at and not self._is_verb(words, has_object=False)):
            return None
        before = self.predicate("_".join(words[:at])) if at else "is"
        sign = _SIGNS.get(words[at], "")
        at += bool(sign)
        article = "a " * bool(sign and words[at:] and "a" in self._lead(words[at]))
        return before, sign, f" {article}{self._phrase(words[at:])}".rstrip()

    def _is_verb(self, words: Sequence[str], *, has_object: bool) -> bool:
        first, leads = words[0], self._lead(words[0])
        if first in AUXILIARIES or has_s(first):
            return True
        if first in PREPOSITIONS or not leads.isdisjoint(_BEFORE_ADJECTIVE):
            return False
        follows_subject = any(
            each in _BEFORE_VERB or each.isdigit() or is_content(each) for each in leads
        )
        is_transitive = has_object and PREPOSITIONS.isdisjoint(words)
        return follows_subject or is_transitive or third_person(first) in self._spelt

    def _lead(self, word: str) -> set[str]:
        return self._leads.get(word, set())

    def _phrase(self, words: Sequence[str]) -> str:
        """A capital that may only have opened a sentence is dropped."""
        is_sure = "" not in self._lead(words[0]) if words else False
        return self._joined(words[:1], words[1:]) if not is_sure else self._joined((), words)

    def _joined(self, bare: Sequence[str], spelt: Sequence[str]) -> str:
        """With the text's articles and hyphens between the words."""
        shown = [*bare, *(self._spelt.get(word, word) for word in spelt)]
        joints = (self._joints.get((stem(a), b), " ") for a, b in pairwise([*bare, *spelt]))
        return "".join(joint + word for joint, word in zip(("", *joints), shown, strict=False))


def agreeing(subject: str, predicate: str) -> str:
    """The predicate, in the form that this subject takes."""
    last = subject.rpartition(" ")[2]
    is_several = last.islower() and " " in subject and is_plural(last)
    if subject not in ("I", "you", "You") and not is_several:
        return predicate
    verb, space, rest = predicate.partition(" ")
    if subject == "I" and verb in _PLURAL_VERBS:
        return {"is": "am"}.get(verb, verb) + space + rest
    return _PLURAL_VERBS.get(verb, base(verb) if has_s(verb) else verb) + space + rest


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
