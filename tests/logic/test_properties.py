import asyncio
from contextlib import suppress
from fractions import Fraction
from functools import partial

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic import cvc5_solver
from logictrack_vllm.logic.decision import Result, decide, only_value
from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Connective,
    FormulaError,
    Function,
    Not,
    Number,
    Operator,
    Quantified,
    Quantifier,
    Relation,
    Variable,
    Whole,
)
from logictrack_vllm.logic.parser import parse, parse_typed
from logictrack_vllm.logic.text import to_text

satisfiable = partial(cvc5_solver.satisfiable, timeout=2)

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
randoms = st.randoms(use_true_random=True)

RESULTS = {
    (True, True): Result.UNKNOWN,
    (True, False): Result.TRUE,
    (False, True): Result.FALSE,
    (False, False): Result.INCONSISTENT,
}
TOKENS = [
    "forall",
    "not",
    "and",
    "or",
    "->",
    "<->",
    "1.5",
    "x.",
    "2027-02-15",
    "is whole",
    *"∀=<+-*/(()),.xxpf0’_$",
]


def thing(rng, scope):
    named = rng.choice([Function("a"), Function("b"), *map(Variable, scope * 3)])
    return Function("boss", (named,)) if rng.random() < 0.05 else named


def numeral(rng):
    return Number(Fraction(rng.choice([-7, -1, 1, 2, 5]), rng.choice([1, 1, 3, 4])))


def quantity(rng, scope):
    match rng.randrange(6):
        case 0:
            operator = rng.choice([Operator.PLUS, Operator.MINUS])
            return Arithmetic(operator, quantity(rng, scope), quantity(rng, scope))
        case 1:
            operator = rng.choice([Operator.TIMES, Operator.DIVIDE])
            return Arithmetic(operator, Function("age", (thing(rng, scope),)), numeral(rng))
        case 2:
            return numeral(rng)
    return Function("age", (thing(rng, scope),))


def literal(rng, scope):
    match rng.randrange(8):
        case 0:
            bound = Arithmetic(Operator.PLUS, Function("limit"), numeral(rng))
            return Comparison(rng.choice(list(Relation)), quantity(rng, scope), bound)
        case 1:
            relation = rng.choice([Relation.EQUAL, Relation.UNEQUAL])
            return Comparison(relation, thing(rng, scope), thing(rng, scope))
        case 2:
            return Atom("r", (thing(rng, scope), thing(rng, scope)))
    return Atom(rng.choice("pq"), (thing(rng, scope),))


def day_or_count(rng, scope):
    """Bounds lie close together, so that being whole often decides."""
    if rng.random() < 0.2:
        return Whole(rng.choice([Function("n"), Function("kids", (thing(rng, scope),))]))
    who = to_text(Atom("p", (thing(rng, scope),)))[1:]
    kind = rng.choice(
        [
            ["start", "start + 1", f"due{who}", "2027-02-15", "2027-02-17"],
            ["n", f"kids{who}", "1", "3"],
        ]
    )
    left, right = rng.sample(kind, 2)
    parsed = parse(f"forall x, y. {left} {rng.choice(list(Relation))} {right}")
    return parsed.body.body


def formula(rng, depth, scope=(), literal=literal):
    """The vocabulary is small, so that formulas often bear on each other."""
    match rng.randrange(6) if depth else None:
        case 0:
            return Not(formula(rng, depth - 1, scope, literal))
        case 1 | 2:
            name = rng.choice("xy")
            body = formula(rng, depth - 1, (*scope, name), literal)
            return Quantified(rng.choice(list(Quantifier)), name, body)
        case 3 | 4:
            sides = [formula(rng, depth - 1, scope, literal) for _ in range(2)]
            return Compound(rng.choice(list(Connective)), *sides)
    return literal(rng, scope)


@settings(seeded, max_examples=500)
@given(randoms)
def test_printed_text_parses_back_to_the_same_tree(rng):
    tree = formula(rng, depth=5)
    assert parse(to_text(tree)) == tree
    assert parse_typed(to_text(tree)) == tree
    assert to_english(tree).endswith(".")


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(TOKENS), max_size=9).map(" ".join) | st.text())
def test_any_text_is_parsed_or_refused_with_a_formula_error(text):
    with suppress(FormulaError):
        assert parse(to_text(parse(text))) == parse(text)


@settings(seeded, max_examples=200)
@given(rng=randoms)
def test_cvc5_agrees_with_the_result_the_core_and_the_scenarios(pool, rng):
    premises = {f"P{n}": formula(rng, depth=3) for n in range(rng.randint(2, 6))}
    claim = formula(rng, depth=2)
    ways = tuple(satisfiable([*premises.values(), way]) for way in (claim, Not(claim)))
    assume(None not in ways)

    decision = asyncio.run(decide(pool, premises, claim))

    assert decision.result is RESULTS[ways]
    if decision.result is Result.UNKNOWN:
        assert satisfiable([*premises.values(), claim, *decision.holds]) is not False
        assert satisfiable([*premises.values(), Not(claim), *decision.fails]) is not False
        return
    against = {Result.TRUE: [Not(claim)], Result.FALSE: [claim]}.get(decision.result, [])
    core = [premises[line] for line in decision.uses]
    assert satisfiable(core + against) is not True
    for spare in range(len(core)):
        assert satisfiable(core[:spare] + core[spare + 1 :] + against) is not False


@settings(seeded, max_examples=100)
@given(rng=randoms)
def test_cvc5_agrees_on_dates_and_whole_numbers(pool, rng):
    *given, claim = (formula(rng, 1, literal=day_or_count) for _ in range(rng.randint(3, 7)))
    premises = {f"P{n}": each for n, each in enumerate(given)}
    ways = tuple(satisfiable([*given, way]) for way in (claim, Not(claim)))
    assume(None not in ways)

    decision = asyncio.run(decide(pool, premises, claim))

    assert decision.result is RESULTS[ways]
    if decision.result is Result.UNKNOWN:
        assert satisfiable([*given, claim, *decision.holds]) is not False
        return
    either = Compound(Connective.OR, claim, Not(claim))
    against = {Result.TRUE: Not(claim), Result.FALSE: claim}.get(decision.result, either)
    assert satisfiable([*(premises[line] for line in decision.uses), against]) is not True


@settings(seeded, max_examples=50)
@given(low=st.integers(-9, 9), width=st.integers(0, 7), size=st.integers(1, 4))
def test_the_only_value_is_the_one_that_counting_finds(pool, low, width, size):
    texts = ["n is whole", f"{size} * n > {low}", f"{size} * n < {low + width}"]
    fitting = [Number(Fraction(n)) for n in range(-20, 20) if low < size * n < low + width]

    decision, value = asyncio.run(only_value(pool, {t: parse(t) for t in texts}, Function("n")))

    results = {0: Result.INCONSISTENT, 1: Result.TRUE}
    assert decision.result is results.get(len(fitting), Result.UNKNOWN)
    assert value == (fitting[0] if len(fitting) == 1 else None)
