"""`logictrack bench --rules`."""

import pytest

from tests.benchmarks.load.mock_server import mock_server
from tests.benchmarks.questions import RULES, amended, as_served, write_questions

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def problems(tmp_path):
    return write_questions(tmp_path / "staff.jsonl", {"Am I paid?": True, "How much?": 25})


def test_each_arm_gets_the_rules_by_name_or_else_as_text(bench, results):
    with mock_server(rules=[as_served()]) as (url, received):
        assert bench(url, "plain,ledger+cached", "--rules", str(RULES)) == 0
    plain = [body["messages"][-1]["content"] for body in received if not body.get("logictrack", 1)]
    named = [body.get("logictrack", body) for body in received if body.get("logictrack", 1)]
    assert {"No alcohol purchase is reimbursed." in prompt for prompt in plain} == {True}
    assert len({prompt.splitlines()[-1] for prompt in plain}) == 1, "it hints at the label"
    assert {(each["rules"], "premises" in each) for each in named} == {("expenses", False)}
    assert results()["workload"]["rules"] == as_served()


def test_a_server_with_other_rules_is_asked_nothing(bench, tmp_path, capsys):
    with mock_server(rules=[as_served(amended(tmp_path))]) as (url, received):
        assert (bench(url, "ledger", "--rules", str(RULES)), received) == (2, [])
    assert "differs from the file" in capsys.readouterr().err
