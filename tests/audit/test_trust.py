"""When a proof about formulas is `verified` for the words, and what happens when it is not."""

from dataclasses import replace

import pytest

from logictrack_vllm.audit.trust import MAY_ONLY_LOOK_OPEN
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.problem import ReadBy, Statement
from tests.scripted import (
    FORMULAS,
    HANG,
    PREMISES,
    Reader,
    audit,
    audit_typed,
    calibrated,
    problem,
    typed,
)
from tests.search.branching import Branching
from tests.stories import AMOUNT, CHOICE, DATE, LOOSE, PLAIN, SPARE, Story

COOK = "S1. From P1: Mara is a cook.\n"
OPEN = "S1. Open: Mara is a cook.\nAnswer: Unknown"
DOWN, CUT_OFF = [ModelError("no route")], ["1 | Ev", CutOff("the reply reached its token limit")]


@pytest.fixture
def trusted(tmp_path):
    return calibrated(tmp_path)


def given(claim):
    def statement(text):
        return replace(problem([(text, FORMULAS[text])]).premises[0], read_by=ReadBy.CLIENT)

    premises = [*map(statement, (*PREMISES, "Mara is rich."))]
    return typed("", premises=premises, claim=statement(claim))


@pytest.mark.parametrize(
    ("claim", "proof"), [("Mara is insured.", PLAIN.proof), ("Mara is a cook.", OPEN)]
)
async def test_given_formulas_need_nothing_but_the_proof(claim, proof, trusted):
    model = Reader(says="No")
    trace = (await audit_typed(given(claim), model, proof, **trusted)).trace
    assert (trace.status, trace.second_opinion, model.calls) == ("verified", None, [])
    assert {each.read_by for each in trace.premises} == {"client"}


@pytest.mark.parametrize(
    ("question", "proof"), [("Is Mara insured?", PLAIN.proof), ("Is Mara a cook?", OPEN)]
)
async def test_a_literal_reading_needs_nothing_but_the_proof(question, proof, trusted):
    text, model = SPARE.text.replace("Is Mara insured?", question), Reader(says="No")
    trace = (await audit_typed(text, model, proof, reading="literal", **trusted)).trace
    assert (trace.status, model.calls) == ("verified", [])
    assert {each.read_by for each in (*trace.premises, trace.claim)} == {"grammar"}


async def test_plain_sentences_that_are_all_needed_are_verified_with_any_model():
    model = Reader(says="No")
    trace = (await PLAIN.audit(reader=model)).trace
    assert (trace.status, trace.second_opinion, trace.calibration) == ("verified", None, None)
    assert {each.read_by for each in (*trace.premises, trace.claim, *trace.steps)} == {"grammar"}
    assert model.calls == []


@pytest.mark.parametrize("reading", ["auto", "literal"])
async def test_a_trace_has_the_models_record_though_it_did_not_need_it(reading, tmp_path):
    trace = (await PLAIN.audit(reading=reading, **calibrated(tmp_path, 50, 9))).trace
    assert (trace.status, trace.second_opinion) == ("verified", None)
    assert (trace.calibration.verified, trace.calibration.wrong) == (50, 9)


@pytest.mark.parametrize("reading", ["auto", "literal"])
@pytest.mark.parametrize(
    ("record", "status"), [(None, "conditional"), ((100, 3), "conditional"), ((100, 0), "verified")]
)
async def test_a_step_that_a_model_read_needs_a_calibrated_one(record, status, reading, tmp_path):
    script = f"S1. From P1, P3: A worker is what Mara is.\n{PLAIN.proof.replace('S1', 'S2')}"
    settings = calibrated(tmp_path, *record) if record else {}
    trace = (await PLAIN.audit(script, reading=reading, **settings)).trace
    assert [(each.status, each.read_by) for each in trace.steps] == [
        ("verified", "model"),
        ("verified", "grammar"),
    ]
    assert (trace.status, trace.answer_status) == (status, "verified")
    assert status == "verified" or trace.reason.startswith("S1 is not a plain sentence")


@pytest.mark.parametrize("story", [SPARE, LOOSE, AMOUNT, DATE, CHOICE])
@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ((100, 2), None),
        (None, "not calibrated. Run `logictrack calibrate`"),
        ((100, 3), "did not pass `logictrack calibrate` (100 answers, 3 of them wrong)"),
        ((39, 0), "did not pass"),
    ],
)
async def test_any_other_reading_needs_a_calibrated_model_to_agree(story, record, cause, tmp_path):
    trace = (await story.audit(**(calibrated(tmp_path, *record) if record else {}))).trace
    assert trace.status == ("conditional" if cause else "verified")
    assert cause in trace.reason if cause else trace.reason is None
    assert trace.answer == trace.solver_answer == trace.second_opinion
    assert record == (trace.calibration and (trace.calibration.verified, trace.calibration.wrong))


async def test_the_reason_names_the_sentence_that_was_not_used():
    assert '"Mara is rich."' in (await SPARE.audit()).trace.reason


@pytest.mark.parametrize("reading", ["auto", "literal"])
async def test_a_models_reading_is_never_literal(reading):
    trace = (await LOOSE.audit(reading=reading)).trace
    assert (trace.status, trace.claim.read_by) == ("conditional", "model")


@pytest.mark.parametrize("text", ["Mara is a pilot.", "Mara flies for us. Mara is a pilot."])
async def test_unknown_is_conditional_even_if_a_calibrated_model_agrees(text, trusted):
    model = Reader(says="Unknown", formulas={"Is Mara a cook?": "cook(mara)"})
    trace = (await audit_typed(f"{text} Is Mara a cook?", model, OPEN, **trusted)).trace
    assert (trace.answer, trace.status) == ("Unknown", "conditional")
    assert trace.reason == MAY_ONLY_LOOK_OPEN


async def test_the_second_opinion_sees_the_users_words_and_nothing_else():
    model = LOOSE.reader()
    await LOOSE.audit(COOK, LOOSE.proof, reader=model)
    assert model.asked("opinion") == [LOOSE.text]
    assert len(model.asked("reader")) == 1


@pytest.mark.parametrize("search", ["greedy", "beam", "mcts"])
@pytest.mark.parametrize(("says", "opinion"), [("No", "False"), ("Unknown", "Unknown")])
async def test_in_a_dispute_both_answers_show_and_the_second_opinion_stands(says, opinion, search):
    step, answer = LOOSE.proof.splitlines(keepends=True)
    reasoner = Branching({"": [step], step: [answer]})
    model, settings = LOOSE.reader(says=says), {"reading": "auto", "search": search}
    outcome = await audit(reasoner, typed(LOOSE.text), translator=model, **settings)
    trace = outcome.trace
    assert (trace.answer, trace.solver_answer, trace.is_disputed) == (opinion, "True", True)
    assert (trace.status, trace.answer_status) == ("unverified", "unverified")
    assert "solver finds True" in outcome.content and f"answers {opinion}" in outcome.content
    assert outcome.content.endswith(f"Answer: {opinion}")
    assert not [each for each in trace.rejected if each.kind == "answer"]


async def test_a_calibrated_models_dissent_counts_against_plain_sentences_too(trusted):
    model = Reader(says="No")
    trace = (await PLAIN.audit(reader=model, **trusted)).trace
    assert (trace.answer, trace.status, model.asked("reader")) == ("False", "unverified", [])


EXCEPTED = Story(
    "Every pilot is insured. Every trainee is uninsured. Mara is a pilot. Mara is a trainee. "
    "Is Mara insured?",
    "S1. From P2, P4: Mara is not insured.\nAnswer: False",
    "1, 2 | Pilots who are not trainees are insured. "
    "| forall x. pilot(x) and not trainee(x) -> insured(x)\n"
    "2 | No trainee is insured. | forall x. trainee(x) -> not insured(x)\n"
    "3 | Mara is a pilot. | pilot(mara)\n"
    "4 | Mara is a trainee. | trainee(mara)\n"
    "ASK 5 | Is Mara insured? | insured(mara)",
    says="No",
)


async def test_a_calibrated_model_that_disputes_the_grammar_reads_the_text_itself(trusted):
    model = EXCEPTED.reader()
    trace = (await EXCEPTED.audit(reader=model, **trusted)).trace
    assert (trace.answer, trace.status) == ("False", "verified")
    assert {each.read_by for each in (*trace.premises, trace.claim)} == {"model"}
    assert [role for role, _ in model.calls] == ["opinion", "reader"]


@pytest.mark.parametrize("reading", [None, "Sorry!", DOWN], ids=["the same", "unusable", "down"])
async def test_a_dispute_that_the_models_own_reading_does_not_end_stands(reading, trusted):
    model = SPARE.reader(*filter(None, [reading]), says="No")
    trace = (await SPARE.audit(reader=model, **trusted)).trace
    assert (trace.answer, trace.solver_answer, trace.status) == ("False", "True", "unverified")
    assert [role for role, _ in model.calls] == ["opinion", "reader"]


async def test_an_uncalibrated_model_that_disputes_the_grammar_reads_nothing():
    model = EXCEPTED.reader()
    trace = (await EXCEPTED.audit(reader=model)).trace
    assert (trace.status, trace.is_disputed, model.asked("reader")) == ("unverified", True, [])


async def test_an_answer_that_both_routes_deny_is_rewound(trusted):
    wrong = LOOSE.proof.replace("True", "False")
    trace = (await LOOSE.audit(wrong, "Answer: True", **trusted)).trace
    assert (trace.first_answer, trace.answer, trace.status) == ("False", "True", "verified")


@pytest.mark.parametrize("says", [DOWN, CUT_OFF, "Perhaps"])
@pytest.mark.parametrize("answer", ["True", "False"])
async def test_with_no_second_opinion_nothing_is_verified_or_rewound(says, answer, trusted):
    script = LOOSE.proof.replace("True", answer)
    trace = (await LOOSE.audit(script, reader=LOOSE.reader(says=says), **trusted)).trace
    assert (trace.answer, trace.second_opinion, trace.rejected) == (answer, None, ())
    assert trace.status == ("conditional" if answer == "True" else "unverified")
    assert trace.doubts == (("the translator failed",) if says == DOWN else ())


@pytest.mark.parametrize("reading", ["auto", "literal"])
@pytest.mark.parametrize("story", [LOOSE, AMOUNT])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [(DOWN, "the translator failed: no route"), (CUT_OFF, "cut off"), ("Sorry!", "not a reading")],
)
async def test_with_no_reading_nothing_is_verified_or_rewound(story, reply, cause, reading):
    outcome = await story.audit(COOK + story.proof, reader=story.reader(reply), reading=reading)
    trace = outcome.trace
    assert (trace.status, trace.rejected, len(trace.steps)) == ("unverified", (), 2)
    assert trace.answer_text and cause in trace.reason


async def test_a_reader_that_hangs_leaves_time_for_an_answer(trusted):
    trace = (await LOOSE.audit(reader=LOOSE.reader([HANG]), time_budget=1.5, **trusted)).trace
    assert (trace.answer, trace.status, trace.rejected) == ("True", "unverified", ())


@pytest.mark.parametrize("failure", [DOWN, CUT_OFF])
async def test_a_model_that_fails_on_a_step_is_told_from_a_wrong_step(failure, trusted):
    model = LOOSE.reader(formulas={"Mara is a cook.": failure})
    trace = (await LOOSE.audit(COOK + LOOSE.proof, reader=model, **trusted)).trace
    assert (trace.steps[0].status, trace.status, trace.rejected) == ("error", "unverified", ())


async def test_what_rests_on_a_line_with_no_source_is_conditional(trusted):
    model = LOOSE.reader(LOOSE.reading.replace("2 | Every", "- | Every"))
    trace = (await LOOSE.audit(reader=model, **trusted)).trace
    assert [(each.assumed, each.source) for each in trace.premises] == [
        (True, None),
        (False, "Mara flies for us."),
    ]
    assert (trace.steps[0].status, trace.status) == ("conditional", "conditional")
    assert '"Every pilot is insured." (P1), which the text does not say' in trace.reason


async def test_an_assumed_line_that_the_proof_does_not_need_costs_nothing(trusted):
    model = LOOSE.reader(f"- | All are insured. | forall x. insured(x)\n{LOOSE.reading}")
    trace = (await LOOSE.audit(reader=model, **trusted)).trace
    assert (trace.status, trace.steps[0].uses) == ("verified", ("P2", "P3"))


async def test_a_sentence_that_is_set_aside_leaves_the_checker_on(trusted):
    trace = (await LOOSE.audit(COOK, LOOSE.proof, **trusted)).trace
    assert [each.text for each in trace.set_aside] == ["Hi!"]
    assert [(each.status, each.rewound) for each in trace.rejected] == [("unsupported", True)]
    assert trace.status == "verified"


async def test_a_sentence_that_is_unread_caps_the_answer_and_leaves_the_checker_on(trusted):
    story = replace(LOOSE, text=LOOSE.text.replace("Hi!", "Most of us cook."))
    model = story.reader(f"1 | It does not say who cooks. | ?\n{story.reading}")
    trace = (await story.audit(COOK, story.proof, reader=model, **trusted)).trace
    assert [(each.status, each.rewound) for each in trace.rejected] == [("unsupported", True)]
    assert trace.status == "conditional"
    assert '"Most of us cook." (P1)' in trace.reason and "who cooks" in trace.reason


@pytest.mark.parametrize(("other", "status"), [("", "verified"), ("not ", "conditional")])
async def test_under_strict_every_reading_must_give_the_answer(other, status, trusted):
    model = LOOSE.reader(LOOSE.reading, LOOSE.reading.replace("| pilot", f"| {other}pilot"))
    assert (await LOOSE.audit(reader=model, strict=2, **trusted)).trace.status == status


async def test_a_given_claim_that_cannot_be_read_still_gets_its_answer():
    posed = typed("Mara is a pilot.", claim=Statement("Mara is fairly good."))
    model = Reader("1 | Mara is a pilot. | pilot(mara)\nASK 2 | It is vague. | ?", says="Unknown")
    trace = (await audit_typed(posed, model, "Answer: Unknown")).trace
    assert (trace.claim.text, trace.answer) == ("Mara is fairly good.", "Unknown")
    assert (trace.status, "It is vague." in trace.reason) == ("unverified", True)
