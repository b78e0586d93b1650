from logictrack_vllm.logic.scenario import MAX_FACTS
from logictrack_vllm.logic.text import to_text
from tests.logic.problems import lines


async def scenario(pool, *texts):
    return [to_text(fact) for fact in (await pool.check(lines(*texts))).scenario]


async def test_the_last_line_leads_and_numbers_have_values(pool):
    facts = await scenario(pool, "3 * age(mara) = 52", "tall(bo)", "not adult(mara)")
    assert facts[:2] == ["not adult(mara)", "age(mara) = 52/3"]


async def test_a_counterexample_to_a_rule_gets_a_name(pool):
    facts = await scenario(pool, "bird(tweety)", "not forall x. bird(x) -> flies(x)")
    assert facts[:2] == ["bird(some_x)", "not flies(some_x)"]


async def test_a_witness_never_takes_a_name_in_use(pool):
    assert "p(some_x_2)" in await scenario(pool, "not p(some_x)", "exists x. p(x)")


async def test_two_names_for_one_thing_are_pointed_out(pool):
    only_boss = "forall x. boss(x) -> x = ann"
    assert "bo = ann" in await scenario(pool, only_boss, "boss(bo)")


async def test_a_scenario_stays_short(pool):
    friends = [f"knows(c{n}, c{n + 1})" for n in range(100)]
    assert len(await scenario(pool, *friends, "forall x. knows(x, x)")) == MAX_FACTS


async def test_the_scenario_can_be_skipped(pool):
    assert (await pool.check(lines("p(a)"), scenario=False)).scenario == ()
