"""The sentences that a step may be: each fact that a problem's symbols can state, read back.

A reasoner is held to them, so its step is looked up and never translated, and what the client
reads is exactly what was proved.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import product
from typing import TypeVar

from logictrack_vllm.english.readback import RELATIONS, ReadBack
from logictrack_vllm.english.wording import Wording, agreeing, capitalised
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Formula,
    FormulaError,
    Function,
    Not,
    Number,
    Quantified,
    Quantifier,
    Term,
    Variable,
    rewrite,
    walk,
)
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.shape import AND, IMPLIES, is_ground, opposite
from logictrack_vllm.logic.sorts import Sort, infer_sorts

MAX_PHRASES = 400
"""Past this many, their grammar would cost the engine more than it saves."""

T = TypeVar("T")
Stated = Sequence[tuple[str, Formula]]
_Subject = Callable[[Formula], Formula]
"""Makes a statement of what a predicate says about `_X`."""

_X = Variable("x")
_DENIAL = "It is false that "
_NUMBER = r"[0-9]+(?:[./][0-9]+)?|[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?"
_VALUE = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}|-?(?:{_NUMBER})"
_RELATION = "|".join(RELATIONS.values())
_RELATIONS = {words: relation for relation, words in RELATIONS.items()}
_SAYABLE = re.compile(r"[^\x00-\x1f\ud800-\udfff<?*\\]{1,400}\.")


class Phrasebook:
    """Nothing is worked out until it is needed."""

    def __init__(self, premises: Stated, goals: Stated, back: ReadBack | None = None) -> None:
        self._stated = [*premises, *goals]
        self._goals = goals
        self._given_back = back

    def find(self, sentence: str) -> Formula | None:
        """None too if the sentence could stand for two formulas."""
        if not self._is_small:
            return None
        found = {*self._as_fact(sentence), *self._as_amount(sentence)}
        found |= {self._whole[sentence]} if sentence in self._whole else set()
        return found.pop() if len(found) == 1 else None

    def say(self, formula: Formula) -> str | None:
        """A sentence that `find` reads as this formula, if there is one."""
        worded = (text for text, goal in self._goals if goal == formula)
        sentences = (*worded, self.back.sentence(formula))
        return next((each for each in sentences if self.find(each) == formula), None)

    @cached_property
    def pattern(self) -> str | None:
        """A regular expression of all the sentences, unless they are too many."""
        if not self._is_small:
            return None
        sharing: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for subject in self._subjects:
            sharing[tuple(self._predicates_of(subject))].append(subject)
        facts = [rf"{any_of(who)} {any_of(said)}\." for said, who in sharing.items() if said]
        choices = [*facts, *self._amounts, *map(_escaped, self._whole)]
        return f"(?:{'|'.join(choices)})" if choices else None

    def _as_fact(self, sentence: str) -> Iterator[Formula]:
        for space in re.finditer(" ", sentence):
            who, said = sentence[: space.start()], sentence[space.end() : -1]
            is_known = who in self._subjects and sentence.endswith(".")
            if is_known and (formula := self._predicates_of(who).get(said)):
                yield self._subjects[who](formula)

    def _as_amount(self, sentence: str) -> Iterator[Formula]:
        for pattern, term in self._amounts.items():
            if found := re.fullmatch(pattern, sentence):
                relation, written = found.groups()
                with suppress(FormulaError):
                    value = self._terms.get(written) or parse_term(written.replace(",", ""))
                    yield Comparison(_RELATIONS[relation], term, value)

    def _predicates_of(self, subject: str) -> dict[str, Formula]:
        if subject.startswith(("Every ", "No ")):
            # "Every pilot is not…" and "No guest must…" say something else in English.
            return {
                said: each
                for said, each in self._predicates.items()
                if isinstance(each, Atom) and not re.match("must|sh(?:ould|all)", said)
            }
        predicates = self._undeniable if subject.startswith(_DENIAL) else self._predicates
        if agreeing(who := subject.removeprefix(_DENIAL), "is") == "is":
            return predicates
        return {agreeing(who, said): each for said, each in predicates.items()}

    @cached_property
    def back(self) -> ReadBack:
        return self._given_back or ReadBack(Wording("\n".join(text for text, _ in self._stated)))

    @cached_property
    def _symbols(self) -> dict[Sort, list[tuple[str, int]]]:
        """Those that take only things, by what they give. A date counts as a number."""
        found: defaultdict[Sort, list[tuple[str, int]]] = defaultdict(list)
        for symbol, (args, result) in infer_sorts(f for _, f in self._stated).symbols.items():
            if all(each is Sort.THING for each in args):
                found[Sort.NUMBER if result is Sort.DATE else result].append(symbol)
        return found

    @cached_property
    def _things(self) -> list[Term]:
        return [Function(name) for name, arity in self._symbols[Sort.THING] if not arity]

    @cached_property
    def _is_small(self) -> bool:
        things = len(self._things)
        count = sum(things ** max(arity - 1, 0) for _, arity in self._symbols[Sort.TRUTH])
        count += sum(things**arity for _, arity in self._symbols[Sort.NUMBER])
        return things + count <= MAX_PHRASES

    @cached_property
    def _subjects(self) -> dict[str, _Subject]:
        found: list[tuple[str, _Subject]] = [
            (capitalised(self.back.term(thing)), partial(_said_of, thing)) for thing in self._things
        ]
        if None in self._literals.values():
            found += [(_DENIAL + self.back.term(e), partial(_denied_of, e)) for e in self._things]
        # A syllogism passes through steps about kinds.
        if any(isinstance(node, Quantified) for _, goal in self._goals for node in walk(goal)):
            for name, arity in self._symbols[Sort.TRUTH]:
                if arity == 1 and (noun := self.back.wording.noun(name)):
                    hows = ("Every", "No", "Some")
                    found += [(f"{how} {noun}", partial(_said_of_kind, how, name)) for how in hows]
        return _unique(found)

    @cached_property
    def _literals(self) -> dict[Formula, str | None]:
        """What can be said of `_X`, and the words for it, if it needs no sentence of its own."""
        atoms = (
            Atom(name, (_X, *objects))
            for name, arity in self._symbols[Sort.TRUTH]
            if arity
            for objects in product(self._things, repeat=arity - 1)
        )
        found: dict[Formula, str | None] = {}
        for atom in atoms:
            _, said = self.back.said(atom) or ("", "")
            found |= {atom: said, Not(atom): self.back.wording.denied(said)}
        return found

    @cached_property
    def _predicates(self) -> dict[str, Formula]:
        return _unique((said, each) for each, said in self._literals.items() if said)

    @cached_property
    def _undeniable(self) -> dict[str, Formula]:
        """Those that English can deny only from without."""
        return {s: e for s, e in self._predicates.items() if self._literals.get(Not(e), "") is None}

    @cached_property
    def _terms(self) -> dict[str, Term]:
        """Those that have a value."""
        terms = (
            Function(name, things)
            for name, arity in self._symbols[Sort.NUMBER]
            for things in product(self._things, repeat=arity)
        )
        return _unique((self.back.term(each, numeric=True), each) for each in terms)

    @cached_property
    def _amounts(self) -> dict[str, Term]:
        """A pattern for each comparison of a term, with groups for the relation and the value."""
        nodes = (node for _, goal in self._goals for node in walk(goal))
        compares_terms = any(
            isinstance(n, Comparison) and not isinstance(n.right, Number) for n in nodes
        )
        found = []
        for words, term in self._terms.items():
            who, before, sign, after = self.back.frame(term)
            opening = _escaped(f"{capitalised(who)} {agreeing(who, before)} ")
            currency = self.back.wording.currency
            sign = _escaped(sign) or f"[{currency}]?" * bool(currency and not after)
            found.append((rf"{opening}({_RELATION}){sign}({_VALUE}){_escaped(after)}\.", term))
            if compares_terms and len(self._terms) ** 2 <= MAX_PHRASES:
                opening = _escaped(f"{capitalised(words)} is ")
                found.append((rf"{opening}({_RELATION})({any_of(self._terms)})\.", term))
        return _unique(found)

    @cached_property
    def _whole(self) -> dict[str, Formula]:
        """Sentences that do not come apart: goals, and propositions."""
        nodes = (node for _, formula in self._stated for node in walk(formula))
        own = [each for each in nodes if isinstance(each, Atom) and self._stands_alone(each)]
        goals = [goal for _, goal in self._goals]
        formulas = [side for each in (*goals, *own) for side in (each, opposite(each))]
        read = _unique((self.back.sentence(each), each) for each in formulas)
        # A goal's own wording comes last, since a client may have sent it with any formula.
        worded = _unique((text, goal) for text, goal in self._goals)
        return {
            text: formula
            for text, formula in (worded | read).items()
            if _SAYABLE.fullmatch(text) and not any((*self._as_fact(text), *self._as_amount(text)))
        }

    def _stands_alone(self, atom: Atom) -> bool:
        return is_ground(atom) and not (atom.args and all(arg in self._things for arg in atom.args))


def any_of(texts: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(_escaped, texts))})"


def _escaped(text: str) -> str:
    """Unlike `re.escape`, only what every engine's regular expressions let one escape."""
    return re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text)


def _unique(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Words that would stand for two things stand for neither."""
    found: dict[str, T | None] = {}
    for words, value in pairs:
        found[words] = value if found.get(words, value) == value else None
    return {w: each for w, each in found.items() if each is not None}


def _said_of(thing: Term, said: Formula) -> Formula:
    return rewrite(said, lambda node: thing if node == _X else node)


def _denied_of(thing: Term, said: Formula) -> Formula:
    return Not(_said_of(thing, said))


def _said_of_kind(how: str, noun: str, said: Formula) -> Formula:
    kind = Atom(noun, (_X,))
    if how == "Some":
        return Quantified(Quantifier.EXISTS, _X.name, Compound(AND, kind, said))
    rule = Compound(IMPLIES, kind, Not(said) if how == "No" else said)
    return Quantified(Quantifier.FORALL, _X.name, rule)
