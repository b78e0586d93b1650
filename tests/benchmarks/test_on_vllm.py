"""`logictrack eval`, and the A100 script with `logictrack bench`, against real vLLM."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from logictrack_benchmarks.harness import Folder
from logictrack_vllm.cli.main import main
from tests.benchmarks.questions import RULES, as_served, write_questions
from tests.publishers import publishers
from tests.servers import LOGICTRACK, MODEL, SMALL

pytestmark = pytest.mark.vllm

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "bench_a100.sh"
ARMS = ["none", "none+paper", "solver", "ledger+bare", "ledger+beam", "paper", "paper+mcts"]


@pytest.mark.usefixtures("puzzles")
def test_one_command_compares_the_methods_and_its_traces_replay(server, problems, tmp_path, capsys):
    out = tmp_path / "run"
    flags = ["--url", server, "--out", str(out), "--limit", "2", "--arms", ",".join(ARMS)]
    assert main(["eval", str(problems), *flags]) == 0
    report = capsys.readouterr().out
    assert all(f"| mine | {arm} | 2 |" in report for arm in ARMS)
    assert "| mine | ledger+beam | 2 |" in report.partition("## Proofs")[2].partition("##")[0]

    results = list(Folder(out).results())
    ran = {(each.arm, each.trace.method, each.trace.search) for each in results}
    assert {("ledger+beam", "ledger", "beam"), ("paper+mcts", "paper", "mcts")} <= ran
    assert {("none+paper", "none", "greedy"), ("none+paper", "paper", "greedy")} <= ran
    assert all(each.trace.answer for each in results if each.arm != "solver")
    assert {each.setup.model for each in results} == {MODEL}
    assert main(["replay", str(out / "traces.jsonl")]) == 0


def test_a_question_goes_to_the_servers_rule_set(server, tmp_path):
    questions = write_questions(tmp_path / "staff.jsonl", {"I had wine. Is it reimbursed?": False})
    flags = ["--rules", str(RULES), "--url", server, "--out", str(tmp_path), "--arms", "solver"]
    assert main(["eval", str(questions), *flags]) == 0
    (result,) = Folder(tmp_path).results()
    assert result.trace.rules.sha256 == as_served()["sha256"]


def test_a_server_that_cannot_start_is_reported_with_its_cause(problems, tmp_path, capsys):
    assert main(["eval", str(problems), "--out", str(tmp_path), "--retries", "many"]) == 2
    assert "retries: Input should be a valid integer" in capsys.readouterr().err


def publish_puzzles(folder):
    """In ProverQA's files, and enough of them for one to be in the test split."""
    for file, job in {"easy": "pilot", "medium": "cook", "hard": "judge"}.items():
        facts = [f"{name} is a {job}." for name in ("Ann", "Bob", "Cy", "Di", "Ed", "Flo")]
        same = {"answer": "A", "nl2fol": {"": ""}}
        rows = [{"id": n, "context": f, "question": f, **same} for n, f in enumerate(facts)]
        (folder / f"{file}.json").write_text(json.dumps(rows))


def test_the_a100_script_goes_from_no_data_to_one_report(tmp_path):
    """It has a server of its own, as the shared one must not see a failed calibration."""
    publish_puzzles(tmp_path)
    greetings = write_questions(tmp_path / "hi.jsonl", {f"Hi {n}.": n < 20 for n in range(40)})
    out = tmp_path / "out"
    env = {"MODELS": MODEL, "OUT": out, "CALIBRATION": greetings, "XDG_DATA_HOME": tmp_path}
    env |= {"CONCURRENCY": 1, "RATE": 9, "ROUNDS": 1, "MAX_TOKENS": 4}
    env |= {"PATH": f"{Path(LOGICTRACK).parent}:{os.environ['PATH']}"}
    flags = ["--arms", "plain,ledger", "--requests", "1", "--warm-up", "0", "--time-budget", "2"]
    with publishers(tmp_path) as asked:
        done = subprocess.run(
            [SCRIPT, "40", *flags, *SMALL],
            env=os.environ | {name: str(value) for name, value in env.items()},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    assert sorted(asked) == ["easy.json", "hard.json", "medium.json"]
    assert done.stderr.count("Starting a server") == 1

    page = (out / "report.html").read_text()
    for workload in ("proverqa", "everyday", "leave"):
        assert f"Calibration of {MODEL} on {workload}</td>\n<td>failed, " in page
    assert page.count('<img src="data:image/png;base64,') == 6 and "usable cores" in page
    text = (out / "report.md").read_text()
    for private in (tmp_path, SCRIPT.parent, "127.0.0.1", f" {socket.gethostname()} "):
        assert str(private) not in text

    (results,) = out.glob("*/proverqa/results.json")
    plain, ledger, *_ = json.loads(results.read_text())["summary"]
    assert plain["model_calls"] == 1 and 0 < plain["tokens"]["kept"] <= 4
    assert ledger["solver_queue_seconds"] > 0


def test_the_a100_script_measures_an_interrupted_model_again_and_a_finished_one_once(tmp_path):
    script = shutil.copy(SCRIPT, tmp_path)  # Away from the checkout's own command.
    (tmp_path / "logictrack").write_text(
        '#!/bin/sh\n[ "$2" = --report ] || { mkdir -p "$OUT/m"; echo run; exit $CODE; }\n'
    )
    (tmp_path / "logictrack").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "MODELS": "m", "OUT": str(tmp_path / "out")}
    runs = [
        subprocess.run([script, "80"], env=env | {"CODE": code}, capture_output=True, text=True)
        for code in ("130", "0", "0")
    ]
    assert [(each.returncode, each.stdout) for each in runs] == [
        (130, "run\n"),
        (0, "run\n"),
        (0, ""),
    ]
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["m", "m.unfinished"]
