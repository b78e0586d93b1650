"""Measuring a scripted model on labelled problems."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from logictrack_vllm.calibrate import Calibrating, Labelled, labelled, reading_here
from logictrack_vllm.reading import calibration, case
from logictrack_vllm.reading.calibration import Calibration, Identity, Record, Records
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.problem import RuleSetId
from logictrack_vllm.service import Service
from logictrack_vllm.settings import Settings
from tests.scripted import Reader, calibrated, roles
from tests.stories import AMOUNT, LOOSE, PLAIN

IDENTITY = Identity.of("scripted", "scripted")
DOWN = [ModelError("no route")]


def rows(count, wrong=(), story=LOOSE, answer="yes"):
    """The model gives one answer to all, so a row with another label is one that it gets wrong."""
    texts = (story.text.replace("Hi!", f"Hi {n}!") + " " * n for n in range(count))
    labels = (False if n in wrong else answer for n in range(count))
    return [Labelled(message=m, answer=a) for m, a in zip(texts, labels, strict=True)]


@pytest.fixture
def calibrate(tmp_path):
    async def run(problems, model=None):
        with closing(Service(Settings(calibrations=tmp_path))) as service:
            read = reading_here(service, roles(None, model or LOOSE.reader()))
            calibrating = Calibrating(problems, IDENTITY, service.records, service.pool)
            return await calibrating.run(read, 1)

    return run


@pytest.mark.parametrize(
    ("count", "wrong", "found"),
    [
        (40, [], (True, 40, 40, 0)),
        (50, [0], (True, 50, 50, 1)),
        (49, [48], (False, 49, 49, 1)),
        (50, [0, 2], (False, 3, 3, 2)),
    ],
)
async def test_a_pass_takes_40_answers_and_at_most_2_per_cent_wrong(
    calibrate, tmp_path, count, wrong, found
):
    record = await calibrate(rows(count, wrong))
    assert (record.passed, record.asked, record.verified, record.wrong) == found
    assert list(tmp_path.iterdir()) == [Records(tmp_path).path(IDENTITY)]
    status = (await LOOSE.audit(calibrations=tmp_path)).trace.status
    assert status == ("verified" if record.passed else "conditional")


@pytest.mark.parametrize(
    "model",
    [LOOSE.reader(says="No"), LOOSE.reader("Sorry."), LOOSE.reader([CutOff("too long")])],
    ids=["disputes", "cannot read", "rambles"],
)
async def test_a_model_that_confirms_nothing_fails_as_soon_as_it_cannot_pass(calibrate, model):
    record = await calibrate(rows(42), model)
    assert (record.passed, record.asked, record.verified) == (False, 3, 0)


@pytest.mark.parametrize("passed_before", [False, True])
async def test_what_the_grammar_verifies_alone_does_not_count(calibrate, tmp_path, passed_before):
    if passed_before:
        calibrated(tmp_path)
    assert (await calibrate(rows(40, story=PLAIN), Reader())).verified == 0


@pytest.mark.parametrize(
    ("label", "wrong"), [(1255.0, 0), ("$1,255", 0), ("1250", 1), ("Unknown", 1)]
)
async def test_an_amount_is_graded_by_its_value(calibrate, label, wrong):
    problems = [*rows(1, story=AMOUNT, answer=label), *rows(39)]
    record = await calibrate(problems, AMOUNT.reader(AMOUNT.reading, "Sorry."))
    assert (record.verified, record.wrong) == (1, wrong)


async def test_a_run_that_was_stopped_goes_on_and_asks_nothing_twice(calibrate, tmp_path):
    with pytest.raises(ModelError):
        await calibrate(rows(40), LOOSE.reader(*[LOOSE.reading] * 30, DOWN))
    (progress,) = tmp_path.iterdir()
    progress.write_text(progress.read_text() + '{"key": "cut sh')
    model = LOOSE.reader()
    assert (await calibrate(rows(40), model)).passed
    assert len(model.asked("reader")) == 10


@pytest.mark.parametrize("story", [LOOSE, AMOUNT, replace(AMOUNT, text=f"How {'far ' * 10}is it?")])
async def test_an_outage_in_the_reading_leaves_no_record(calibrate, tmp_path, story):
    with pytest.raises(ModelError, match="no route"):
        await calibrate(rows(40, story=story), Reader(DOWN))
    assert Records(tmp_path).find(IDENTITY) is None


async def test_an_outage_in_the_second_opinion_leaves_no_record(calibrate, tmp_path):
    with pytest.raises(ModelError):
        await calibrate(rows(40), LOOSE.reader(says=DOWN))
    assert Records(tmp_path).find(IDENTITY) is None


ROW = json.dumps({"message": "Is it so?", "answer": True})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has 0 different problems"),
        (f"{ROW}\n{ROW.replace('it so', 'IT  so')}\n" * 40, "has 1 different problems"),
        (f"{ROW}\n{ROW.replace('true', 'false')}", "line 2: its message had another answer"),
        (f"{ROW}\n{{", "line 2: not JSON"),
        ('{"question": "Is it so?", "answer": true}', "line 1: message: Field required"),
        (ROW.replace("true", '"it depends"'), "line 1: answer: expected True, False"),
        (ROW.replace("true", '"15 March"'), "or a date such as 2027-03-31"),
    ],
    ids=["empty", "repeats", "two answers", "not JSON", "no message", "no answer", "no date"],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "rows").write_text(text)
    with pytest.raises(ValueError, match=cause):
        labelled(tmp_path / "rows")


def test_a_record_belongs_to_the_weights_and_to_the_reader(tmp_path, monkeypatch):
    records = Records(calibrated(tmp_path)["calibrations"])
    assert records.find(Identity.of("renamed", "scripted")) == Calibration(verified=100, wrong=0)
    assert records.find(Identity.of("scripted", "retrained")) is None
    monkeypatch.setattr(calibration, "READER", "another")
    assert records.find(Identity.of("scripted", "scripted")) is None


@pytest.mark.parametrize(("general", "own"), [(0, 9), (9, 0)])
def test_a_rule_sets_record_stands_for_it_pass_or_fail_and_for_nothing_else(tmp_path, general, own):
    leave, amended = RuleSetId("leave", "a" * 64), RuleSetId("leave", "b" * 64)
    records = Records(tmp_path)
    record = Record(model="scripted", problems=50, asked=50, verified=50, wrong=own)
    records.save(IDENTITY.under(leave.sha256), record)
    assert (records.find(IDENTITY), records.find(IDENTITY, amended)) == (None, None)
    calibrated(tmp_path, wrong=general)
    asked = leave, replace(leave, name="renamed"), amended, None
    assert [records.find(IDENTITY, each).wrong for each in asked] == [own, own, general, general]
    records.path(IDENTITY.under(leave.sha256)).write_text("{")
    assert records.find(IDENTITY, leave) is None


@pytest.mark.parametrize(
    ("verified", "status"), [(None, "conditional"), (50, "conditional"), (100, "verified")]
)
@pytest.mark.parametrize("known_as", [("scripted", "elsewhere"), ("renamed", "scripted")])
async def test_only_a_broad_pass_overturns_a_shipped_failure(
    tmp_path, monkeypatch, known_as, verified, status
):
    monkeypatch.setitem(
        calibration.FAILED, Identity.of(*known_as), Calibration(verified=54, wrong=2)
    )
    if verified:
        calibrated(tmp_path, verified)
    trace = (await LOOSE.audit(calibrations=tmp_path)).trace
    assert trace.status == status
    assert ("54 answers, 2 of them wrong" in str(trace.reason)) == (status == "conditional")


def test_the_shipped_failures_are_of_todays_reader():
    """A changed prompt voids them, so measure the CPU's default model again."""
    assert {each.key.partition("-")[2] for each in calibration.FAILED} == {calibration.READER}


def test_only_a_rule_sets_record_belongs_to_the_prompt_for_cases(monkeypatch):
    before = IDENTITY.under("a" * 64)
    monkeypatch.setattr(case, "PROMPT", replace(case.PROMPT, instructions="Guess."))
    assert Identity.of("scripted", "scripted") == IDENTITY
    assert IDENTITY.under("a" * 64).key != before.key


def test_a_damaged_record_is_no_pass(tmp_path, caplog):
    Records(tmp_path).path(IDENTITY).write_text('{"verified": 100')
    assert Records(tmp_path).find(IDENTITY) is None
    assert "cannot be read" in caplog.text
