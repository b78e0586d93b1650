import pytest

from logictrack_vllm.audit.hints import next_lines
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Step
from logictrack_vllm.logic.pool import SolverPool

CHAIN = [
    "forall x. c(x) -> d(x)",
    "forall x. a(x) -> other(x)",
    "forall x. b(x) -> c(x)",
    "forall x. a(x) -> b(x)",
    "a(bo)",
    "a(jo)",
]


async def hint(premises, claim=None, steps=(), options=()):
    def given(name, formula):
        return Given(id=name, text=formula, formula=formula)

    ledger = Ledger(
        tuple(given(f"P{n}", each) for n, each in enumerate(premises, 1)),
        claim and given(None, claim),
        tuple(map(given, "ABC", options)),
    )
    for step in steps:
        ledger = ledger.add(Step(id=ledger.next_id, text=step, formula=step, status="verified"))
    with SolverPool() as pool:
        return " ".join(await next_lines(pool, ledger, 30))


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
