"""`logictrack eval --url` with a server that is not LogicTrack, and so does not audit."""

import pytest

from logictrack_benchmarks.harness.folder import Folder
from logictrack_vllm.cli.main import main
from logictrack_vllm.reading.calibration import Identity, Record, Records
from tests.benchmarks.questions import (
    DESK,
    RULES,
    WINE,
    on_expenses,
    question_counts,
    write_questions,
)
from tests.cli.test_audit import logictrack
from tests.servers import mock_openai
from tests.stories import AMOUNT


def is_reasoner(body):
    return body["messages"][0]["content"].startswith("Reason")


def in_every_role(body):
    return AMOUNT.proof if is_reasoner(body) else AMOUNT.reader().reply(body["messages"])


@pytest.fixture
def run(tmp_path):
    return Folder(tmp_path / "run")


@pytest.fixture
def evaluate(tmp_path, run, capsys):
    questions = write_questions(tmp_path / "mine.jsonl", {AMOUNT.text: "$1,255"})

    def evaluate(url, *flags):
        command = ["eval", questions, "--url", url, "--out", run.path, "--arms", "ledger", *flags]
        return main(list(map(str, command))), *capsys.readouterr()

    return evaluate


def test_every_kind_of_arm_runs_and_its_traces_replay(evaluate, run):
    arms = ["none", "ledger", "ledger+bare", "solver"]
    with mock_openai(in_every_role) as (url, _):
        status, report, errors = evaluate(url, "--arms", ",".join(arms))
    assert (status, report.startswith("# mock")) == (0, True), errors
    assert all(f"| mine | {arm} | 1 | 100.0 " in report for arm in arms)
    ledger = next(each for each in run.results() if each.arm == "ledger")
    assert ledger.content.endswith("Answer: 1255") and ledger.tokens > 0
    assert main(["replay", str(run.path / "traces.jsonl")]) == 0


def test_settings_reach_the_audit_and_secrets_do_not_reach_the_folder(
    evaluate, run, tmp_path, monkeypatch
):
    monkeypatch.setenv("LOGICTRACK_API_KEY", "secret")
    flags = ["--calibrations", tmp_path, "--time-budget", 9000, "--remote-timeout", 800]
    with mock_openai(in_every_role) as (url, received):
        record = Record(model="mock", problems=50, asked=50, verified=50, wrong=0)
        Records(tmp_path).save(Identity.of("mock", f"{url}/ mock"), record)
        evaluate(url, *flags, "--lead", 0)
    (result,) = run.results()
    settings = [result.setup.settings[name] for name in ("time_budget", "remote_timeout", "lead")]
    assert (result.trace.status, settings) == ("verified", [9000, 800, 0])
    assert {body["authorization"] for body in received} == {"Bearer secret"}
    stored = "".join(path.read_text() for path in run.path.glob("*.json*"))
    assert "secret" not in stored and url not in stored


@pytest.mark.parametrize("reasoner", [True, False], ids=["reasoner", "translator"])
def test_an_outage_leaves_no_record_and_the_row_is_tried_again(evaluate, run, reasoner):
    def limited(body):
        is_down = is_limited and is_reasoner(body) == reasoner
        return (429, '{"error": {"message": "slow down"}}') if is_down else in_every_role(body)

    with mock_openai(limited) as (url, _):
        is_limited = True
        status, _, errors = evaluate(url)
        assert (status, "slow down" in errors, list(run.results())) == (1, True, [])
        is_limited = False
        assert (evaluate(url)[0], len(list(run.results()))) == (0, 1)


def test_a_calibration_with_the_rule_set_lets_its_answers_be_verified(evaluate, tmp_path):
    # The last eighteen are not proved, and keep one answer from being too common.
    rows = {f"{'Hi, ' * n}{WINE}": "no" for n in range(1, 41)}
    rows |= {f"{'Hi, ' * n}{DESK}": "unknown" for n in range(1, 19)}
    practice = write_questions(tmp_path / "practice.jsonl", rows)
    write_questions(tmp_path / "mine.jsonl", {WINE: False, DESK: "Unknown"})
    flags = ["--rules", RULES, "--calibrations", tmp_path / "records"]
    with mock_openai(on_expenses) as (url, _):
        before = evaluate(url, *flags, "--out", tmp_path / "before")[1]
        done = logictrack("calibrate", practice, "--url", url, *flags)
        after = evaluate(url, *flags)[1]
    assert "mock passes for this rule set." in done.stdout, done.stdout + done.stderr
    assert question_counts(before) == ["0/1", "0/2", "1/1"]
    assert question_counts(after) == ["1/1", "0/2", "1/1"]
