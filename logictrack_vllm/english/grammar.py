"""The grammar of plain sentences: from tokens to a formula. docs/grammar.md shows it on a page.

It knows the little words of English, and tells nouns from verbs by agreement alone. Wherever a
phrase could end in two places it tries both, and two different results refuse the sentence.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from logictrack_vllm.english.inflection import has_s, is_past, is_plural, stem
from logictrack_vllm.english.phrases import COPULAS, GENERIC, Context, Phrases, can_be_verb, name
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
    Quantified,
    Quantifier,
    Relation,
    Term,
    Variable,
    constants,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import AND, IFF, IMPLIES, OR, join, opposite, symbols

MAX_TOKENS = 60

T = TypeVar("T")
_X = Variable("x")
_RELATIVES = ("who", "that", "which")
_PRONOUNS = ("it", "they", "he", "she")
_JOINERS = {"and": AND, "but": AND, "nor": AND, "or": OR}
_PAIRS = {"both": "and", "either": "or", "neither": "nor"}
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
_WHETHER = ("ask", "check", "decide", "know", "remember", "see", "sure", "tell", "wonder")
"""After these, "if" means "whether"."""


class NotPlain(FormulaError):
    """The grammar does not know the sentence, or finds two readings of it."""


class Parse(NamedTuple):
    formula: Formula
    liberty: str | None


def parse(words: Tokens, context: Context) -> Parse:
    """Raises `NotPlain`."""
    if len(words) > MAX_TOKENS:
        raise NotPlain(f"it has more than {MAX_TOKENS} words")
    parser = _Parser(context)
    if formula := parser.sentence(words):
        return Parse(formula, parser.liberty)
    raise NotPlain("it is not a plain fact or rule")


class _Subject(NamedTuple):
    """One with a `quantifier` stands for the things of its `kind`."""

    term: Term
    plural: bool
    quantifier: str | None = None
    kind: tuple[Formula, ...] = ()


class _Clause(NamedTuple):
    subject: _Subject
    said: Formula


class _Item(NamedTuple):
    """One verb of a list, with the `words` that it shares with the one before put back."""

    subject: _Subject
    words: Tokens
    said: Formula


class _Parser(Phrases):
    def sentence(self, words: Tokens) -> Formula | None:
        match words:
            case ("it", "is", "true", "that", *rest):
                return self.sentence(tuple(rest))
            case (
                ("it", "is", "false", "that", *rest)
                | ("it", "is", "not", "true", "that", *rest)
                | ("it", "is", "not", "the", "case", "that", *rest)
            ):
                return self._denial(tuple(rest))
            case ("not", first, *_) if first == "all" or first.startswith("every"):
                return self._denial(words[1:])
            case ("there", "is" | "are" as verb, "a" | "an" | "some" | "no" as how, *rest):
                kind = self._kind(tuple(rest), plural=verb == "are")
                some = Quantified(Quantifier.EXISTS, _X.name, join(kind)) if kind else None
                return Not(some) if some and how == "no" else some
            case ("if", *_):
                cuts = _places(words, "then") or _places(words, ",")
                return _only(self._if_then(words[1:at], words[at + 1 :]) for at in cuts)
        for at in _places(words, "if", "iff", "unless")[:1]:
            only = words[at - 1 : at + 1] == ("only", "if")
            return self._main_if(words[: at - only], words[at - only], words[at + 1 :])
        if _places(words, *_PRONOUNS):
            return _weather(words)
        clause = self._clause(words)
        return self._statement(clause, words) if clause else None

    def _denial(self, words: Tokens) -> Formula | None:
        """Before a list or a rule, nothing shows where the denial ends."""
        denied = not _places(words, "if", "unless", "iff", *_JOINERS) and self.sentence(words)
        return opposite(denied) if denied else None

    def _statement(self, clause: _Clause, words: Tokens) -> Formula | None:
        (_, _, quantifier, kind), said = clause
        if quantifier is None:
            return said
        facts = [each for each in symbols(said) if each.args]
        if any(each.args[0] != _X for each in facts):
            return None
        verb = facts[0].name.partition(" ")[0]
        match quantifier:
            case "some" | "someone":
                return self._general(join([*kind, said]), Quantifier.EXISTS)
            case "only":
                return self._general(_rule([said], join(kind))) if kind else None
            case "no" if verb in MODALS - {"can", "may", "will"}:
                return None  # "No guest must smoke" forbids it.
            case "no":
                said = opposite(said)
            case "a" if verb not in ("a", "can", "may", "must"):
                return None  # "A pilot is late" is about one.
            case "plural" if _is_event(facts[0].name):
                return None  # "Errors were found" is about some.
            case "a" | "plural":
                self.liberty = "it is taken to be about all of a kind"
            case _ if "not" in words and isinstance(said, Not):
                self.liberty = '"all are not" is taken for "none are"'
        return self._general(_rule(kind, said))

    def _general(self, body: Formula, quantifier: Quantifier = Quantifier.FORALL) -> Formula | None:
        nouns = {stem(each.name.split()[-1]) for each in symbols(body) if each.args}
        if any(stem(thing.rpartition("_")[2]) in nouns for thing in constants(body)):
            return None  # After "a pilot", "the pilot" is no name.
        if any(_is_count(node) for node in walk(body)):
            self.liberty = "a number is taken to be exact, though whoever has 3 also has 2"
        return Quantified(quantifier, _X.name, body)

    def _if_then(self, before: Tokens, after: Tokens) -> Formula | None:
        condition, result = self._clause(_trimmed(before)), self._clause(after)
        if not (condition and result):
            return None
        if condition.subject.quantifier not in (None, "a", "any", "someone"):
            return None
        rule = _rule([*condition.subject.kind, condition.said], result.said)
        return self._bound(rule, condition, result, before, after)

    def _main_if(self, before: Tokens, link: str, after: Tokens) -> Formula | None:
        main, other = self._clause(_trimmed(before)), self._clause(after)
        # After a list, the condition may cover the last item alone.
        if not (main and other) or isinstance(main.said, Compound) or stem(before[-1]) in _WHETHER:
            return None
        if main.subject.quantifier not in (None, "a", "any", "every", "plural"):
            return None
        kind = main.subject.kind
        rule = {
            "if": _rule([*kind, other.said], main.said),
            "only": _rule([*kind, main.said], other.said),
            "unless": _rule([*kind, opposite(other.said)], main.said),
            "iff": _rule(kind, Compound(IFF, main.said, other.said)),
        }[link]
        if main.subject.quantifier and isinstance(main.said, Not):
            self.liberty = '"all are not" is taken for "none are"'
        return self._bound(rule, main, other, before, after)

    def _bound(
        self, rule: Formula, first: _Clause, second: _Clause, before: Tokens, after: Tokens
    ) -> Formula | None:
        """The rule, with its pronouns standing for the first subject if nothing else fits them."""
        # After a comma, "and" may begin a statement that holds whatever the condition.
        if second.subject.quantifier or "," in after:
            return None
        subject = first.subject
        if _X not in walk(rule):
            return rule
        pronouns = {word for word in (*before, *after) if word in _PRONOUNS}
        earlier = [each for part in (*subject.kind, first.said) for each in symbols(part)]
        if len(pronouns) > 1 or len(_places(after, *_PRONOUNS)) > 1:
            return None
        if pronouns and not self._can_mean(pronouns.pop(), before[0], earlier):
            return None
        if subject.quantifier:
            return self._general(rule)
        self.liberty = "a pronoun is taken for the only name"
        is_alone = self.context.names == {before[0]} and constants(rule) == {before[0].lower()}
        if not (is_alone and _places(after, "he", "she") and subject.term != _X):
            return None
        return rewrite(rule, lambda node: subject.term if node == _X else node)

    def _can_mean(self, pronoun: str, opening: str, earlier: Sequence[Atom | Function]) -> bool:
        objects = [noun for each in earlier if (noun := _object(each))]
        if pronoun == "it" and (objects or opening.endswith(("one", "body"))):
            return False
        if pronoun != "it" and (opening.endswith("thing") or any(map(is_plural, objects))):
            return False
        if pronoun in ("he", "she") and objects:
            return False
        may_be_empty = pronoun == "it" and not opening.endswith("thing")
        if objects or may_be_empty or any(not each.args for each in earlier):
            self.liberty = f'"{pronoun}" is taken for the subject'
        return True

    def _clause(self, words: Tokens) -> _Clause | None:
        if weather := _weather(words):
            return _Clause(_Subject(Function("it"), plural=False), weather)
        if words and words[0] in _PAIRS:
            return self._two_subjects(words)
        return _only(
            _Clause(subject, said)
            for at in _verb_places(words)
            for subject in self._subjects(words[:at], words[at:])
            if (said := self._list(words[at:], subject))
        )

    def _two_subjects(self, words: Tokens) -> _Clause | None:
        """It takes a "both", since "Tom and Ann are married" is not two facts."""
        marker, joiner = words[0], _PAIRS[words[0]]
        cut = next(iter(_places(words, joiner)), 0)
        if marker == "either":
            self._either(words)
        if not (first := name(words[1:cut])):
            return self._clause(words[1:]) if marker == "either" and cut else None
        for at in _verb_places(words):
            if second := name(words[cut + 1 : at]):
                pair = [self.verb(words[at:], t, plural=marker == "both") for t in (first, second)]
                facts = [each for each in pair if isinstance(each, Atom | Comparison)]
                if facts and (marker == "both" or not _places(words, *MODALS - {"can"})):
                    said = [Not(each) if marker == "neither" else each for each in facts]
                    return _Clause(_Subject(first, False), join(said, _JOINERS[joiner]))
        return None

    def _subjects(self, words: Tokens, verb: Tokens) -> Iterator[_Subject]:
        first = words[0]
        if len(words) == 1 and first in _PRONOUNS:
            yield _Subject(_X, plural=first == "they")
        if (term := name(words)) and self._is_named(words, verb):
            yield _Subject(term, plural=words == ("I",))
        # In "every parcel sent by air", what looks like a past tense is no verb.
        if is_past(verb[0]) and verb[0] not in AUXILIARIES and not _is_transitive(verb, ()):
            return
        if first in _NOUNLESS:
            if (kind := self._modifier(words[1:], plural=False, bare=True)) is not None:
                yield _Subject(_X, False, _NOUNLESS[first], tuple(kind))
        elif first in _DETERMINERS or self._opens_kind(words, verb):
            quantifier, number = _DETERMINERS.get(first, ("plural", True))
            for plural in (False, True) if number is None else (number,):
                if (kind := self._kind(words[first in _DETERMINERS :], plural=plural)) is not None:
                    yield _Subject(_X, plural, quantifier, tuple(kind))

    def _is_named(self, words: Tokens, verb: Tokens) -> bool:
        """Whether what looks like a name is surely this verb's subject."""
        first, last = words[0], words[-1]
        if first.endswith("'s"):  # "Tom's eating chips" has no owner in it.
            return verb[0] in AUXILIARIES and not has_s(last)
        if last.islower() or len(words) > 1 or self.context.is_name(first):
            return not (last.islower() and has_s(last))
        if is_plural(first.lower()):  # James can vote, and adults can vote.
            return verb[0] in ("is", "was", "has", "does")
        # Mara likes tea, and old dogs bark.
        return not (has_s(verb[0]) and verb[0] != "has" and verb[1:] and can_be_verb(verb[1]))

    def _opens_kind(self, words: Tokens, verb: Tokens) -> bool:
        """Whether words with no determiner are surely a kind of thing, and no name."""
        if not is_content(words[0]) or verb[0] in ("are", "were", "have", "do"):
            return is_content(words[0])
        if self.context.is_common(words[0]) or words[0].islower():
            return True
        if is_plural(words[0].lower()):
            return len(words) > 1 or can_be_verb(verb[0])
        return verb[0] in MODALS or not {*GENERIC}.isdisjoint(words[1:2])

    def _kind(self, words: Tokens, *, plural: bool) -> list[Formula] | None:
        """A noun, then perhaps "who…", "with…" or an amount."""
        if len(words) > 1 and words[0].lower() in GENERIC and not is_content(words[1]):
            return self._modifier(words[1:], plural=plural, bare=True)
        cut = min(
            _places(words, *_RELATIVES, *SIGNS, "with", "without", "aged"), default=len(words)
        )
        # A worker in the lab is a worker, and an expert in law may be no expert in anything else.
        linked = PREPOSITIONS.intersection(words[:cut])
        if linked - {"of"} or (linked and cut < len(words)):
            return None
        noun = self.noun(words[:cut], _X, plural=plural)
        more = None if noun is None else self._modifier(words[cut:], plural=plural, bare=False)
        return None if noun is None or more is None else [*noun, *more]

    def _modifier(self, words: Tokens, *, plural: bool, bare: bool) -> list[Formula] | None:
        if not words:
            return []
        first, rest, said = words[0], words[1:], None
        if first in _RELATIVES and rest:
            said = self._list(rest, _Subject(_X, plural), one_subject=True)
        elif first in ("with", "without") and rest and not rest[0][0].isupper():
            has = self.verb(("has", *rest), _X, plural=False)
            said = opposite(has) if has and first == "without" else has
        elif first in SIGNS or first == "aged" or (bare and first in PREPOSITIONS):
            said = self.complement(words, _X, plural=plural)
        return [said] if said else None

    def _list(
        self, words: Tokens, subject: _Subject, *, one_subject: bool = False
    ) -> Formula | None:
        """Verbs or clauses, all joined by "and" or all by "or"."""
        if not _places(words, *_JOINERS):
            return self.verb(words, subject.term, plural=subject.plural)
        ending = next(
            (e for e in (("but", "not", "both"), ("or", "both")) if words[-len(e) :] == e), ()
        )
        marker = next((word for word in words[:2] if word in _PAIRS), None)
        if marker == "either":
            self._either(words)
        parts, joiners = _split(_trimmed(words[: len(words) - len(ending)]), marker)
        if len({_JOINERS[each] for each in joiners}) != 1 or ("nor" in joiners) != (
            marker == "neither"
        ):
            return None
        connective, items = _JOINERS[joiners[0]], list[_Item]()
        if marker and {*joiners} != {_PAIRS[marker]}:
            return None
        for part in parts:
            item = (
                _only(self._next_items(part, items[-1], joiners[0]))
                if items
                else self._item(part, subject)
            )
            if item is None or ((one_subject or marker == "neither") and item.subject != subject):
                return None
            items.append(item)
        said = [Not(each.said) if marker == "neither" else each.said for each in items]
        if ending and (connective is not OR or len(said) != 2):
            return None
        return join(said, Connective.XOR if "not" in ending else connective)

    def _either(self, words: Tokens) -> None:
        if words[-1] != "both":
            self.liberty = '"either" is taken to allow both'

    def _item(self, words: Tokens, subject: _Subject) -> _Item | None:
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
        is_own = len(words) > 1 and _is_transitive(words, PREPOSITIONS)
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


def _only(readings: Iterable[T | None]) -> T | None:
    found = {each for each in readings if each is not None}
    if len(found) > 1:
        raise NotPlain("it can be read in more than one way")
    return found.pop() if found else None


def _places(words: Tokens, *wanted: str) -> list[int]:
    return [at for at, word in enumerate(words) if word in wanted]


def _verb_places(words: Tokens) -> list[int]:
    return [
        at
        for at, word in enumerate(words)
        if at and (word in AUXILIARIES or word in _PAIRS or (word.islower() and is_content(word)))
        if word not in CURRENCIES.values()
    ]


def _trimmed(words: Tokens) -> Tokens:
    return words[:-1] if words[-1:] == (",",) else words


def _split(words: Tokens, marker: str | None) -> tuple[list[Tokens], list[str]]:
    """A list's items, and the words between them. Commas alone make no list."""
    parts: list[Tokens] = [()]
    joiners: list[str] = []
    is_open = False
    for at, word in enumerate(words):
        if word in _JOINERS or word == ",":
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


def _rule(conditions: Sequence[Formula], result: Formula) -> Formula:
    return Compound(IMPLIES, join(conditions), result) if conditions else result


def _weather(words: Tokens) -> Formula | None:
    """A proposition has no subject, so only an empty "it" can say one."""
    match words:
        case ("it", what) | ("it", "is", what) if what in _WEATHER:
            return Atom(_WEATHER[what])
        case ("it", "is" | "does", "not", what) if what in _WEATHER:
            return Not(Atom(_WEATHER[what]))
    return None


def _object(symbol: Atom | Function) -> str | None:
    """The unnamed object that a phrase ends in, which a pronoun might mean."""
    verb, *rest = symbol.name.split()
    if verb in ("a", "is", "was"):
        has_one = not PREPOSITIONS.isdisjoint(rest[:-1])
    else:
        has_one = len(rest) > (verb in MODALS) and rest[-1] not in PREPOSITIONS
    return rest[-1] if has_one and isinstance(symbol, Atom) else None


def _is_event(phrase: str) -> bool:
    verb, done, *_ = [*phrase.split(), ""]
    return (
        is_past(verb)
        or (verb == "has" and is_past(done))
        or (verb == "is" and done.endswith("ing"))
    )


def _is_count(node: object) -> bool:
    match node:
        case Comparison(Relation.EQUAL, Function(measure)):
            return measure != "age"
    return False
