"""What the model is given to read, and where its lines end up."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading import calibration
from logictrack_vllm.reading.calibration import READER, Record
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.search.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.scripted import (
    FORMULAS,
    PREMISES,
    Reader,
    Scripted,
    audit_typed,
    calibrated,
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
    model, posed = Reader(), typed(PLAIN.text, claim=Statement("Mara is a worker."))
    trace = (await audit_typed(posed, model, "Answer: True")).trace
    assert "Is Mara insured?" not in model.asked("reader")[0]
    assert trace.claim.formula == parse("worker(mara)")
    assert [each.text for each in trace.set_aside] == ["Is Mara insured?"]


async def test_a_trained_translator_keeps_the_sentences_that_it_can_read(service):
    base, trained = Reader(), Scripted(*["pilot( Mara)"] * 2)
    cast = roles(Scripted("S1. From P1: Mara is a pilot.\nAnswer: True"), base)
    posed = typed("Mara is a pilot. Is Mara a pilot?")
    trace = await answered(service, posed, replace(cast, trained=trained))
    assert (trace.status, base.calls) == ("verified", [])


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


def test_the_shipped_records_are_of_todays_reader():
    """A changed prompt voids them, so measure the CPU default again."""
    records = Path(calibration.__file__).with_name("records").glob("*.json")
    assert {Record.model_validate_json(each.read_bytes()).reader for each in records} == {READER}
