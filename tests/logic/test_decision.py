import pytest

from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from tests.logic.problems import chain, lines, pigeons

PILOTS = ("forall x. pilot(x) -> worker(x)", "tall(bo)", "pilot(mara)")


@pytest.mark.parametrize(
    ("premises", "claim", "result", "uses"),
    [
        (PILOTS, "worker(mara)", Result.TRUE, ("P1", "P3")),
        (PILOTS, "not exists x. worker(x)", Result.FALSE, ("P1", "P3")),
        ((*PILOTS, "not worker(mara)"), "tall(bo)", Result.INCONSISTENT, ("P1", "P3", "P4")),
        ((), "0.1 + 0.2 = 0.3", Result.TRUE, ()),
        (PILOTS, "mara != mara", Result.FALSE, ()),
    ],
)
async def test_a_result_names_just_the_premises_it_needs(pool, premises, claim, result, uses):
    assert await decide(pool, lines(*premises), parse(claim)) == Decision(result, uses)


async def test_unknown_comes_with_a_scenario_each_way(pool):
    decision = await decide(pool, lines(*PILOTS), parse("worker(bo)"))
    assert decision.result is Result.UNKNOWN
    assert decision.holds[0] == parse("worker(bo)")
    assert decision.fails[0] == parse("not worker(bo)")


async def test_different_constants_may_name_one_thing(pool):
    assert (await decide(pool, {}, parse("mara != bo"))).result is Result.UNKNOWN


async def test_any_string_can_be_an_id(pool):
    premises = {"?": parse("a"), "": parse("a -> b"), "l0 )": parse("b -> c")}
    assert (await decide(pool, premises, parse("c"))).uses == tuple(premises)


async def test_a_chain_of_200_rules_is_decided(pool):
    premises = lines(*chain(200))
    assert await decide(pool, premises, parse("p200(a)")) == Decision(Result.TRUE, tuple(premises))


@pytest.mark.parametrize(
    "rules",
    [
        ["forall x. p(x) -> p(f(x))"],
        ["forall x. p(x) -> q(f(x)) and q(g(x))", "forall x. q(x) -> p(h(x))"],
        ["forall x. p(x) -> exists y. parent(y, x)", "forall x, y. parent(x, y) -> p(x)"],
    ],
)
async def test_rules_that_never_stop_applying_are_still_decided(pool, rules):
    premises = lines(*rules, *chain(30), "p(b)")
    assert (await decide(pool, premises, parse("rich(b)"))).result is Result.UNKNOWN
    assert (await decide(pool, premises, parse("p30(a)"))).result is Result.TRUE


async def test_nothing_is_true_until_the_premises_are_shown_consistent():
    with SolverPool(timeout=0.2) as pool:
        decision = await decide(pool, {**pigeons(12, 11), "fact": parse("a")}, parse("a"))
    assert decision.result is Result.UNDECIDED
    assert "time limit of 0.2 s" in decision.reason
