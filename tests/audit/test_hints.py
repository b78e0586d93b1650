import pytest

from logictrack_vllm.audit.hints import NextStep, next_steps
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Step
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.text import to_text

CHAIN = [
    "forall x. c(x) -> d(x)",
    "forall x. a(x) -> other(x)",
    "forall x. b(x) -> c(x)",
    "forall x. a(x) -> b(x)",
    "a(bo)",
    "a(jo)",
]


def ledger_of(premises, claim=None, steps=(), options=()):
    def given(name, formula):
        return Given(id=name, text=formula, formula=formula)

    ledger = Ledger(
        tuple(given(f"P{n}", each) for n, each in enumerate(premises, 1)),
        claim and given(None, claim),
        tuple(map(given, "ABC", options)),
    )
    for step in steps:
        ledger = ledger.add(Step(id=ledger.next_id, text=step, formula=step, status="verified"))
    return ledger


async def hint(*problem, **more):
    with SolverPool() as pool:
        steps = await next_steps(pool, ledger_of(*problem, **more), 30)
    return " ".join(steps[0].lines if steps else ())


async def steps_of(*problem):
    with SolverPool() as pool:
        steps = await next_steps(pool, ledger_of(*problem), 30)
    return [f"{' '.join(each.lines)}: {each.formula and to_text(each.formula)}" for each in steps]


@pytest.mark.parametrize("claim", ["d(jo)", "not d(jo)"])
@pytest.mark.parametrize(
    ("steps", "lines"),
    [
        ([], "P4 P6"),
        (["b(bo)"], "P4 P6"),
        (["b(jo)"], "P3 S1"),
        (["b(jo)", "c(jo)"], "P1 S2"),
    ],
)
async def test_the_hint_is_the_next_step_whichever_way_the_claim_goes(claim, steps, lines):
    assert await hint(CHAIN, claim, steps) == lines


async def test_a_rule_may_be_used_backwards():
    assert await hint([*CHAIN[:4], "not d(jo)"], "a(jo)") == "P1 P5"


async def test_a_rule_may_be_needed_twice():
    premises = ["forall x. forall y. p(x) and r(x, y) -> p(y)", "p(a)", "r(a, b)", "r(b, c)"]
    assert await hint(premises, "p(c)") == "P1 P2 P3"
    assert await hint(premises, "p(c)", ["p(b)"]) == "P1 P4 S1"


async def test_a_syllogism_goes_two_rules_at_a_time():
    claim = "forall x. a(x) -> d(x)"
    assert await hint(CHAIN[:4], claim) == "P1 P3"
    assert await hint(CHAIN[:4], claim, ["forall x. b(x) -> d(x)"]) == "P4 S1"


async def test_options_are_led_toward_the_one_that_follows():
    assert await hint(CHAIN, options=["e(jo)", "c(bo)"]) == "P4 P5"
    assert await hint(CHAIN, steps=["b(bo)"], options=["e(jo)", "b(bo)"]) == ""


@pytest.mark.parametrize("claim", ["e(jo)", None])
async def test_an_open_claim_or_question_gets_no_lines(claim):
    assert await hint(CHAIN, claim) == ""


AMOUNTS = ["forall x. cost(x) > 50 -> big(x)", "forall x. big(x) -> fee(x) = 5", "cost(jo) = 70"]
CASES = ["a or b", "a -> c", "b -> c"]


@pytest.mark.parametrize(
    ("premises", "claim", "steps", "expected"),
    [
        (CHAIN, "not b(jo)", [], ["P4 P6: b(jo)"]),
        (CHAIN, "c(jo) and other(bo)", [], ["P4 P6: b(jo)", "P2 P5: other(bo)"]),
        (CHAIN, "exists x. b(x)", ["b(jo)"], ["S1: exists x. b(x)"]),
        (CHAIN, "a(jo)", [], ["P6: a(jo)"]),
        (["a xor b", "a", "b or c"], "c", [], ["P1 P2: not b"]),
        (AMOUNTS, "fee(jo) = 5", [], ["P1 P3: big(jo)"]),
        (AMOUNTS, "fee(jo) = 5", ["big(jo)"], ["P2 S1: fee(jo) = 5"]),
        (CASES, "not c", [], ["P1 P2 P3: c"]),
        (CHAIN[:4], "forall x. a(x) -> d(x)", [], ["P1 P3: None"]),
    ],
)
async def test_next_steps_say_what_to_conclude(premises, claim, steps, expected):
    assert await steps_of(premises, claim, steps) == expected


async def test_an_open_claim_is_the_one_step():
    with SolverPool() as pool:
        steps = await next_steps(pool, ledger_of(CHAIN, "e(jo)"), 30)
    assert steps == (NextStep((), parse("e(jo)"), open=True),)


async def test_a_rule_with_very_many_uses_does_not_hold_up_the_hint():
    rule = "forall x, y, z. p(x) and p(y) and p(z) -> r(x, y, z)"
    steps = await steps_of([rule, *(f"p(c{n})" for n in range(40))], "r(c39, c38, c37)")
    assert steps == ["P1 P39 P40 P41: r(c39, c38, c37)"]
