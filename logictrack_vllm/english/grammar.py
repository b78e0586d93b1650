"""The grammar of plain sentences: from tokens to a formula.

It knows the little words of English, and tells nouns from verbs by agreement alone. Here clauses
become statements and rules.
"""

from collections.abc import Sequence
from typing import NamedTuple

from logictrack_vllm.english.clauses import (
    JOINERS,
    PRONOUNS,
    Clause,
    Clauses,
    NotPlain,
    X,
    only,
    places,
    trimmed,
    weather,
)
from logictrack_vllm.english.inflection import is_adverb, is_past, is_plural, past, stem
from logictrack_vllm.english.phrases import Lexicon, phrase_words
from logictrack_vllm.english.tokens import (
    MODALS,
    PEOPLE,
    PREPOSITIONS,
    Tokens,
    is_unknown,
)
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Formula,
    Function,
    Not,
    Quantified,
    Quantifier,
    Relation,
    constants,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import AND, IFF, IMPLIES, join, members, opposite, symbols

__all__ = ["MAX_TOKENS", "NotPlain", "Parse", "parse"]

MAX_TOKENS = 60
_ALL_OF_A_KIND = 'it is taken to be about all, with no "all" or "every"'
_ANY_KIND = 'a word such as "everyone" or "something" is taken to cover people and things alike'
_WHETHER = frozenset(
    form
    for verb in ("ask", "check", "decide", "know", "remember", "see", "sure", "tell", "wonder")
    for form in (verb, past(verb))
)
"""After these, "if" means "whether"."""


class Parse(NamedTuple):
    """One that `sets_a_limit` is a fact with one of `Phrases.limits`."""

    formula: Formula
    liberty: str | None
    sets_a_limit: bool


def parse(words: Tokens, context: Lexicon, *, is_asked: bool = False) -> Parse:
    """Raises `NotPlain`."""
    if len(words) > MAX_TOKENS:
        raise NotPlain(f"it has more than {MAX_TOKENS} words")
    if unknown := next(filter(is_unknown, words), None):
        raise NotPlain(f'no plain sentence has "{unknown}" in it')
    parser = _Parser(context, is_about_people="who" in words or not PEOPLE.isdisjoint(words))
    if (formula := parser.sentence(words)) is None:
        is_unsure = words and words[0][0].isupper() and not context.is_name(words[0])
        doubt = f', or nothing shows whether "{words[0]}" is a name' if is_unsure else ""
        raise NotPlain(f"it is not a plain fact or rule{doubt}")
    # "Only if Tom has 30 years" means 30 or more. That Tom has them is a fact.
    stated = [] if is_asked else members(formula, AND)
    if any(_is_exact(node) and node not in stated for node in walk(formula)):
        parser.liberty = "a number is taken to be exact, though whoever has 3 also has 2"
    if any(len({*each.args}) < len(each.args) for each in symbols(formula)):
        parser.liberty = "a name is taken to be its own object"
    sets_a_limit = any({each, opposite(each)} & parser.limits for each in stated)
    return Parse(formula, parser.liberty, sets_a_limit)


class _Parser(Clauses):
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
                kind = self.kind(tuple(rest), plural=verb == "are")
                if not PEOPLE.isdisjoint(rest[:1]):
                    self.liberty = _ANY_KIND
                some = Quantified(Quantifier.EXISTS, X.name, join(kind)) if kind else None
                return Not(some) if some and how == "no" else some
            case ("if", *_):
                cuts = places(words, "then") or places(words, ",")
                return only(self._if_then(words[1:at], words[at + 1 :]) for at in cuts)
        for at in places(words, "if", "iff", "unless")[:1]:
            is_only = words[at - 1 : at + 1] == ("only", "if")
            return self._main_if(words[: at - is_only], words[at - is_only], words[at + 1 :])
        if places(words, *PRONOUNS):
            return weather(words)
        clause = self.clause(words)
        return self._statement(clause, words) if clause else None

    def _denial(self, words: Tokens) -> Formula | None:
        """Before a list or a rule, nothing shows where it ends. Before "any", it means "no"."""
        if places(words, "if", "unless", "iff", *JOINERS) or "".join(words[:1]).startswith("any"):
            return None
        denied = self.sentence(words)
        return opposite(denied) if denied else None

    def _statement(self, clause: Clause, words: Tokens) -> Formula | None:
        (_, _, quantifier, kind), said = clause
        if quantifier is None:
            return said
        facts = [each for each in symbols(said) if each.args]
        if any(each.args[0] != X for each in facts):
            return None
        verb = phrase_words(facts[0].name)[0]
        match quantifier:
            case "some" | "someone":
                if quantifier == "someone":
                    self.liberty = _ANY_KIND
                return self._general(join([*kind, said]), Quantifier.EXISTS)
            case "only":
                if len(kind) > 1 or not is_plural(words[1]):
                    self.liberty = '"only small dogs" is taken to rule out cats too'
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
                self.liberty = _ALL_OF_A_KIND
            case _ if "not" in words and isinstance(said, Not):
                self.liberty = '"all are not" is taken for "none are"'
        return self._general(_rule(kind, said))

    def _general(self, body: Formula, quantifier: Quantifier = Quantifier.FORALL) -> Formula | None:
        nouns = {stem(phrase_words(each.name)[-1]) for each in symbols(body) if each.args}
        if any(stem(phrase_words(thing)[-1]) in nouns for thing in constants(body)):
            return None  # After "a pilot", "the pilot" is no name.
        result = body.right if isinstance(body, Compound) and body.connective is IMPLIES else body
        if quantifier is Quantifier.FORALL and any(name[0] != "+" for name in constants(result)):
            self.liberty = "a rule is taken to hold even of the one whom it names"
        has_condition = isinstance(body, Compound) and body.connective in (IMPLIES, IFF)
        if quantifier is Quantifier.FORALL and not has_condition:
            self.liberty = _ANY_KIND
        return Quantified(quantifier, X.name, body)

    def _if_then(self, before: Tokens, after: Tokens) -> Formula | None:
        condition, result = self.clause(trimmed(before)), self.clause(after)
        if not (condition and result):
            return None
        if condition.subject.quantifier not in (None, "a", "any", "someone"):
            return None
        rule = _rule([*condition.subject.kind, condition.said], result.said)
        return self._bound(rule, condition, result, before, after)

    def _main_if(self, before: Tokens, link: str, after: Tokens) -> Formula | None:
        main, other = self.clause(trimmed(before)), self.clause(after)
        # After a list, the condition may cover the last item alone.
        if not (main and other) or isinstance(main.said, Compound):
            return None
        last = trimmed(before)[-1]
        if last == "as" or is_adverb(last) or not _WHETHER.isdisjoint(map(stem, before)):
            return None
        if main.subject.quantifier == "a" and not places(after, *PRONOUNS):
            return None  # "A doctor is called if Tom faints" calls one.
        if main.subject.quantifier not in (None, "a", "any", "every", "plural"):
            return None
        kind = main.subject.kind
        rule = {
            "if": _rule([*kind, other.said], main.said),
            "only": _rule([*kind, main.said], other.said),
            "unless": _rule([*kind, opposite(other.said)], main.said),
            "iff": _rule(kind, Compound(IFF, main.said, other.said)),
        }[link]
        if main.subject.quantifier == "plural":
            self.liberty = _ALL_OF_A_KIND
        if main.subject.quantifier and isinstance(main.said, Not):
            self.liberty = '"all are not" is taken for "none are"'
        return self._bound(rule, main, other, before, after)

    def _bound(
        self, rule: Formula, first: Clause, second: Clause, before: Tokens, after: Tokens
    ) -> Formula | None:
        """The rule, with its pronouns standing for the first subject if nothing else fits them."""
        # After a comma, "and" may begin a statement that holds whatever the condition.
        if second.subject.quantifier or "," in after:
            return None
        subject = first.subject
        if X not in walk(rule):
            return rule
        pronouns = {word for word in (*before, *after) if word in PRONOUNS}
        earlier = [each for part in (*subject.kind, first.said) for each in symbols(part)]
        if len(pronouns) > 1 or len(places(after, *PRONOUNS)) > 1:
            return None
        if pronouns and not self._can_mean(pronouns.pop(), before[0], earlier):
            return None
        if subject.quantifier:
            return self._general(rule)
        self.liberty = "a pronoun is taken for the only name"
        is_alone = self.context.names == {before[0]} and constants(rule) == {before[0].lower()}
        if not (is_alone and places(after, "he", "she") and subject.term != X):
            return None
        return rewrite(rule, lambda node: subject.term if node == X else node)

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


def _rule(conditions: Sequence[Formula], result: Formula) -> Formula:
    return Compound(IMPLIES, join(conditions), result) if conditions else result


def _object(symbol: Atom | Function) -> str | None:
    """The unnamed object that a phrase ends in, which a pronoun might mean."""
    verb, *rest = phrase_words(symbol.name)
    if verb in ("a", "is", "was"):
        has_one = not PREPOSITIONS.isdisjoint(rest[:-1])
    else:
        has_one = len(rest) > (verb in MODALS) and rest[-1] not in PREPOSITIONS
    return rest[-1] if has_one and isinstance(symbol, Atom) else None


def _is_event(phrase: str) -> bool:
    verb, done, *_ = [*phrase_words(phrase), ""]
    return (
        is_past(verb)
        or (verb == "has" and is_past(done))
        or (verb == "is" and done.endswith("ing"))
    )


def _is_exact(node: object) -> bool:
    return isinstance(node, Comparison) and node.relation is Relation.EQUAL
