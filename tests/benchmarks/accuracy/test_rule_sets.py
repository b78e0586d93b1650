"""`logictrack eval --rules`, against a LogicTrack server."""

from contextlib import nullcontext

import pytest

from logictrack_vllm.cli.main import main
from tests.benchmarks.accuracy.stand_in import stand_in
from tests.benchmarks.questions import RULES, amended, as_served, question_counts, write_questions

ASKS = {"missing": ["Do you have a receipt?"]}
# Each message has its label, and then the server's answer, its status and the rest of its trace.
CASES = {
    "Am I paid?": (True, "True", "verified", {}),
    "How much am I paid?": ("$1,500", "1500", "verified", {}),
    "How many days are left?": (25.0, "26", "verified", {}),
    "By when?": ("2027-03-31", "2027-03-31", "conditional", {}),
    "Is it approved?": (False, "Unknown", "conditional", ASKS),
    "Is it signed?": (True, "True", "unverified", {"answer_status": "verified"}),
    "Is lunch paid?": ("Unknown", "Unknown", "conditional", ASKS),
    "Is wine paid?": ("Unknown", "Unknown", "conditional", {}),
    "How much is lunch?": ("Unknown", "40", "unverified", {"answer_status": "verified"}),
}


def serving(rules=RULES, used=None):
    def trace(body):
        _, answer, status, rest = CASES[body["messages"][-1]["content"]]
        said = {"answer": answer, "status": status, "answer_status": status}
        return said | rest | {"rules": as_served(used or rules)}

    return stand_in(trace=trace, rules=[as_served(rules)])


@pytest.fixture
def evaluate(tmp_path, capsys):
    labels = {message: case[0] for message, case in CASES.items()}
    questions = write_questions(tmp_path / "staff.jsonl", labels)

    def evaluate(url, *flags, rules=RULES):
        where = [
            "--out",
            tmp_path / "run",
            *["--url", url] * bool(url),
            *["--rules", rules] * bool(rules),
        ]
        command = ["eval", questions, *flags, "--arms", "ledger", *where]
        return main(list(map(str, command))), *capsys.readouterr()

    return evaluate


def test_the_report_counts_right_and_wrong_verified_answers_and_questions_asked(evaluate):
    with serving() as (url, received):
        status, report, _ = evaluate(url)
    assert (status, question_counts(report)) == (0, ["2/6", "2/9", "1/3"])
    assert f"Rule set | expenses, with hash {as_served()['sha256'][:12]}" in report
    assert {body["logictrack"]["rules"] for body in received} == {"expenses"}


def test_several_files_are_put_to_the_one_rule_set(evaluate, tmp_path):
    more = write_questions(tmp_path / "more.jsonl", {"Am I paid?": True})
    with serving() as (url, _):
        assert "| all rows | ledger | 10 | 3/7 " in evaluate(url, more)[1]


def test_a_server_that_lacks_the_rule_set_or_has_another_is_asked_nothing(evaluate, tmp_path):
    with stand_in() as (bare, first), serving(amended(tmp_path)) as (other, second):
        assert "has no rule set expenses (it has none)" in evaluate(bare)[2]
        assert "rule set expenses differs from the file" in evaluate(other)[2]
    assert first == second == []


def test_a_reply_under_other_rules_is_not_recorded(evaluate, tmp_path):
    with serving(used=amended(tmp_path)) as (url, _):
        status, _, errors = evaluate(url)
    assert (status, (tmp_path / "run" / "traces.jsonl").read_text()) == (1, "")
    assert "the server's rule set has changed" in errors


def test_a_folder_belongs_to_its_rule_set(evaluate, tmp_path):
    changed = amended(tmp_path)
    with serving() as (url, received), serving(changed) as (other, _):
        assert (evaluate(url)[0], evaluate(url)[0], len(received)) == (0, 0, len(CASES))
        assert "holds another run (the rule set's hash is" in evaluate(other, rules=changed)[2]
        assert "holds another run (the rule set's hash is" in evaluate(url, rules=None)[2]


def test_a_rule_set_is_not_a_model(evaluate):
    with serving() as (url, _):
        errors = evaluate(url, "--model", "rules/expenses")[2]
    assert errors.endswith("no model rules/expenses, only tiny\n")


def test_a_server_that_is_started_gets_the_rule_set_and_the_settings(evaluate, monkeypatch):
    given = []
    with serving() as (url, _):
        monkeypatch.setattr(
            "logictrack_benchmarks.harness.own_server",
            lambda flags, _: given.extend(flags) or nullcontext(url),
        )
        assert evaluate(None, "--time-budget", "9", "--model", "tiny", "--enforce-eager")[0] == 0
    assert given == ["tiny", "--enforce-eager", f"--rules={RULES}", "--time-budget=9"]


def test_a_setting_is_not_dropped_in_silence(evaluate):
    with serving() as (url, _):
        assert "--time-budget is the server's to set" in evaluate(url, "--time-budget", "9")[2]
