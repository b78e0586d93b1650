"""A later sentence, in the symbols of a problem that has been read."""

import asyncio

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.translator import Models, Translator, read_plainly
from logictrack_vllm.settings import Settings
from tests.scripted import PREMISES, problem

LOOSE = "A worker is what Mara is."


class Model:
    """Gives its replies in order, and raises those that are exceptions."""

    version = "1"

    def __init__(self, *replies):
        self.replies = list(replies)
        self.prompts = []

    async def reply(self, messages, *, grammar, max_tokens, seed=None):
        self.prompts.append(list(messages))
        reply = self.replies.pop(0)
        if isinstance(reply, BaseException):
            raise reply
        return reply


def translator(model, premises=PREMISES, reading=None):
    # Only strict mode needs a solver.
    models = Models(model, None, None, Settings(reading="literal"))
    read, vocabulary = read_plainly(problem(premises), literal=True)
    return Translator(read, models, vocabulary=vocabulary, reading=reading)


@pytest.mark.parametrize(
    ("text", "formula", "is_offered"),
    [
        ("Mara is not a worker.", "not worker(mara)", True),
        ("All pilots are insured.", "forall x. pilot(x) -> insured(x)", False),
        ("Bo is a cook or a pilot.", "cook(bo) or pilot(bo)", False),
    ],
)
async def test_a_plain_sentence_costs_no_call(text, formula, is_offered):
    one = translator(Model())
    translation = await one.translate(text)
    assert (translation.formula, translation.read_by) == (parse(formula), "grammar")
    assert bool(one.phrasebook.find(text)) is is_offered


async def test_a_known_sentence_costs_no_call_and_keeps_its_reader():
    one = translator(Model(), [("Mara, of course, flies.", "pilot(m)")])
    translation = await one.translate(" mara, of  COURSE, flies")
    assert (translation.formula, translation.read_by) == (parse("pilot(m)"), "client")


async def test_any_other_sentence_goes_to_the_model_once_with_the_known_formulas():
    one = translator(model := Model("worker(mara)"))
    first, second = await one.translate(LOOSE), await one.translate(LOOSE)
    assert (first.formula, first.read_by, second) == (parse("worker(mara)"), "model", first)
    ((*_, known, _, step),) = model.prompts
    assert "Mara is a pilot. | pilot(mara)" in known["content"]
    assert step["content"] == f"Step: {LOOSE}"


async def test_a_question_is_no_plain_step():
    assert (await translator(Model("")).translate("Is Mara a worker?")).formula is None


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("worker(", "is missing"),
        ("", "no model gave it a formula"),
        ("insured(mara)", '"insured" is not in the sentence'),
        ("worker(tom)", "`worker(tom)` was refused"),
        ("not worker(mara)", "the sentence has no negation"),
        ("worker(mara) = 1", "'worker' is used both"),
    ],
)
async def test_a_formula_that_is_not_the_sentences_is_refused_and_is_no_fault(reply, cause):
    translation = await translator(Model(reply)).translate(LOOSE)
    assert (translation.formula, translation.fault) == (None, False)
    assert cause in translation.reason


@pytest.mark.parametrize("text", ["", "?!", "It is.", "Mara is " + "very " * 200 + "tall."])
async def test_a_sentence_that_says_something_else_or_nothing_is_refused(text):
    translation = await translator(Model("worker(mara)")).translate(text)
    assert (translation.formula, translation.fault) == (None, False)


@pytest.mark.parametrize("text", ["Mara is covered.", "She has insurance, of course."])
async def test_a_model_that_read_the_problem_says_which_other_words_mean_the_same(text):
    model = Model("1 | Mara is a pilot. | pilot(mara)\nEND", "insured(mara)")
    task = reader.Task(("Mara flies for us.",), question=False)
    reading = await reader.read(model, task, repair=False)
    one = translator(model, reading=reading)
    assert (await one.translate("Mara is a worker and is insured.")).read_by == "grammar"
    translation = await one.translate(text)
    assert (translation.formula, translation.read_by) == (parse("insured(mara)"), "model")
    assert model.prompts[1][:-1] == list(reading.conversation)


@pytest.mark.parametrize(
    ("trouble", "cause"), [(ModelError("refused"), "failed: refused"), (CutOff(), "cut off")]
)
async def test_trouble_with_the_model_is_a_fault_and_is_not_remembered(trouble, cause):
    one = translator(Model(trouble, "worker(mara)"))
    failed = await one.translate(LOOSE)
    assert (failed.formula, failed.fault, cause in failed.reason) == (None, True, True)
    assert (await one.translate(LOOSE)).formula == parse("worker(mara)")


async def test_cancellation_propagates():
    with pytest.raises(asyncio.CancelledError):
        await translator(Model(asyncio.CancelledError())).translate(LOOSE)


async def test_a_sentence_leaves_the_problems_symbols_alone():
    """One path of a search must not decide how another is read."""
    one = translator(Model())
    assert (await one.translate("Mara is a guard.")).formula == parse("guard(mara)")
    assert (await one.translate("Mara guards.")).formula == parse("guards(mara)")


def test_given_formulas_set_the_vocabulary_wherever_they_stand():
    posed = problem([PREMISES[0], ("Pilots exist.", "exists x. Pilots(x)")])
    rule, given = read_plainly(posed, literal=True)[0].premises
    assert rule.formula == parse("forall x. Pilots(x) -> worker(x)")
    assert (rule.read_by, given.read_by) == ("grammar", "client")


@pytest.mark.parametrize(
    "text", ["Mara holds a current certificate.", "A current certificate is what Mara holds."]
)
async def test_a_given_symbol_stands_for_the_words_of_its_sentence(text):
    rule = ("Every pilot holds a current certificate.", "forall x. pilot(x) -> ok(x)")
    translation = await translator(Model("ok(mara)"), [rule]).translate(text)
    assert translation.formula == parse("ok(mara)")


@pytest.mark.parametrize(
    ("given", "text", "reply"),
    [
        (("Tom is not allowed.", "banned(tom)"), "Allowed is what Ann is.", "banned(ann)"),
        (("Tom holds a certificate.", "ok(tom)"), "A pen is what Ann holds.", "ok(ann)"),
    ],
)
async def test_a_given_symbol_stands_for_no_other_words(given, text, reply):
    assert (await translator(Model(reply), [given]).translate(text)).formula is None


def test_plain_sentences_whose_sorts_clash_with_a_given_formula_are_left_unread():
    posed = problem(["Mara is 34."], ("Mara came of age then.", "age(mara) = 2027-02-15"))
    (premise,) = read_plainly(posed, literal=True)[0].premises
    assert (premise.formula, "does not fit" in premise.reason) == (None, True)


async def test_the_prompt_does_not_grow_with_the_steps():
    one = translator(model := Model("worker(mara)", "insured(mara)"))
    await one.translate(LOOSE)
    await one.translate("Insured is what Mara is.")
    assert model.prompts[0][:-1] == model.prompts[1][:-1]
