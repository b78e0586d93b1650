"""A counterexample in one sentence: the few facts that bear on a step, in the problem's words."""

import re
from collections.abc import Iterable, Iterator, Sequence

from logictrack_vllm.audit.trace import Rejected, Scenario, Sentence, Step
from logictrack_vllm.logic.english import to_clause
from logictrack_vllm.logic.formula import (
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Quantified,
    Variable,
    constants,
    predicates,
    rewrite,
)

MAX_FACTS = 4
_MAX_CONDITIONS = 2

_COMPLEMENT = re.compile(r"\b(?:is|has|have)(?: not)? (?P<words>[a-z ]+)$")
_ENDS_NOUN = r"(?=[,.]|$| (?:is|has|and|or|who|that|if|then|can|\w+s)\b)"


def explain(step: Step | Rejected, premises: Sequence[Sentence]) -> str | None:
    """As in "It could be that Kofi cannot park, and Kofi does not have a permit." """
    if not (step.formula and step.counterexample):
        return None
    rules = [premise.formula for premise in premises if premise.formula]
    facts = _bearing_on(step.formula, step.counterexample, rules)
    named = constants(step.formula).union(*map(constants, rules))
    wording = " ".join([step.text, *(premise.text for premise in premises)])
    clauses = [_with_article(to_clause(fact), wording) for fact in _unnamed(facts, named)]
    return f"It could be that {', and '.join(clauses)}." if clauses else None


def _bearing_on(formula: Formula, scenario: Scenario, rules: Iterable[Formula]) -> list[Formula]:
    """How the formula fails, and then the conditions that would have made it hold."""
    symbols = predicates(formula)
    conditions = {name for rule in rules for name in _conditions(rule, symbols)} - symbols
    things = constants(formula) | constants(scenario[0])
    about = [fact for fact in scenario if constants(fact) & things or not constants(fact)]
    own = [fact for fact in about if predicates(fact) <= symbols]
    near = [fact for fact in about if predicates(fact) & conditions and constants(fact) <= things]
    return [*own, *near[:_MAX_CONDITIONS]][:MAX_FACTS]


def _conditions(rule: Formula, symbols: set[str]) -> set[str]:
    match rule:
        case Quantified(body=body):
            return _conditions(body, symbols)
        case Compound(Connective.IMPLIES, condition, outcome):
            return predicates(condition) if predicates(outcome) & symbols else set()
    return predicates(rule) if predicates(rule) & symbols else set()


def _unnamed(facts: Sequence[Formula], named: set[str]) -> Iterator[Formula]:
    """The one thing that the solver made up becomes "something", and then "it"."""
    made_up = {name for fact in facts for name in constants(fact)} - named
    words = iter(["something"])

    def reword(node: Node) -> Node:
        is_it = isinstance(node, Function) and made_up == {node.name}
        return Variable(next(words, "it")) if is_it else node

    return (rewrite(fact, reword) for fact in facts)


def _with_article(clause: str, wording: str) -> str:
    """A symbol does not show that it is a noun, but "a pilot" and "every pilot" do."""
    complement = _COMPLEMENT.search(clause)
    if not complement:
        return clause
    noun = complement["words"]
    used = re.search(rf"\b(an?|every|each) {noun}{_ENDS_NOUN}", wording.lower())
    if not used:
        return clause
    article = used[1] if used[1] in ("a", "an") else "an" if noun[0] in "aeiou" else "a"
    return f"{clause[: complement.start('words')]}{article} {noun}"
