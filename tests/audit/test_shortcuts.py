"""Each way of sparing the solver, against the plain check of every line."""

from random import Random

import pytest

from logictrack_vllm.audit.hints import MAX_STEPS, next_steps
from logictrack_vllm.audit.trace import Step
from logictrack_vllm.audit.verdicts import check_conclusion
from logictrack_vllm.logic import solver
from logictrack_vllm.logic.decision import Outcomes, Remembering
from logictrack_vllm.logic.formula import Compound, Connective, Not
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import Satisfiable, SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.logic.shape import plainly_equivalent
from logictrack_vllm.logic.sorts import SortError
from logictrack_vllm.logic.text import to_text
from tests.audit.test_hints import ledger_of
from tests.logic.problems import lines, pigeons
from tests.logic.test_properties import day_or_count, formula, literal


@pytest.fixture
def pool():
    with SolverPool(threads=1, timeout=20) as pool:
        yield pool


@pytest.fixture
def fit(pool, monkeypatch):
    """Whether formulas can all be true, by Z3 on every one, with its quantifiers."""

    async def fit(*formulas):
        with monkeypatch.context() as patch:
            patch.setattr(solver, "relevant", dict)
            patch.setattr(solver, "few_things", lambda *_: ())
            outcome = await pool.check(dict(enumerate(formulas)), scenario=False)
        assert not isinstance(outcome, Undecided)
        return isinstance(outcome, Satisfiable)

    return fit


def fact(rng, subjects="ab"):
    subject = rng.choice(subjects)
    if rng.random() < 0.1:
        return f"age({subject}) {rng.choice('<=>')} {rng.randrange(3)}"
    atom = rng.choice([f"p{rng.randrange(5)}({subject})"] * 5 + [f"r({subject}, b)"])
    return "not " * (rng.random() < 0.2) + atom


def rule(rng):
    first, second, third = (fact(rng, "xxxa") for _ in range(3))
    joint = rng.choice(["and", "and", "or", "xor"])
    shapes = [f"{first} -> {second}", f"{first} {joint} {second} -> {third}"]
    return "forall x. " + rng.choice([*shapes, *shapes, f"{first} -> {second} {joint} {third}"])


def premises(rng):
    odd = [to_text(formula(rng, 2, literal=rng.choice([literal, day_or_count])))]
    return [*(rule(rng) for _ in range(5)), fact(rng), fact(rng), *odd * (rng.random() < 0.4)]


async def test_leaving_lines_out_changes_no_outcome_and_cores_are_minimal(pool, fit):
    rng, clashes = Random(0), 0
    for _ in range(150):
        problem = lines(*premises(rng), fact(rng), fact(rng))
        outcome = await pool.check(problem, scenario=False)
        assert isinstance(outcome, Satisfiable) == await fit(*problem.values())
        if isinstance(outcome, Unsatisfiable):
            clashes += 1
            core = [problem[name] for name in outcome.core]
            assert not await fit(*core)
            assert all([await fit(*core[:n], *core[n + 1 :]) for n in range(len(core))])
    assert clashes > 30


async def test_a_step_gets_the_verdict_of_the_whole_ledger_whatever_it_cites(pool, fit):
    rng, seen = Random(1), set()
    for _ in range(50):
        ledger = await ledger_of(premises(rng), fact(rng)).checked(pool)
        for _ in range(0 if ledger.obstacle else 4):
            step, trusted = parse(fact(rng)), ledger.trusted
            verdict = await check_conclusion(pool, ledger, step, rng.sample(list(trusted), 5))
            seen.add(verdict.status)
            assert (verdict.status == "contradicted") != await fit(*trusted.values(), step)
            if verdict.status == "unsupported":
                assert await fit(*trusted.values(), Not(step), *verdict.counterexample)
            elif verdict.status != "contradicted":
                assert not await fit(*map(trusted.get, verdict.uses), Not(step))
            if verdict.status == "verified":
                ledger = ledger.add(
                    Step(id=ledger.next_id, text="", formula=step, status="verified")
                )
    assert seen >= {"verified", "unsupported", "contradicted", "redundant"}


async def test_lines_that_clash_only_in_other_sorts_prove_nothing(pool):
    """Alone, P1 and P2 clash. Beside P3, `a` and `b` are numbers, of which P1 says nothing."""
    ledger = ledger_of(["forall x, y. x = y", "a != b", "a > 0"])
    verdict = await check_conclusion(pool, ledger, parse("rich(jo)"), ["P1", "P2"])
    assert verdict.status == "unsupported"


async def test_a_step_whose_sorts_make_the_premises_clash_is_not_verified(pool):
    ledger = await ledger_of(["forall x. x = a", "p"]).checked(pool)
    assert (await check_conclusion(pool, ledger, parse("p or a > 0"), ["P2"])).status == "undecided"


async def test_a_line_that_is_left_out_still_makes_dates_whole_and_shows_its_faults(pool):
    dated = lines("a > b", "a < b + 1", "b = 2027-02-15 -> spare")
    assert await pool.check(dated, scenario=False) == Unsatisfiable(tuple(dated))
    with pytest.raises(SortError):
        await pool.check(lines("age(a)", "age(a) > 1"), scenario=False)


async def test_what_is_plainly_equivalent_or_not_is_so_to_the_solver(fit):
    rng, seen = Random(2), set()
    for _ in range(200):
        pair = [rng.choice([parse(fact(rng)), formula(rng, 1)]) for _ in range(2)]
        pair[1] = Not(Not(pair[0])) if rng.random() < 0.1 else pair[1]
        if (plain := plainly_equivalent(*pair)) is not None:
            seen.add(plain)
            assert plain != await fit(Compound(Connective.XOR, *pair))
    assert seen == {True, False}


async def test_following_the_next_steps_settles_the_claim(pool):
    rng, settled = Random(3), 0
    for _ in range(100):
        ledger = await ledger_of([*premises(rng), fact(rng)], fact(rng)).checked(pool)
        while (steps := await next_steps(pool, ledger, 20)) and not steps[0].open:
            assert len(steps) <= MAX_STEPS
            for each in reversed(steps):
                verdict = await check_conclusion(pool, ledger, each.formula, each.lines)
                assert verdict.status == "verified"
            step = Step(id=ledger.next_id, text="", formula=each.formula, status="verified")
            ledger = ledger.add(verdict.marking(step, None))
        assert steps or ledger.settled or ledger.obstacle
        settled += ledger.settled
    assert settled > 10


async def test_an_outcome_is_remembered_but_a_time_out_is_not():
    with SolverPool(threads=1, timeout=0.2) as pool:
        remembering = Remembering(pool, Outcomes())
        assert isinstance(await remembering.check(pigeons(12, 11)), Undecided)
        assert not remembering.outcomes
        clash = await remembering.check(lines("a", "not a"))
    assert await remembering.check(lines("a", "not a")) == clash


async def test_a_spare_line_in_the_first_core_is_dropped(pool):
    rules = "forall x. p(a) -> q(x)", "forall x. p(x) -> not q(x)"
    outcome = await pool.check(lines(rules[0], "p(b)", rules[1], "p(a)"), scenario=False)
    assert outcome == Unsatisfiable(("P1", "P3", "P4"))
