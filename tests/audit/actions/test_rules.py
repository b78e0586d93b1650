"""Each rule's schema, and that no schema proves what does not follow."""

from random import Random

import pytest

from logictrack_vllm.audit.actions.rules import Inference, attempted, fitting
from logictrack_vllm.logic.formula import Atom, Compound, Connective, Function, Not, Quantified
from logictrack_vllm.logic.formula import Quantifier as Q
from logictrack_vllm.logic.formula import Variable as V
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import Unsatisfiable

SCHEMAS = [
    ("modus_ponens", "a -> b; a", "b"),
    ("modus_ponens", "forall x. p(x) and not q(x) -> r(x); p(m); not q(m)", "r(m)"),
    ("modus_ponens", "a -> (b xor c); a; b", "not c"),
    ("modus_ponens", "forall x, y. l(x, y) -> l(y, x); l(m, n)", "l(n, m)"),
    ("modus_tollens", "a -> not b; b", "not a"),
    ("modus_tollens", "(a xor b) -> c; not c; a", "b"),
    ("disjunctive_syllogism", "a or b or c; not a; not c", "b"),
    ("conjunctive_syllogism", "not (a and b); b", "not a"),
    ("conjunction_elimination", "a and b and c", "b"),
    ("exclusive_elimination", "a xor b; a", "not b"),
    ("biconditional_elimination", "a <-> b; not b", "not a"),
    ("de_morgan", "not (a or b)", "not b and not a"),
    ("de_morgan", "not exists x. p(x)", "forall y. not p(y)"),
    ("conjunction_introduction", "b; a", "a and b"),
    ("disjunction_introduction", "not a; not b", "not (a or b)"),
    ("exclusive_introduction", "a; not b", "a xor b"),
    ("implication_introduction", "not a", "a -> b"),
    ("biconditional_introduction", "a; b", "a <-> b"),
    ("hypothetical_syllogism", "∀x (p(x) → q(x)); ∀y (q(y) → r(y))", "∀z (p(z) → r(z))"),
    ("contraposition", "a -> not b", "b -> not a"),
    ("universal_instantiation", "forall x. p(x) -> q(x)", "p(m) -> q(m)"),
    ("existential_introduction", "p(m); q(m)", "exists x. p(x) and q(x)"),
    ("existential_elimination", "∃x (p(x) ∧ q(x)); ∀x (q(x) → r(x))", "∃x (p(x) ∧ r(x))"),
    ("arithmetic", "age(m) = 30", "age(m) >= 18"),
    ("reiteration", "not not (a or b)", "b or a"),
]
ALSO = {"not (a and b); b": ["de_morgan"], "not (a or b)": ["conjunction_introduction"]}


def read(lines, conclusion):
    return [parse(line) for line in lines.split(";")], parse(conclusion)


@pytest.mark.parametrize(("rule", "lines", "conclusion"), SCHEMAS)
def test_a_step_fits_its_own_rule_and_no_other(rule, lines, conclusion):
    assert fitting(*read(lines, conclusion)) == {rule, *ALSO.get(lines, ())}


def test_every_rule_has_an_example():
    assert {rule for rule, *_ in SCHEMAS} == set(Inference) - {Inference.OPEN}


@pytest.mark.parametrize(
    ("lines", "conclusion"),
    [
        ("a -> b; b", "a"),
        ("a -> b; not a", "not b"),
        ("a or b; a", "not b"),
        ("a -> b; b -> c; a", "c"),
        ("forall x. p(x) -> q(x); p(m)", "q(n)"),
        ("p(m)", "forall x. p(x)"),
        ("exists x. p(x); exists x. q(x)", "exists x. p(x) and q(x)"),
        ("forall x. exists y. l(x, y)", "exists y. forall x. l(x, y)"),
    ],
)
def test_a_fallacy_or_two_steps_in_one_fit_no_rule(lines, conclusion):
    assert fitting(*read(lines, conclusion)) == set()


def test_a_wrong_step_still_has_the_rule_that_it_attempts():
    assert attempted(*read("p(n); forall x. p(x) -> q(x)", "q(m)")) is Inference.MODUS_PONENS
    assert attempted(*read("a -> b; b", "a")) is Inference.MODUS_TOLLENS


def test_many_variables_and_things_are_matched_in_bounded_work():
    variables = ", ".join("abcdefghijkl")
    facts = " and ".join(f"r({', '.join([f't{n}'] * 12)})" for n in range(10))
    rule = f"forall {variables}. r({variables}) -> s(a)"
    assert fitting(*read(f"{rule}; {facts}", "u(t0)")) == set()


def formula(chance, depth, scope=()):
    match chance.randrange(5) if depth else None:
        case 0:
            return Not(formula(chance, depth - 1, scope))
        case 1:
            name = chance.choice("xy")
            body = formula(chance, depth - 1, (*scope, name))
            return Quantified(chance.choice(list(Q)), name, body)
        case 2 | 3:
            sides = (formula(chance, depth - 1, scope) for _ in range(2))
            return Compound(chance.choice(list(Connective)), *sides)
    return Atom(chance.choice("pq"), (chance.choice([Function("m"), *map(V, scope * 2)]),))


async def test_whatever_fits_a_rule_follows(pool):
    chance, seen = Random(0), set()
    for _ in range(2500):
        *lines, conclusion = (formula(chance, depth) for depth in (3, 1, 2))
        if rules := fitting(lines, conclusion):
            seen |= rules
            doubted = {"1": lines[0], "2": lines[1], "goal": Not(conclusion)}
            assert isinstance(await pool.check(doubted, scenario=False), Unsatisfiable), doubted
    assert len(seen) >= 16
