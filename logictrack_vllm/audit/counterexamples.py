"""A counterexample in one sentence: the few facts that bear on a step, in the problem's words."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, repeat
from typing import Protocol

from logictrack_vllm.english.glossary import USER
from logictrack_vllm.english.readback import ReadBack
from logictrack_vllm.english.tokens import symbol_words
from logictrack_vllm.english.wording import Wording
from logictrack_vllm.logic.formula import (
    Compound,
    Connective,
    Formula,
    Function,
    Quantified,
    Term,
    constants,
    predicates,
    walk,
)

MAX_FACTS = 4
_MAX_CONDITIONS = 2
# Most of the cost. A line has a scenario each way, and a trace is written more than once.
_wording = lru_cache(maxsize=16)(Wording)

Scenario = Sequence[Formula]


class _Worded(Protocol):
    """A premise, a step or what is asked. A trace's own classes import this module."""

    @property
    def text(self) -> str: ...
    @property
    def formula(self) -> Formula | None: ...


class _Failed(_Worded, Protocol):
    @property
    def counterexample(self) -> Scenario: ...


def explain(step: _Failed, premises: Sequence[_Worded]) -> str | None:
    """As in "It could be that Kofi cannot park, and Kofi does not have a permit." """
    return described(step.counterexample, step, premises)


def described(scenario: Scenario, line: _Worded, premises: Sequence[_Worded]) -> str | None:
    """A scenario in which the line is true, or one in which it is false."""
    if not (line.formula and scenario):
        return None
    rules = [premise.formula for premise in premises if premise.formula]
    facts = _bearing_on(line.formula, scenario, rules)
    named = constants(line.formula).union(*map(constants, rules))
    made_up = [Function(name) for name in {name for f in facts for name in constants(f)} - named]
    text = "\n".join([line.text, *(premise.text for premise in premises)])
    wording, yours = _wording(text), {} if f"the {USER}" in text.lower() else _yours(facts)
    # The one thing that the solver made up becomes "something", and then "it".
    clauses = [
        ReadBack(wording, yours | {e: word for e in made_up if len(made_up) == 1}).clause(fact)
        for fact, word in zip(facts, chain(["something"], repeat("it")), strict=False)
    ]
    return f"It could be that {', and '.join(clauses)}." if clauses else None


def _yours(facts: Iterable[Formula]) -> dict[Term, str]:
    """Under a rule set, whoever asks is spoken to."""
    user = Function(USER)
    terms = (node for fact in facts for node in walk(fact) if isinstance(node, Function))
    own = (each for each in terms if each.args == (user,))
    called: dict[Term, str] = {e: " ".join(["your", *symbol_words(e.name)]) for e in own}
    return called | {user: "you"}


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
