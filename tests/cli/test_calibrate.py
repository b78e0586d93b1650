import json
from contextlib import contextmanager

import openai
import pytest

from logictrack_vllm.calibrate import Labelled
from logictrack_vllm.cli.main import main
from logictrack_vllm.reading.calibration import FAILED, Calibration, Identity
from tests.benchmarks.questions import RULES, amended, as_served
from tests.cli.test_audit import logictrack
from tests.search.test_calibrating import rows
from tests.server.chat import chat, trace_of
from tests.servers import LOGICTRACK, MODEL, get, mock_openai, vllm_server, wait_until
from tests.stories import LOOSE


@contextmanager
def model():
    def reply(body):
        is_reasoner = body["messages"][0]["content"].startswith("Reason")
        return LOOSE.proof if is_reasoner else LOOSE.reader().reply(body["messages"])

    with mock_openai(reply) as (url, _):
        yield url


@pytest.fixture
def calibrate(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))

    def run(problems, url, *flags):
        # They ask nothing, so they cost no call and give no answer.
        others = [
            Labelled(message=f"Row {n}.", answer="unknown") for n in range(len(problems) // 2)
        ]
        problems = [*problems, *others]
        (tmp_path / "rows").write_text("\n".join(each.model_dump_json() for each in problems))
        return logictrack("calibrate", tmp_path / "rows", "--url", url, *flags)

    return run


def test_a_pass_lets_that_models_readings_be_verified_and_no_others(calibrate):
    def status(*flags):
        return json.loads(logictrack("ask", LOOSE.text, "--json", "--url", *flags).stdout)["status"]

    with model() as url:
        done = calibrate(rows(40), url)
        assert (done.returncode, "mock passes." in done.stdout) == (0, True), done.stderr
        assert (status(url), status(url, "--model", "other")) == ("verified", "conditional")


def test_a_failure_shows_what_was_wrong(calibrate):
    with model() as url:
        done = calibrate(rows(40, wrong=[0]), url)
    assert (done.returncode, "mock does not pass" in done.stdout) == (1, True), done.stderr
    assert done.stdout.startswith("wrong: True, where the answer is false: Hi 0!")


def test_a_narrow_pass_is_none_if_the_model_failed_our_own_run(tmp_path, monkeypatch):
    out = tmp_path / "out"
    monkeypatch.setattr("logictrack_vllm.cli.calibrate.take_stdout", lambda: out.open("w"))
    idle = [Labelled(message=f"Row {n}.", answer="unknown") for n in range(50)]
    (tmp_path / "rows").write_text("\n".join(e.model_dump_json() for e in [*rows(40), *idle]))
    with model() as url:
        monkeypatch.setitem(
            FAILED, Identity.of("mock", "its weights"), Calibration(verified=54, wrong=2)
        )
        flags = ["--url", url, "--calibrations", str(tmp_path)]
        assert main(["calibrate", str(tmp_path / "rows"), *flags]) == 1
    assert "mock does not pass. Its pass is narrow" in out.read_text()


def test_a_failure_with_a_rule_set_overrides_a_general_pass_there_alone(calibrate):
    def record(*flags):
        done = logictrack("ask", LOOSE.text, "--json", "--url", url, *flags)
        return json.loads(done.stdout)["calibration"]["verified"]

    with model() as url:
        calibrate(rows(40), url)
        assert record("--rules", RULES) == 40
        done = calibrate(rows(40, wrong=range(40)), url, "--rules", RULES)
        assert "mock does not pass for this rule set" in done.stdout, done.stderr
        assert record("--rules", RULES) < record() == 40


def test_the_shipped_problems_are_not_questions_to_a_rule_set():
    done = logictrack("calibrate", "--rules", RULES)
    assert (done.returncode, "--rules needs a FILE" in done.stderr) == (2, True)


def test_an_outage_is_an_error_and_leaves_no_record(calibrate, tmp_path):
    with mock_openai(lambda _: (401, "{}")) as (url, _):
        done = calibrate(rows(40), url)
    assert (done.returncode, done.stdout, list(tmp_path.rglob("*.json"))) == (2, "", [])
    assert "refused the API key" in done.stderr and "Traceback" not in done.stderr


def test_a_bad_file_costs_no_model_call(calibrate):
    with mock_openai(lambda _: "") as (url, received):
        done = calibrate(rows(3), url)
    assert (done.returncode, "has 4 different problems" in done.stderr, received) == (2, True, [])


@pytest.mark.vllm
def test_a_server_measures_its_own_model_and_a_weak_one_fails(calibrate, server):
    # That makes 40 problems, so the first that is not verified ends the run.
    done = calibrate(rows(27, wrong=range(27)), server, "--concurrency", "2")
    assert (done.returncode, "does not pass" in done.stdout) == (1, True), done.stderr


@pytest.mark.vllm
def test_a_server_is_measured_on_a_rule_set_only_if_it_has_the_same(calibrate, server, tmp_path):
    assert (
        "differs from the file" in calibrate(rows(40), server, "--rules", amended(tmp_path)).stderr
    )
    done = calibrate(rows(27), server, "--rules", RULES, "--concurrency", "1")
    assert (done.returncode, "not pass for this rule set" in done.stdout) == (1, True), done.stderr
    (path,) = tmp_path.rglob("*.json")
    general = json.loads(get(f"{server}/v1/logictrack/reader"))["key"]
    assert json.loads(path.read_text())["rules"] == as_served()["sha256"]
    assert path.stem.startswith(f"{general}-")


@pytest.mark.vllm
def test_a_server_calibrates_its_model_in_the_background_and_answers_meanwhile(tmp_path):
    flags = ["--auto-calibrate", "true", "--calibrations", str(tmp_path / "records")]
    with vllm_server([LOGICTRACK, "serve", MODEL, *flags], tmp_path / "log") as url:
        key = json.loads(get(f"{url}/v1/logictrack/reader"))["key"]
        with openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client:
            assert trace_of(chat(client, max_tokens=1)).premises
        wait_until((tmp_path / "records" / f"{key}.unfinished").read_text, 600)
