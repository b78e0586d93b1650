"""A counterexample in one sentence: the few facts that bear on a step, in the problem's words."""

from collections.abc import Iterable, Sequence
from itertools import chain, repeat

from logictrack_vllm.audit.trace import Rejected, Scenario, Sentence, Step
from logictrack_vllm.english.readback import ReadBack
from logictrack_vllm.english.wording import Wording
from logictrack_vllm.logic.formula import (
    Compound,
    Connective,
    Formula,
    Function,
    Quantified,
    constants,
    predicates,
)

MAX_FACTS = 4
_MAX_CONDITIONS = 2


def explain(step: Step | Rejected, premises: Sequence[Sentence]) -> str | None:
    """As in "It could be that Kofi cannot park, and Kofi does not have a permit." """
    if not (step.formula and step.counterexample):
        return None
    rules = [premise.formula for premise in premises if premise.formula]
    facts = _bearing_on(step.formula, step.counterexample, rules)
    named = constants(step.formula).union(*map(constants, rules))
    made_up = [Function(name) for name in {name for f in facts for name in constants(f)} - named]
    wording = Wording("\n".join([step.text, *(premise.text for premise in premises)]))
    # The one thing that the solver made up becomes "something", and then "it".
    clauses = [
        ReadBack(wording, {each: word for each in made_up if len(made_up) == 1}).clause(fact)
        for fact, word in zip(facts, chain(["something"], repeat("it")), strict=False)
    ]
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
