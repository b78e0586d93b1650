"""Whether a model's lines keep a sentence's names, numbers and negations.

A model that knows the right answer may drop or mend the very step that is wrong. These checks
compare words, and cannot see every change of meaning, which is why the model must be calibrated.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.chains.arithmetic import sums, without
from logictrack_vllm.chains.claims import Kind
from logictrack_vllm.english.inflection import stem
from logictrack_vllm.english.tokens import NEGATIONS, NUMERALS, is_content, symbol_words, unaccented
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    Node,
    Not,
    Number,
    Quantified,
    Relation,
    walk,
)
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.shape import is_constant, members, opposite, symbols
from logictrack_vllm.logic.text import number_text
from logictrack_vllm.reading.problem import ANSWER
from logictrack_vllm.reading.reader import is_scaled, numbers_in

_NEGATIONS = NEGATIONS - {"unless", "except", "without"}
_NOT = re.compile(r"(?<=can)not\b|n't\b|[¬≠❌✗✘]")
_HEDGE = re.compile(
    r"\b(?:only|all|just|whether|if|or|may\w*|might|c(?:an|ould)|any|perhaps|possib\w+|lack\w*"
    r"|missing|without|(?:un|i[nmr])\w{4,})\b",
    re.IGNORECASE,
)
"""With none of these and no negation, a sentence holds nothing back."""
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][a-z]+\b(?! \d)")
_REACH = 2
"""How many words after "not" it may be denying."""


@dataclass(frozen=True)
class ChainLine:
    """With no `kind`, its formula is only supposed."""

    kind: Kind | None
    formula: Formula | None
    cited: tuple[str, ...] = ()
    answer: Answer | None = None


@dataclass(frozen=True)
class SentenceReading:
    """What the lines have `lost` of their sentence, and how they have `changed` what they keep."""

    lines: tuple[ChainLine, ...] = ()
    lost: str | None = None
    changed: str | None = None

    @property
    def fault(self) -> str | None:
        return self.changed or self.lost


class Fidelity:
    """For the chains on one problem."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._answers = AnswerReader.of(ledger)
        self._using: defaultdict[str, list[Formula]] = defaultdict(list)
        formulas = [each.formula for each in ledger.statements if each.formula]
        for formula in formulas:
            for name in {each.name for each in symbols(formula)}:
                self._using[name].append(formula)
        # A relation's verb is as often the writer's own: "we can see", "we need".
        names = {e.name for each in formulas for e in symbols(each) if len(e.args) < 2} - {ANSWER}
        self._spelt = {name: spelt for name in sorted(names) if (spelt := _spelling(name))}
        self._known = set(_words(" ".join(each.source or each.text for each in ledger.statements)))
        unread = (each.text for each in ledger.premises if each.formula is None)
        self._unread = [*unread, *(each.text for each in ledger.set_aside)]

    def formulas_near(self, formula: Formula) -> list[Formula]:
        """The problem's formulas that show the sorts of this one's symbols."""
        names = {each.name for each in symbols(formula)}
        return [near for name in names for near in self._using.get(name, [])[:4]]

    def is_foreign(self, formula: Formula) -> bool:
        return any(each.name not in self._using for each in symbols(formula))

    def may_be_left_out(self, formula: Formula) -> bool:
        """Whether it has a word that only a sentence with no formula has."""
        new = (each.name for each in symbols(formula) if each.name not in self._using)
        unread = set(_words(" ".join(self._unread)))
        return any(unread.issuperset(spelt) for spelt in map(_spelling, new) if spelt)

    def recited(self, sentence: str, lines: Sequence[ChainLine]) -> str | None:
        """A sentence of the problem that has no formula, if the one line with none repeats it."""
        kinds = [each.kind for each in lines if each.formula is None and each.answer is None]
        if kinds not in ([Kind.HOLDS], [Kind.QUOTED]):
            return None
        said = _words(sentence)

        def is_recited(text: str) -> bool:
            own = _words(text)
            is_same_sign = _NEGATIONS.isdisjoint(own) == _NEGATIONS.isdisjoint(said)
            return is_same_sign and set(said) >= set(filter(_matters, own)) > set()

        return max(filter(is_recited, self._unread), key=len, default=None)

    def amounts_to(self, answer: Answer) -> tuple[Kind, Formula] | None:
        """The claim that is made by giving this answer."""
        ledger = self._ledger
        if ledger.claim and ledger.claim.formula:
            kinds = {Label.FALSE: Kind.DENIED, Label.UNKNOWN: Kind.OPEN}
            return kinds.get(Label(answer.text), Kind.INFERRED), ledger.claim.formula
        asked = ledger.quantity and ledger.quantity.formula
        if isinstance(asked, Comparison) and answer.value not in (None, Label.UNKNOWN):
            return Kind.INFERRED, Comparison(asked.relation, asked.left, parse_term(answer.text))
        chosen = (each.formula for each in ledger.options if each.id == answer.value)
        return next(((Kind.INFERRED, formula) for formula in chosen if formula), None)

    def of(self, sentence: str, lines: tuple[ChainLine, ...]) -> SentenceReading:
        if all(each.kind is None for each in lines):
            return SentenceReading(lines)
        claims = [(each.kind, each.formula) for each in lines if each.kind and each.formula]
        claims += filter(None, (self.amounts_to(each.answer) for each in lines if each.answer))
        is_reciting = any(each.formula is None and each.answer is None for each in lines)
        recited = self.recited(sentence, lines) or ""
        if is_reciting and not recited:
            return SentenceReading(lines)  # It stays unchecked, whatever else it lost.
        said, formulas = _words(sentence), [formula for _, formula in claims]
        lost = self._lost_name(sentence, formulas, recited)
        lost = lost or _lost_number(sentence, formulas, lines, recited)
        changed = self._changed_answer(sentence, said, lines)
        changed = changed or (None if recited else _changed_sign(said, claims))
        if any(each.kind and not each.answer and not each.kind.asserts for each in lines):
            is_hedged = _HEDGE.search(sentence) or not _NEGATIONS.isdisjoint(said)
            changed = changed or (None if is_hedged else "it has a doubt that the sentence has not")
        return SentenceReading(lines, lost, changed)

    def _lost_name(self, sentence: str, formulas: Sequence[Formula], recited: str) -> str | None:
        """A name is a thing or a property of the problem's, or a stranger that was swapped out."""
        used, said = [each for f in formulas for each in symbols(f)], set(_words(sentence))
        kept = {word for each in used for word in _spelling(each.name)} | set(_words(recited))
        for name, spelt in self._spelt.items():
            if said.issuperset(spelt) and kept.isdisjoint(spelt):
                return f'it leaves out "{" ".join(symbol_words(name))}"'
        if any(is_constant(each) and said.isdisjoint(_spelling(each.name)) for each in used):
            for name in _CAPITALISED.findall(sentence):
                if set(_spelling(name)) - kept - self._known and not self._answers.value(name):
                    return f'it leaves out "{name}"'
        return None

    def _changed_answer(
        self, sentence: str, said: list[str], lines: Iterable[ChainLine]
    ) -> str | None:
        """The model may put an answer into a word, but not into another than the sentence has."""
        if self._ledger.options:
            words = re.findall(r"\([A-Z]\)|\b[B-HJ-Z]\b", sentence)
        else:
            words = [w for w in re.findall("[a-z]+", sentence.lower()) if w not in _NEGATIONS]
        named = {each.value for each in map(self._answers.value, words) if each}
        if self._ledger.quantity or not named or (len(named) == 1 and "not" in said):
            return None
        given = {each.answer.value for each in lines if each.answer}
        return "it gives another answer" if given - named else None


def _lost_number(
    sentence: str, formulas: Sequence[Formula], lines: Iterable[ChainLine], recited: str
) -> str | None:
    nodes = [node for formula in formulas for node in walk(formula)]
    stated = {abs(node.value) for node in nodes if isinstance(node, Number)}
    kept = stated | {Fraction(name[1:]) for each in lines for name in each.cited}
    kept |= {
        Fraction(part)
        for node in nodes
        if isinstance(node, Date)
        for part in node.day.timetuple()[:3]
    }
    names = " ".join(each.name for formula in formulas for each in symbols(formula))
    kept |= set(numbers_in(f"{names} {recited}"))
    written = set(numbers_in(without(sentence, [each.span for each in sums(sentence)])))
    # "Two" is often only a count of conditions, so it matters where another number has come in.
    spelt = {Fraction(NUMERALS[w]) for w in re.findall("[a-z]+", sentence.lower()) if w in NUMERALS}
    if stated - spelt - set(numbers_in(sentence)):
        written |= spelt - {Fraction(1)}
    scaled = re.findall(r"([\d,.]+) ?(?:%|[a-z]{1,2}\b|per ?cent|thousand|[mb]illion)", sentence)
    kept |= {each for each in numbers_in(" ".join(scaled)) if is_scaled(each, stated)}
    lost = written - kept
    return f"it leaves out the number {number_text(min(lost))}" if lost else None


def _changed_sign(said: list[str], claims: Sequence[tuple[Kind, Formula]]) -> str | None:
    denied: set[str] = set()
    for kind, formula in claims:
        denied |= set(_denied(formula, is_denied=not kind.affirms))
    places = [at for at, word in enumerate(said) if word in _NEGATIONS]
    if places and not denied:
        return "it leaves out the negation"
    atoms = (node for _, formula in claims for node in walk(formula) if isinstance(node, Atom))
    own = {word for atom in atoms for word in _spelling(atom.name)}
    for at in places:
        after = [word for word in said[at + 1 :] if word not in ("a", "an")][:_REACH]
        word = next(filter(_matters, after), None)
        if said[at] == "not" and word in own - denied:
            return f'it leaves out the "not" before "{word}"'
    affirmed = (f for kind, f in claims if kind.affirms)
    for fact in (each for formula in affirmed for each in members(formula, Connective.AND)):
        if not places and isinstance(fact, Not) and isinstance(atom := opposite(fact), Atom):
            names = (each.name for each in symbols(atom) if each is atom or is_constant(each))
            if {word for name in names for word in _spelling(name)} <= set(said):
                return "it has a negation that the sentence has not. For a denial, write false"
    return None


def _denied(node: Node, *, is_denied: bool) -> Iterator[str]:
    """The words of each symbol that is not plainly affirmed, and a mark for any other denial."""
    match node:
        case Atom(name):
            spelt = _spelling(name)
            if is_denied or not _NEGATIONS.isdisjoint(_words(" ".join(symbol_words(name)))):
                yield from (*spelt, "")
        case Comparison(relation):
            # "No more than 5" and "not the first" are comparisons with no "not".
            yield from [""] * (is_denied or relation is not Relation.EQUAL)
        case Not(body):
            yield from _denied(body, is_denied=True)
        case Quantified(body=body):
            yield from _denied(body, is_denied=is_denied)
        case Compound(connective, left, right):
            is_denied |= connective in (Connective.XOR, Connective.IFF)
            yield from _denied(left, is_denied=is_denied)
            yield from _denied(right, is_denied=is_denied)
        case _:
            yield from [""] * is_denied


def _words(text: str) -> list[str]:
    found = re.findall(r"[^\W_]+", _NOT.sub(" not", unaccented(text).lower()))
    return [stem(word) if is_content(word) and word not in _NEGATIONS else word for word in found]


def _matters(word: str) -> bool:
    return word.isdigit() or (is_content(word) and word not in ("be", "been", "s"))


def _spelling(name: str) -> list[str]:
    return list(filter(_matters, _words(" ".join(symbol_words(name)))))
