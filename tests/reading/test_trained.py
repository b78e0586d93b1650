"""A trained translator, for the sentences that the grammar leaves."""

import asyncio

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading import shorthand
from logictrack_vllm.reading.formulas import Caches, Formulas
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem, ReadBy, Statement
from logictrack_vllm.reading.translator import Models
from logictrack_vllm.settings import Settings


class Sampled:
    """Each prompt has its replies: the greedy one, and then one a seed, the last repeating."""

    version = "1"

    def __init__(self, replies):
        self.replies = replies
        self.asked = []
        self.waiting = self.most_waiting = 0

    async def reply(self, messages, *, grammar, max_tokens, seed):
        task = messages[-1]["content"]
        self.asked.append((task, seed))
        self.waiting += 1
        self.most_waiting = max(self.most_waiting, self.waiting)
        await asyncio.sleep(0)
        self.waiting -= 1
        reply = self.replies[task][min(seed or 0, len(self.replies[task]) - 1)]
        if isinstance(reply, Exception):
            raise reply
        return reply


async def read(model, *sentences, repairs=0, strict=1):
    """The general model knows nothing, so asking it fails the test."""
    premises = (each if isinstance(each, Statement) else Statement(each) for each in sentences)
    problem = Problem(tuple(premises), Statement("Zed is tall."))
    settings = Settings(reading="literal", repairs=repairs, strict=strict)
    with SolverPool(threads=1) as pool:
        formulas = Formulas(Models(Sampled({}), model, pool, settings), Caches())
        return await formulas.by_model(problem, await formulas.plainly(problem))


async def premises(model, *sentences, **settings):
    return (await read(model, *sentences, **settings)).problem.premises


async def test_only_what_is_not_plain_is_asked_for_and_all_at_once():
    model = Sampled(
        {
            "Mara never flies": ["~ fly( Mara)"],
            "Tom often sings": ["often sings( Tom)"],
        }
    )
    never, often = "Mara never flies.", "Tom often sings."
    rule, fact, again, _ = await premises(model, "All pilots fly.", never, never, often)
    assert (rule.read_by, fact.read_by) == (ReadBy.GRAMMAR, ReadBy.MODEL)
    assert rule.formula == parse("forall x. pilot(x) -> flies(x)")
    assert fact.formula == again.formula == parse("not flies(mara)")
    assert (model.most_waiting, len(model.asked)) == (2, 2)


async def test_a_translation_takes_a_reviewed_symbol():
    rule = Statement("Every pilot holds a licence.", parse("forall x. pilot(x) -> licensed(x)"))
    model = Sampled({"Mara never holds a licence": ["~ holds licence( Mara)"]})
    _, fact = await premises(model, rule, "Mara never holds a licence.")
    assert fact.formula == parse("not licensed(mara)")


async def test_a_refused_formula_is_sampled_again_with_the_same_prompt():
    model = Sampled({"Mara is never ill": ["ill( Mara)", "ill( Mara)", "~ ill( Mara)"]})
    [fact] = await premises(model, "Mara is never ill.", repairs=3)
    assert fact.formula == parse("not ill(mara)")
    assert model.asked == [("Mara is never ill", seed) for seed in (None, 1, 2)]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("often ill( Mara)", "leaves out the negation"),
        ("~ ill( Mara)", 'leaves out "often"'),
        ("~ often ill( Tom)", '"tom" is not in the sentence'),
    ],
)
async def test_a_formula_must_keep_the_sentences_words_and_negation(reply, reason):
    model = Sampled({"Mara is not often ill": [reply]})
    [fact] = await premises(model, "Mara is not often ill.", repairs=1)
    assert fact.formula is None and reason in fact.reason
    assert len(model.asked) == 2


async def test_a_sentence_that_is_too_long_costs_no_reply():
    [premise] = await premises(model := Sampled({}), f"Tom {'often ' * 300}sings.")
    assert (premise.formula, model.asked) == (None, [])


async def test_a_step_goes_to_the_adapter_once():
    model = Sampled({"Mara is never ill": ["~ ill( Mara)"]})
    translator = (await read(model, "Mara is a pilot.")).translator
    for _ in range(2):
        step = await translator.translate("Mara is never ill.")
    assert (step.formula, step.read_by) == (parse("not ill(mara)"), ReadBy.MODEL)
    assert len(model.asked) == 1


SENIOR = "@ x. senior pilot( x) -> often brave( x)"


@pytest.mark.parametrize(
    ("other", "reason", "fault"),
    [
        (SENIOR, None, False),
        ("@ x. senior pilot( x) -> often brave( x) & senior pilot( x)", None, False),
        ("@ x. often brave( x) -> senior pilot( x)", "disagree", False),
        ("@ x. pilot( x) -> often brave( x)", "was refused", False),
        (ModelError("down"), "down", True),
    ],
)
async def test_strict_mode_needs_equivalent_translations(other, reason, fault):
    model = Sampled({"every senior pilot is often brave": [SENIOR, SENIOR, other]})
    found = await read(model, "Every senior pilot is often brave.", strict=3)
    [rule] = found.problem.premises
    assert [seed for _, seed in model.asked] == [None, 1, 2]
    assert bool(found.fault) == fault
    if reason:
        assert rule.formula is None and reason in rule.reason
    else:
        assert rule.formula == shorthand.read(SENIOR)
