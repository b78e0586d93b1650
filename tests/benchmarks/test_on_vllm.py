"""`logictrack eval` against real vLLM."""

import pytest

from logictrack_benchmarks.harness import Folder
from logictrack_vllm.cli.main import main
from tests.benchmarks.questions import RULES, as_served, write_questions
from tests.servers import MODEL

pytestmark = pytest.mark.vllm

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
