"""What the model is given to read, and where its lines end up."""

from contextlib import closing
from dataclasses import replace

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.scripted import (
    FORMULAS,
    LOOSE_PREMISES,
    PREMISES,
    Reader,
    Scripted,
    audit,
    audit_typed,
    calibrated,
    problem,
    roles,
    typed,
)
from tests.stories import AMOUNT, CHOICE, LOOSE, PLAIN


@pytest.fixture
def service():
    with closing(Service(Settings())) as service:
        yield service


async def answered(service, posed, cast, **job):
    run = await service.prepare(Job(posed, service.settings, **job), cast)
    async with run.events() as events:
        return [event async for _, event in events][-1].trace


async def test_the_reasoner_sees_the_premises_in_plain_words(service):
    reasoner = Scripted(LOOSE.proof)
    trace = await answered(service, typed(LOOSE.text), roles(reasoner, LOOSE.reader()))
    assert [(each.text, each.source) for each in (*trace.premises, trace.claim)] == [
        ("Every pilot is insured.", "All our pilots are covered."),
        ("Mara is a pilot.", "Mara flies for us."),
        ("Is Mara insured?", "Does she have insurance?"),
    ]
    assert "P2. Mara is a pilot." in reasoner.messages[-1]["content"]


async def test_given_premises_keep_their_ids_however_the_model_orders_its_lines():
    rule = Statement(PREMISES[1], parse(FORMULAS[PREMISES[1]]))
    premises = [Statement("Nice day."), Statement("Our pilots work, and cook."), rule]
    model = Reader(
        "3 | Mara is a pilot. | pilot(mara)\n"
        "2 | Pilots are workers. | forall x. pilot(x) -> worker(x)\n"
        "2 | Pilots are cooks. | forall x. pilot(x) -> cook(x)\n"
        "ASK 4 | Is Mara insured? | insured(mara)"
    )
    posed = typed("Mara flies. Is she insured?", premises=premises)
    trace = (await audit_typed(posed, model, PLAIN.proof)).trace
    assert [each.text for each in trace.premises[:3]] == [each.text for each in premises]
    assert [each.read_by for each in trace.premises] == ["model", "model", "client", "model"]
    assert (trace.premises[0].formula, trace.steps[0].uses) == (None, ("P2", "P3", "P4"))
    assert trace.status == "conditional" and "could not be read" not in trace.reason


async def test_a_system_prompt_is_read_once_for_each_salt_and_blind_to_the_question(service):
    model = Reader()
    for question, salt in [("Is Mara insured?", "a"), ("Is Mara a worker?", "a"), ("Is Al?", "b")]:
        posed = typed(f"Hi! Mara is a pilot. {question}", system=" ".join(PREMISES[:2]))
        trace = await answered(service, posed, roles(Scripted(), model), cache_salt=salt)
        assert [each.text for each in trace.premises] == list(PREMISES)
    rules, first, second, again, _ = model.asked("reader")
    assert rules == again and "Mara" not in rules
    assert FORMULAS[PREMISES[0]] in first and FORMULAS[PREMISES[0]] in second


async def test_a_reading_is_shared_and_a_failure_is_not(service):
    model = LOOSE.reader([ModelError("down")], "Sorry, overloaded.", LOOSE.reading)
    traces = [
        await answered(service, typed(LOOSE.text), roles(Scripted(LOOSE.proof), model))
        for _ in range(4)
    ]
    assert [each.status for each in traces] == ["unverified"] * 2 + ["conditional"] * 2
    assert len(model.asked("reader")) == 3


async def test_options_are_not_among_the_sentences_that_a_premise_can_come_from():
    model = CHOICE.reader()
    trace = (await CHOICE.audit(reader=model)).trace
    (task,) = model.asked("reader")
    assert ("[2]" in task, "[3]" in task, trace.set_aside) == (True, False, ())


async def test_a_question_that_a_given_claim_replaces_is_not_read():
    text = " ".join([*LOOSE_PREMISES, "Is Mara insured?"])
    model, posed = Reader(), typed(text, claim=Statement("Mara is a worker."))
    trace = (await audit_typed(posed, model, "Answer: True")).trace
    assert "Is Mara insured?" not in model.asked("reader")[0]
    assert trace.claim.formula == parse("worker(mara)")
    assert [each.text for each in trace.set_aside] == ["Is Mara insured?"]


@pytest.mark.parametrize("reading", ["auto", "literal"])
async def test_one_sentence_that_is_not_plain_has_the_model_read_them_all(reading):
    model, text = Reader(), " ".join([*LOOSE_PREMISES, "Is Mara insured?"])
    trace = (await audit_typed(text, model, PLAIN.proof, reading=reading)).trace
    assert [each.read_by for each in (*trace.premises, trace.claim)] == ["model"] * 4
    (task,) = model.asked("reader")
    assert all(each in task for each in LOOSE_PREMISES)
    assert (trace.steps[0].read_by, model.asked("step")) == ("grammar", [])


@pytest.mark.parametrize(("reading", "read_by"), [("auto", "model"), ("literal", "grammar")])
async def test_a_claim_in_other_words_goes_to_the_model_except_in_a_puzzle(reading, read_by):
    model = Reader(formulas={"Is Mara covered?": "insured(mara)"})
    text = PLAIN.text.replace("Is Mara insured?", "Is Mara covered?")
    trace = (await audit_typed(text, model, PLAIN.proof, reading=reading)).trace
    assert {each.read_by for each in (*trace.premises, trace.claim)} == {read_by}
    assert trace.solver_answer == ("True" if read_by == "model" else "Unknown")


async def test_a_question_among_the_premises_is_not_taken_for_a_fact():
    premises = [*PREMISES[:2], "Mara is rich.", "Is Mara a pilot?"]
    trace = (await audit(Scripted(PLAIN.proof), problem(premises))).trace
    assert (trace.premises[-1].formula, trace.status) == (None, "unverified")


async def test_a_trained_translator_reads_only_what_the_grammar_leaves(service):
    base, trained = Reader(), Scripted("pilot( Mara)")
    cast = replace(roles(Scripted(PLAIN.proof), base), trained=trained)
    trace = await answered(service, problem(LOOSE_PREMISES), cast)
    assert [each.read_by for each in trace.premises] == ["grammar", "grammar", "model"]
    assert (trace.status, trace.solver_answer) == ("conditional", "True")
    assert (len(trained.submissions), base.asked("reader")) == (1, [])


async def test_a_calibrated_model_does_its_own_reading_beside_a_trained_translator(tmp_path):
    base, trained = LOOSE.reader(), Scripted()
    cast = replace(roles(Scripted(LOOSE.proof), base), trained=trained)
    with closing(Service(Settings(**calibrated(tmp_path)))) as service:
        trace = await answered(service, problem(["All our pilots are covered."] * 2), cast)
    assert (trace.calibration.passed, trained.submissions) == (True, [])
    assert base.asked("reader")


@pytest.mark.parametrize("story", [PLAIN, LOOSE, AMOUNT])
@pytest.mark.parametrize(
    "wrapper",
    [
        "Question: {}\nAnswer:",
        "Q: {}\nA:",
        "{} /no_think",
        "{}\nPlease reason step by step, and put your final answer within \\boxed{{}}.",
        "{} Put your final answer in \\boxed{{}}.",
        "<user_query>{}</user_query>",
        "<user_query>\nQuestion: {}\n</user_query> /no_think",
    ],
)
async def test_a_harnesss_wrapper_makes_no_difference(story, wrapper, tmp_path):
    async def result(text):
        model, own = story.reader(), {} if story is PLAIN else calibrated(tmp_path)
        trace = (await audit_typed(text, model, story.proof, **own)).trace
        return trace.status, trace.model_dump(exclude={"set_aside"}), model.asked("reader")

    bare = await result(story.text)
    assert bare[0] == "verified"
    assert await result(wrapper.format(story.text)) == bare


@pytest.mark.parametrize(
    ("text", "says", "is_problem", "calls"),
    [
        (PLAIN.text, "Advice", True, 0),
        (LOOSE.text, "Deduction", True, 1),
        (LOOSE.text, "Advice", False, 1),
    ],
)
async def test_only_a_doubtful_question_costs_a_call_to_sort(
    service, text, says, is_problem, calls
):
    model = Reader(triage=says)
    assert await service.is_problem(typed(text), roles(None, model)) is is_problem
    assert len(model.asked("triage")) == len(model.calls) == calls


async def test_a_syllogism_is_verified_by_a_model_that_cannot_read_a_whole_text():
    model = PLAIN.reader("Sorry.", says="No")
    assert (await PLAIN.audit(reader=model)).trace.status == "verified"
    assert model.asked("reader") == model.asked("opinion") == []
