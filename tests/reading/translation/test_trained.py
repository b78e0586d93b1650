"""A trained translator, and strict mode."""

import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.reading.translation import shorthand
from logictrack_vllm.reading.translation.translator import PremiseCache, Translator
from logictrack_vllm.reading.translation.words import split
from tests.reading.translation.test_grammar import SEEDED, SENTENCES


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


async def translate(model, *sentences, repairs=0, agreement=1, trained=True, cache=None):
    premises = [each if isinstance(each, Statement) else Statement(each) for each in sentences]
    with SolverPool(threads=1) as pool:
        translator = Translator(
            model,
            pool,
            repairs=repairs,
            cache=cache or PremiseCache(1),
            trained=trained,
            agreement=agreement,
        )
        return (await translator.premises(premises))[0]


@pytest.mark.parametrize(
    ("sentence", "task", "formula", "reply"),
    [
        (
            "The bald eagle doesn't chase Dr. Ruiz.",
            "Bald Eagle does not chase Dr Ruiz",
            "not chase(bald_eagle, dr_ruiz)",
            " ~ chase( Bald Eagle, Dr Ruiz)",
        ),
        (
            "Anyone under eighteen must not drink.",
            "anyone < 18 must not drink",
            "forall x. age(x) < 18 -> must_not_drink(x)",
            " @ x. age( x) < 18 -> must not drink( x)",
        ),
    ],
)
def test_version_1_of_the_shorthand(sentence, task, formula, reply):
    words = split(sentence)
    assert [message["content"] for message in shorthand.prompt(words)] == ["", task]
    assert shorthand.write(parse(formula)) == reply
    assert shorthand.read(reply) == parse(formula)
    assert re.fullmatch(shorthand.grammar(words), reply)


@settings(SEEDED, max_examples=100)
@given(SENTENCES, st.data())
def test_whatever_the_grammar_allows_parses(sentence, data):
    if pattern := shorthand.grammar(split(sentence)):
        assert shorthand.read(data.draw(st.from_regex(pattern, fullmatch=True)))


@pytest.mark.parametrize("reply", ["pilot( Charles)", "nurse( Charlie)", "age( Charlie) = 3"])
def test_the_grammar_offers_only_the_sentences_words(reply):
    assert not re.fullmatch(shorthand.grammar(split("Charlie is a pilot.")), reply)


async def test_premises_are_asked_for_at_once_and_still_share_one_vocabulary():
    model = Sampled(
        {
            "all pilots fly": ["@ x. pilot( x) -> fly( x)"],
            "Mara flies": ["flies( Mara)"],
        }
    )
    _, fact, again = await translate(model, "All pilots fly.", "Mara flies.", "Mara flies.")
    assert fact.formula == again.formula == parse("fly(mara)")
    assert (model.most_waiting, len(model.asked)) == (2, 2)


async def test_a_translation_takes_a_reviewed_symbol():
    rule = Statement("Every pilot holds a licence.", parse("forall x. pilot(x) -> licensed(x)"))
    model = Sampled({"Mara holds a licence": ["holds licence( Mara)"]})
    _, fact = await translate(model, rule, "Mara holds a licence.")
    assert fact.formula == parse("licensed(mara)")


async def test_premises_that_clash_only_side_by_side_are_refused():
    model = Sampled({"Tom guards": ["guards( Tom)"], "Ann is a guard": ["guard( Ann)"]})
    first, second = await translate(model, "Tom guards.", "Ann is a guard.")
    assert first.formula and not second.formula
    assert "both what someone is and what they do" in second.reason


async def test_a_refused_formula_is_sampled_again_with_the_same_prompt():
    model = Sampled({"Mara is not ill": ["ill( Mara)", "ill( Mara)", "~ ill( Mara)"]})
    [fact] = await translate(model, "Mara is not ill.", repairs=3)
    assert fact.formula == parse("not ill(mara)")
    assert model.asked == [("Mara is not ill", seed) for seed in (None, 1, 2)]


async def test_a_sentence_that_no_formula_could_pass_costs_no_reply():
    model = Sampled({})
    [premise] = await translate(model, "Tom stays because it rains.")
    assert (premise.formula, premise.fault, model.asked) == (None, False, [])
    assert '"because"' in premise.reason


SENIOR = "@ x. senior pilot( x) -> brave( x)"


@pytest.mark.parametrize(
    ("other", "reason", "fault"),
    [
        (SENIOR, None, False),
        ("@ x. senior pilots( x) -> brave( x)", None, False),
        ("~ ? x. senior pilot( x) & ~ brave( x)", None, False),
        ("@ x. senior( x) & pilot( x) -> brave( x)", "disagree", False),
        ("@ x. brave( x) -> senior pilot( x)", "was refused", False),
        (ModelError("down"), "down", True),
    ],
)
async def test_strict_mode_needs_equivalent_translations(other, reason, fault):
    model = Sampled({"every senior pilot is brave": [SENIOR, SENIOR, other]})
    [rule] = await translate(model, "Every senior pilot is brave.", agreement=3)
    assert [seed for _, seed in model.asked] == [None, 1, 2]
    assert rule.fault == fault
    if reason:
        assert rule.formula is None and reason in rule.reason
    else:
        assert rule.formula == shorthand.read(SENIOR)


async def test_strict_mode_samples_a_general_model_too_and_has_its_own_cache_entries():
    model, cache = Sampled({"Mara is ill.": ["ill(mara)", "not ill(mara)"]}), PremiseCache(2)
    [lenient] = await translate(model, "Mara is ill.", trained=False, cache=cache)
    [strict] = await translate(model, "Mara is ill.", trained=False, cache=cache, agreement=2)
    assert lenient.formula and not strict.formula
