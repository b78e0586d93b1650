"""`logictrack bench` with several workloads, its one report, and its file of prompts."""

import json
import shutil

import pytest

from logictrack_benchmarks.data import load
from logictrack_benchmarks.harness.machine import model_name
from logictrack_vllm.cli.main import main
from tests.benchmarks.load.mock_server import mock_server, usual
from tests.benchmarks.questions import RULES, as_served, write_questions

pytestmark = pytest.mark.usefixtures("no_plots")

SMALL = ["--arms", "ledger", "--concurrency", "1", "--requests", "1", "--rounds", "1"]


@pytest.fixture
def both(tmp_path, out):
    questions = write_questions(tmp_path / "staff.jsonl", {"Am I paid?": True})

    def both(url, *flags):
        names = ["everyday", "--policy", RULES, questions, "--url", url, "--out", out]
        return main(["bench", *map(str, names), *SMALL, *flags])

    return both


def test_the_rule_set_is_for_its_own_questions_and_a_second_run_is_refused(both, out, capsys):
    with mock_server(rules=[as_served()]) as (url, received):
        assert (both(url), both(url)) == (0, 2)
    named = [body["logictrack"].get("rules") for body in received]
    assert (named[0], named[-1]) == (None, "expenses")
    assert "holds an earlier run" in capsys.readouterr().err
    overview = (out / "report.md").read_text().partition("\n# ")[0]
    assert "| tiny on everyday | concurrency 1 | ledger |" in overview
    assert "| tiny on staff | concurrency 1 | ledger |" in overview


def test_neither_a_broken_calibration_nor_a_workload_that_fails_stops_the_rest(both, out):
    def only_rules(body):
        return usual(body) if "rules" in body["logictrack"] else 400

    with mock_server(only_rules, rules=[as_served()]) as (url, _):
        assert both(url, "--calibrate", str(out / "absent.jsonl")) == 2
    report = (out / "report.md").read_text()
    assert "**run/everyday has no results.**" in report
    assert "| Calibration of tiny on staff | broke off with an error" in report


def test_the_report_on_several_models_is_one_file_and_names_those_it_lacks(bench, out, tmp_path):
    with mock_server() as (url, _):
        bench(url, "ledger")
    results = out / "results.json"
    results.write_text(results.read_text().replace('"tiny"', '"/home/jo/<b>tuned"'))
    other = shutil.copytree(out, tmp_path / "other")
    folders = map(str, (out, other, tmp_path / "gated"))
    assert main(["bench", "--report", *folders, "--out", str(tmp_path)]) == 0
    page = (tmp_path / "report.html").read_text()
    assert page.count('<img src="data:image/png;base64,') == page.count("<img") == 2
    assert "<h1>&lt;b&gt;tuned on mine</h1>" in page and "gated has no results" in page
    assert "/home" not in page and str(tmp_path) not in page


def test_a_model_on_the_hub_keeps_its_whole_name():
    assert model_name("Qwen/Qwen2.5-7B-Instruct") == "Qwen/Qwen2.5-7B-Instruct"


def test_prompts_are_the_messages_as_typed(tmp_path):
    path = tmp_path / "prompts.jsonl"
    assert main(["bench", "everyday", "--prompts", str(path)]) == 0
    written = [json.loads(line) for line in path.read_text().splitlines()]
    assert written == [{"prompt": row.message} for row in load("everyday", data=None)]
