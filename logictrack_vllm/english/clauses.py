"""The grammar's clauses: a subject, and a verb or a list of them.

Wherever a phrase could end in two places both are tried, and two results refuse the sentence.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from logictrack_vllm.english.inflection import has_s, is_past, is_plural
from logictrack_vllm.english.phrases import COPULAS, GENERIC, Phrases, can_be_verb, name
from logictrack_vllm.english.tokens import (
    ARTICLES,
    AUXILIARIES,
    CURRENCIES,
    EVERYONE,
    MODALS,
    NOBODY,
    PREPOSITIONS,
    SIGNS,
    SOMEONE,
    Tokens,
    is_content,
    is_number,
)
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    FormulaError,
    Function,
    Not,
    Term,
    Variable,
)
from logictrack_vllm.logic.shape import AND, OR, join, opposite

T = TypeVar("T")
X = Variable("x")
_RELATIVES = ("who", "that", "which")
PRONOUNS = ("it", "they", "he", "she")
JOINERS = {"and": AND, "but": AND, "nor": AND, "or": OR}
_PAIRS = {"both": "and", "either": "or", "neither": "nor"}
_OPENS_VERB = AUXILIARIES | {*_PAIRS}
_AMBIGUOUS = "it can be read in more than one way"
_DETERMINERS = {
    "every": ("every", False),
    "each": ("every", False),
    "all": ("every", True),
    "any": ("any", False),
    "a": ("a", False),
    "an": ("a", False),
    "only": ("only", True),
    "no": ("no", None),
    "some": ("some", None),
}
"""The quantifier that each stands for, and whether its noun is plural."""
_NOUNLESS = dict.fromkeys(SOMEONE, "someone") | dict.fromkeys(NOBODY, "no")
_NOUNLESS |= {word: "any" if word.startswith("any") else "every" for word in EVERYONE}
_WEATHER = {verb + end: f"{verb}s" for verb in ("rain", "snow") for end in ("", "s", "ing")}


class NotPlain(FormulaError):
    """The grammar does not know the sentence, or finds two readings of it."""


class Subject(NamedTuple):
    """One with a `quantifier` stands for the things of its `kind`."""

    term: Term
    plural: bool
    quantifier: str | None = None
    kind: tuple[Formula, ...] = ()


class Clause(NamedTuple):
    subject: Subject
    said: Formula


class _Item(NamedTuple):
    """One verb of a list, with the `words` that it shares with the one before put back."""

    subject: Subject
    words: Tokens
    said: Formula


class Clauses(Phrases):
    def clause(self, words: Tokens) -> Clause | None:
        if said := weather(words):
            return Clause(Subject(Function("it"), plural=False), said)
        if words and words[0] in _PAIRS:
            return self._two_subjects(words)
        return only(self._readings(words))

    def _readings(self, words: Tokens) -> Iterator[Clause]:
        for at in _verb_places(words):
            for subject in self._subjects(words[:at], words[at:]):
                if said := self._list(words[at:], subject):
                    # In "who obeys rules and avoids risks is safe", the list may be the subject's.
                    is_unmarked = words[at] not in AUXILIARIES and places(words[:at], *_RELATIVES)
                    if is_unmarked and isinstance(said, Compound):
                        raise NotPlain(_AMBIGUOUS)
                    yield Clause(subject._replace(plural=False), said)

    def _two_subjects(self, words: Tokens) -> Clause | None:
        """It takes a "both", since "Tom and Ann are married" is not two facts."""
        marker, joiner = words[0], _PAIRS[words[0]]
        cut = next(iter(places(words, joiner)), 0)
        if marker == "either":
            self._either(words)
        if not (first := name(words[1:cut])):
            return self.clause(words[1:]) if marker == "either" and cut else None
        for at in _verb_places(words):
            if second := name(words[cut + 1 : at]):
                pair = [self.verb(words[at:], t, plural=marker == "both") for t in (first, second)]
                facts = [each for each in pair if isinstance(each, Atom | Comparison)]
                if facts and (marker == "both" or not places(words, *MODALS - {"can"})):
                    said = [Not(each) if marker == "neither" else each for each in facts]
                    return Clause(Subject(first, False), join(said, JOINERS[joiner]))
        return None

    def _subjects(self, words: Tokens, verb: Tokens) -> Iterator[Subject]:
        first = words[0]
        if len(words) == 1 and first in PRONOUNS:
            yield Subject(X, plural=first == "they")
        if (term := name(words)) and self._is_named(words, verb):
            yield Subject(term, plural=words == ("I",))
        # In "every parcel sent by air", what looks like a past tense is no verb.
        if is_past(verb[0]) and verb[0] not in AUXILIARIES and not _is_transitive(verb, ()):
            return
        if first in _NOUNLESS:
            if (kind := self._modifier(words[1:], plural=False, bare=True)) is not None:
                yield Subject(X, False, _NOUNLESS[first], tuple(kind))
        elif first in _DETERMINERS or self._opens_kind(words, verb):
            if first == "only" and len(words) == 2 and words[1][0].isupper():
                return  # Only James, or only Greeks.
            quantifier, number = _DETERMINERS.get(first, ("plural", True))
            for plural in (False, True) if number is None else (number,):
                if (kind := self.kind(words[first in _DETERMINERS :], plural=plural)) is not None:
                    yield Subject(X, plural, quantifier, tuple(kind))

    def _is_named(self, words: Tokens, verb: Tokens) -> bool:
        """Whether what looks like a name is surely this verb's subject."""
        first, last = words[0], words[-1]
        if first.endswith("'s"):  # "Tom's eating chips" has no owner in it.
            return verb[0] in AUXILIARIES and not has_s(last)
        if last.islower() or len(words) > 1 or self.context.is_name(first):
            return not (last.islower() and has_s(last))
        if is_plural(first.lower()) and not has_s(verb[0]):  # James can vote, and adults can vote.
            return verb[0] == "is"
        # Mara likes tea, and old dogs bark.
        return not (
            has_s(verb[0]) and verb[0] not in AUXILIARIES and verb[1:] and can_be_verb(verb[1])
        )

    def _opens_kind(self, words: Tokens, verb: Tokens) -> bool:
        """Whether words with no determiner are surely a kind of thing, and no name."""
        if not is_content(words[0]) or verb[0] in ("are", "were", "have", "do"):
            return is_content(words[0])
        if self.context.is_common(words[0]) or words[0].islower():
            return True
        if is_plural(words[0].lower()) and not (words[1:] and is_content(words[1])):
            return len(words) > 1 or can_be_verb(verb[0])
        return verb[0] in MODALS or not {*GENERIC}.isdisjoint(words[1:2])

    def kind(self, words: Tokens, *, plural: bool) -> list[Formula] | None:
        """A noun, then perhaps "who…", "with…" or an amount."""
        if len(words) > 1 and words[0].lower() in GENERIC and not is_content(words[1]):
            return self._modifier(words[1:], plural=plural, bare=True)
        cut = min(places(words, *_RELATIVES, *SIGNS, "with", "without", "aged"), default=len(words))
        # A worker in the lab is a worker, and an expert in law may be no expert in anything else.
        linked = PREPOSITIONS.intersection(words[:cut])
        if linked - {"of"} or (linked and cut < len(words)):
            return None
        noun = self.noun(words[:cut], X, plural=plural)
        more = None if noun is None else self._modifier(words[cut:], plural=plural, bare=False)
        return None if noun is None or more is None else [*noun, *more]

    def _modifier(self, words: Tokens, *, plural: bool, bare: bool) -> list[Formula] | None:
        if not words:
            return []
        first, rest, said = words[0], words[1:], None
        if first in _RELATIVES and rest:
            said = self._list(rest, Subject(X, plural), one_subject=True)
        elif first in ("with", "without") and rest and not rest[0][0].isupper():
            has = self.verb(("has", *rest), X, plural=False)
            said = opposite(has) if has and first == "without" else has
        elif first in SIGNS or first == "aged" or (bare and first in PREPOSITIONS):
            said = self.complement(words, X, plural=plural)
        return [said] if said else None

    def _list(
        self, words: Tokens, subject: Subject, *, one_subject: bool = False
    ) -> Formula | None:
        """Verbs or clauses, all joined by "and" or all by "or"."""
        if not places(words, *JOINERS):
            return self.verb(words, subject.term, plural=subject.plural)
        ending = next(
            (e for e in (("but", "not", "both"), ("or", "both")) if words[-len(e) :] == e), ()
        )
        marker = next((word for word in words[:2] if word in _PAIRS), None)
        if marker == "either":
            self._either(words)
        parts, joiners = _split(trimmed(words[: len(words) - len(ending)]), marker)
        if len({JOINERS[each] for each in joiners}) != 1 or ("nor" in joiners) != (
            marker == "neither"
        ):
            return None
        connective, items = JOINERS[joiners[0]], list[_Item]()
        if marker and {*joiners} != {_PAIRS[marker]}:
            return None
        for part in parts:
            item = (
                only(self._next_items(part, items[-1], joiners[0]))
                if items
                else self._item(part, subject)
            )
            if item is None or ((one_subject or marker == "neither") and item.subject != subject):
                return None
            if items and part[0] not in AUXILIARIES and _may_share(items[-1], item):
                return None
            items.append(item)
        said = [Not(each.said) if marker == "neither" else each.said for each in items]
        if ending and (connective is not OR or len(said) != 2):
            return None
        return join(said, Connective.XOR if "not" in ending else connective)

    def _either(self, words: Tokens) -> None:
        if words[-1] != "both":
            self.liberty = '"either" is taken to allow both'

    def _item(self, words: Tokens, subject: Subject) -> _Item | None:
        said = self.verb(words, subject.term, plural=subject.plural)
        return _Item(subject, words, said) if said else None

    def _next_items(self, words: Tokens, last: _Item, joiner: str) -> Iterator[_Item | None]:
        """It has a subject of its own, shares a verb with the last item, or has its own verb."""
        for at in _verb_places(words):
            for subject in self._subjects(words[:at], words[at:]):
                yield None if subject.quantifier else self._item(words[at:], subject)
        subject, (verb, *rest), said = last
        is_denied = "not" in rest or "no" in rest
        # Otherwise a bare word may be one more object: "likes tea and cakes".
        is_closed = not rest or (verb in COPULAS and PREPOSITIONS.isdisjoint(rest[:-1]))
        if not (is_denied or verb in MODALS or "than" in rest or isinstance(said, Comparison)):
            yield self._shared_object(words, last, joiner)
        if (
            verb in COPULAS
            and is_closed
            and (words[0] == "not" or joiner == "but" or not is_denied)
        ):
            # "Is a big and happy dog" has one complement, and not two.
            may_be_one = rest[0] in ARTICLES and is_content(words[0])
            if not may_be_one and (shared := self._item((verb, *words), subject)):
                yield shared
                return
        links = () if verb in COPULAS and not has_s(words[0]) else PREPOSITIONS
        is_own = len(words) > 1 and _is_transitive(words, links)
        is_shared = joiner == "and" or (joiner, verb) == ("nor", "can")
        if verb in MODALS and is_shared and not is_denied and (len(rest) == 1 or is_own):
            self.liberty = f'"{verb}" is taken to hold of each verb'
            yield self._item((verb, *words), subject)
        governs = verb in AUXILIARIES and verb not in COPULAS and rest[0] not in ARTICLES
        is_marked = has_s(words[0]) or not (governs or "to" in rest)
        if words[0] in AUXILIARIES or (is_marked and (is_closed or is_own)):
            yield self._item(words, subject)

    def _shared_object(self, words: Tokens, last: _Item, joiner: str) -> _Item | None:
        """As in "manages Tom and Ann", and "has a fever or a cough"."""
        is_named = name(words) is not None
        starts = [
            at
            for at in range(1 + (last.words[0] in COPULAS), len(last.words))
            if (name(last.words[at:]) if is_named else {last.words[at], words[0]} <= {*ARTICLES})
        ]
        if not starts or (len(starts) > 1 and not is_named):
            return None
        shared = last.words[: starts[0]]
        if shared not in (("has",), ("have",)):
            if joiner == "or":
                return None  # Whoever avoids Tom or Ann avoids both.
            self.liberty = f'"{" ".join(shared)}" is taken to hold of each object'
        return self._item((*shared, *words), last.subject)


def _may_share(last: _Item, item: _Item) -> bool:
    """Whether words of one belong to both: "lives or works in Paris", "very old and rich"."""
    before, after = (
        [word for word in each.words if word not in (*AUXILIARIES, *ARTICLES, "not")]
        for each in (last, item)
    )
    if last.subject != item.subject:
        return False
    if last.words[0] != item.words[0] or last.words[0] in MODALS:
        return last.words[0] not in (*COPULAS, "has", "have") and len(before) == 1 < len(after)
    is_graded = last.words[0] in COPULAS and item.words[1] not in (*ARTICLES, "not") and before[1:]
    has_tail = PREPOSITIONS.isdisjoint(before) and not PREPOSITIONS.isdisjoint(after[1:])
    return has_tail or bool(is_graded and isinstance(last.said, Atom))


def only(readings: Iterable[T | None]) -> T | None:
    found = {each for each in readings if each is not None}
    if len(found) > 1:
        raise NotPlain(_AMBIGUOUS)
    return found.pop() if found else None


def places(words: Tokens, *wanted: str) -> list[int]:
    return [at for at, word in enumerate(words) if word in wanted]


def _verb_places(words: Tokens) -> list[int]:
    return [
        at
        for at, word in enumerate(words)
        if at and (word in _OPENS_VERB or (word.islower() and is_content(word)))
        if word not in CURRENCIES.values()
    ]


def trimmed(words: Tokens) -> Tokens:
    return words[:-1] if words[-1:] == (",",) else words


def _split(words: Tokens, marker: str | None) -> tuple[list[Tokens], list[str]]:
    """A list's items, and the words between them. Commas alone make no list."""
    parts: list[Tokens] = [()]
    joiners: list[str] = []
    is_open = False
    for at, word in enumerate(words):
        if word in JOINERS or word == ",":
            parts += [()] * bool(parts[-1])
            is_open = word == ","
            joiners += [] if is_open else [word]
        elif word != marker or at > 1:
            parts[-1] += (word,)
    return parts, [] if is_open or not all(parts) else joiners


def _is_transitive(verb: Tokens, links: Iterable[str]) -> bool:
    """Whether what follows the first word, if anything does, shows it to be a verb."""
    after = verb[1] if len(verb) > 1 else "the"
    return (
        after in (*ARTICLES, "the", "no", *SIGNS, *links) or after[0].isupper() or is_number(after)
    )


def weather(words: Tokens) -> Formula | None:
    """A proposition has no subject, so only an empty "it" can say one."""
    match words:
        case ("it", what) | ("it", "is", what) if what in _WEATHER:
            return Atom(_WEATHER[what])
        case ("it", "is" | "does", "not", what) if what in _WEATHER:
            return Not(Atom(_WEATHER[what]))
    return None
