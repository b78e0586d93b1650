from dataclasses import replace

from logictrack_benchmarks.data import IS_IT_TRUE, Row, gold_logic
from logictrack_benchmarks.gold import templates
from logictrack_benchmarks.harness.damage import StepDamage, is_as_meant, threshold_trials, trials


def row(*premises, claim="The dog is red."):
    return Row("proofwriter", "1", IS_IT_TRUE, "True", {}, premises, claim)


async def texts(pool, row):
    return {trial.damage: trial.text for trial in await trials(pool, row, seed=0)}


async def test_a_templated_step_is_damaged_in_each_way(pool):
    story = row("The cat is big.", "If something is big then it chases the dog.")
    assert await texts(pool, story) == {
        None: "The cat chases the dog.",
        StepDamage.NEGATION: "The cat does not chase the dog.",
        StepDamage.NAME: "The dog chases the dog.",
        StepDamage.CONVERSE: "If something chases the dog, then it is big.",
        StepDamage.PREMISE: "The cat chases the dog.",
    }
    assert all(templates.read(t.text) == t.formula for t in await trials(pool, story, seed=0))


async def test_a_published_step_takes_its_words_from_the_sentences(pool):
    premises = ("Ada does not keep bees.", "If Ada does not keep bees, then she has a garden.")
    formulas = ("not bee(Ada)", "not bee(Ada) -> garden(Ada)")
    logic = gold_logic(premises, formulas, None, None)
    found = await texts(pool, replace(row(*premises), benchmark="proverqa", logic=logic))
    assert found[None] == "Ada has a garden."
    assert found[StepDamage.NEGATION] == "Ada does not have a garden."
    assert found[StepDamage.NAME] == "Morgan has a garden."


async def test_damage_that_still_follows_is_left_out(pool):
    rules = ("Big things are red.", "Red things are big.", "All big things are red.")
    story = row("Bob is big.", "Ann is big.", *rules, claim="Bob is red.")
    found = {trial.damage: trial for trial in await trials(pool, story, seed=0)}
    assert StepDamage.CONVERSE not in found
    assert found[StepDamage.NAME].text == "Morgan is red."
    assert found[StepDamage.PREMISE].dropped not in rules


async def test_premises_that_clash_give_no_steps(pool):
    assert not await texts(pool, row("Bob is big.", "Bob is not big.", "Big things are red."))


async def test_each_threshold_problem_has_a_correct_step_and_a_damaged_one(pool):
    for number in range(24):
        correct, damaged = threshold_trials(number, seed=0)
        assert (correct.damage, damaged.damage) == (None, StepDamage.NUMBER)
        assert await is_as_meant(pool, correct) and await is_as_meant(pool, damaged)
