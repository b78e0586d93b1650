from contextlib import closing
from dataclasses import replace

import pytest

from benchmarks import backtracks
from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness.arms import Arm
from logictrack_benchmarks.harness.evaluation import Plan, evaluate
from logictrack_benchmarks.harness.folder import Folder
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.service import Service
from logictrack_vllm.settings import Settings
from tests.benchmarks.accuracy.stand_in import stand_in
from tests.scripted import PREMISES, Scripted

LABELS = {"True": "True", "False": "False"}
ROW = Row("prontoqa", "1", "Is Mara insured?", "True", LABELS, PREMISES, "Mara is insured.")
WORKER, INSURED = "S1. From P1, P3: Mara is a worker.\n", "S2. From P2, S1: Mara is insured.\n"
DENIED, RESTATED = "S1. From P1: Mara is not a worker.\n", "S1. From P3: Mara is a pilot.\n"


async def walked(*lines, row=ROW):
    model = Scripted(*lines, training=Training.STEPS)
    with closing(Service(Settings(reading="literal"))) as service:
        return await backtracks.trajectory(service, Roles(model, model, model), row, 0)


async def test_each_different_wrong_step_is_taken_back_before_the_right_one():
    path = await walked(DENIED, DENIED, RESTATED, WORKER, INSURED)
    reply = f"{DENIED}<backtrack>{RESTATED}<backtrack>{WORKER}{INSURED}Answer: True"
    assert path.example()["completion"][0]["content"] == reply
    assert not any(step.hinted for step in path.steps)


async def test_a_step_is_hinted_only_when_the_draws_run_out():
    path = await walked(*[DENIED] * backtracks.DRAWS, WORKER, INSURED)
    assert [step.hinted for step in path.steps] == [True, False]


async def test_a_path_that_is_stuck_or_against_the_label_is_left_out():
    assert await walked(*[DENIED] * (backtracks.DRAWS + 1)) is None
    assert await walked(WORKER, INSURED, row=replace(ROW, gold="False")) is None


def test_copies_of_a_row_in_its_story_do_not_narrow_the_interval():
    changes = [1, 0, 0, -1, 1, 1, 0, 0]
    alone = backtracks.by_story([[each] for each in changes])
    assert (alone.mean, alone.low, alone.high) == pytest.approx((0.25, -0.24, 0.74), abs=0.001)
    assert backtracks.by_story([[each] * 4 for each in changes]) == alone


async def run(path, right, rows=4):
    """Rows 0 and 1 share a story. Every step is verified, but only the `right` rows' answers."""

    def trace(body):
        number = int(body["messages"][-1]["content"])
        answer = str(number in right)
        return {
            "status": "verified" if "reasoning" in body and number in right else "unverified",
            "answer_status": "unverified",
            "premises": [{"id": "P1", "text": f"Story {max(number, 1)}."}],
            "steps": [{"id": "S1", "text": "Mara is insured.", "status": "verified"}],
            **{"answer": answer, "answer_text": answer},
        }

    asked = [replace(ROW, id=str(n), message=str(n)) for n in range(rows)]
    folder = Folder(path)
    with stand_in(trace=trace) as (url, _), folder.writing():
        assert not await evaluate(
            Plan(asked, [Arm.named("none")], "test", 0, 2), folder, [url], None
        )
    return backtracks.scored(folder)


async def test_two_runs_are_paired_by_row_and_grouped_by_story(tmp_path):
    control, other = await run(tmp_path / "a", {3}), await run(tmp_path / "b", {0, 1, 3})
    table = {each["Metric"]: each for each in backtracks.compare(control, other)}
    assert table["VU"] == {
        **{"Set": "all rows", "Rows": 4, "Stories": 3, "Metric": "VU"},
        **{"Control": "25.0", "With backtracks": "75.0", "Gain": "+50.0 (-23.5 to +100.0)"},
    }
    assert table["Right and proved"]["With backtracks"] == "75.0"
    assert table["VR"]["Gain"].startswith("+0.0")


async def test_runs_on_other_rows_are_refused(tmp_path):
    control, other = await run(tmp_path / "a", {0}), await run(tmp_path / "b", {0}, rows=3)
    with pytest.raises(ValueError, match="same rows"):
        backtracks.compare(control, other)
