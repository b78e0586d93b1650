import json
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks import ordinary
from logictrack_benchmarks.data import load
from tests.servers import QuietHandler, serving

TRAPS = Path(__file__).parents[1] / "reading" / "misreadings.jsonl"
TRUE = {"status": "verified", "answer_status": "verified", "answer": "True"}
POLICIES = {
    "or_sharc/id2snippet.json": '{"7": "Members may park."}',
    "or_sharc/open_retrieval_sharc_dev.json": {
        **{"utterance_id": "s1", "gold_snippet_id": "7", "answer": "No", "evidence": "LEAK"},
        **{"scenario": "I drive.", "question": "May I park?"},
        "history": [{"follow_up_question": "Are you a member?", "follow_up_answer": "No"}],
    },
    "or_sharc/open_retrieval_sharc_test.json": {"answer": "Are you a member?"},
    "conditionalqa/dev.json": {
        **{"id": "c1", "scenario": "I am 20.", "question": "Can I vote?"},
        **{"answers": [["yes", []]], "evidences": ["<p>Voters are:</p>", "<li>adults</li>"]},
    },
    "conditionalqa/train.json": {"id": "c2", "answers": [["yes", ["<p>If registered.</p>"]]]},
    "legalbench_diversity/rule.txt": "More than \\$75k.",
    "legalbench_diversity/diversity_1/test.tsv": "label\ttext\tslice\nYes\tAl sues Bo.\tLEAK\n",
    "vague_contracts/fineTuneDataSet.csv": "version,header,continuation\n"
    "controversial,It covers <b>floods</b>.,A pipe bursts.\nunambiguous_covered,LEAK,LEAK\n",
}


@contextmanager
def mock_server(refuses=lambda body: False):
    """It verifies True, says Yes, and finds every step unsupported."""
    received = []

    class Handler(QuietHandler):
        def do_POST(self):
            received.append(
                body := json.loads(self.rfile.read(int(self.headers["content-length"])))
            )
            reply = {"choices": [{"message": {"content": "So.\n**Answer:** Yes"}}]}
            if self.path == "/v1/logictrack/audit":
                reply = {"status": "unverified", "steps": [{"status": "unsupported"}]}
            elif body.get("logictrack") is not False:
                reply["logictrack"] = TRUE | {"second_opinion": "False"}
            self.send_response(400 if refuses(body) else 200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with serving(Handler) as url:
        yield url, received


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    async def confirmations(traces):
        return ["False"] * len(traces)

    def run(url, *argv, status=0):
        assert ordinary.main([*map(str, argv), "--url", url, "--out", str(tmp_path)]) == status
        return capsys.readouterr().out

    monkeypatch.setattr(ordinary, "confirmations", confirmations)
    return run


def test_everyday_rows_are_sent_as_typed_and_counted(run):
    with mock_server() as (url, received):
        table = run(url, "everyday", "--split", "dev", "--limit", 6)
    assert all(body.keys() == {"messages", "temperature"} for body in received)
    for line in [
        "| Audited | 6/6",
        "| Verified rightly, of True and False rows | 2/4",
        "| Verified wrongly | 4/6",
        "| Proved and confirmed | 0/6",
        "| Solver and second opinion agree rightly, of True and False rows | 2/4",
        "| Second opinion right | 2/6",
        "| Status verified | 6 |",
    ]:
        assert line in table


def test_a_run_makes_only_the_requests_that_have_no_whole_line(run, tmp_path):
    with mock_server() as (url, received):
        run(url, "plain", "--decided-only", "--limit", 2)
        path = tmp_path / "plain" / "replies.jsonl"
        path.write_bytes(path.read_bytes()[:-9])
        table = run(url, "plain", "--decided-only", "--limit", 4)
        assert run(url, "plain", "--decided-only", "--limit", 4) == table
    assert len(received) == 5
    assert "| Plain answer right | 2/4" in table


def test_a_refused_request_is_shown_and_tried_again(run):
    with mock_server(lambda body: body["logictrack"] == {"rules": "expenses"}) as (url, _):
        assert "| Replied | 15/16" in run(url, "traps", TRAPS, status=1)
    with mock_server() as (url, received):
        assert "| Verified wrongly | 10/16" in run(url, "traps", TRAPS)
    assert len(received) == 1


def test_each_planted_step_is_in_another_true_or_false_row(run):
    with mock_server() as (url, received):
        assert "30/30 100.0% (88.6–100.0) |\n| Status unsupported" in run(url, "planted")
    golds = {row.message: row.gold for row in load("everyday", data=None)}
    assert len({body["context"] for body in received}) == 30
    assert {golds[body["context"]] for body in received} == {"True", "False"}


def test_chat_asks_for_one_token(run, tmp_path):
    (path := tmp_path / "chat.jsonl").write_text('{"message": "Hello!"}\n')
    with mock_server() as (url, received):
        assert "| Taken over | 1/1" in run(url, "chat", path)
    assert received == [ordinary.asking("Hello!", max_tokens=1)]


def test_policy_rows_give_no_label_away_and_disagreements_are_listed(run, tmp_path):
    for name, content in POLICIES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    with mock_server() as (url, received):
        table = run(url, "policies", "--data", tmp_path)
    assert {body["messages"][0]["content"] for body in received} == {
        "Members may park.\n\nI drive.\n\n"
        "I was asked these, and answered:\n- Are you a member? No.\n\nMay I park?",
        "Voters are:\n- adults\n\nI am 20.\n\nCan I vote?",
        "More than $75k.\n\nAl sues Bo.\n\nIs there diversity jurisdiction?",
        "It covers floods.\n\nA pipe bursts.\n\nDoes the insurance cover this claim?",
    }
    assert "2/3 66.7% (20.8–93.9) |\n| Proved and confirmed |" in table
    assert "| or_sharc | s1 | verified True, and is labelled False" in table


def test_any_prefix_has_its_share_of_each_label():
    cases = [ordinary.Probe(str(n), "set", {}, "True" if n % 3 else "False") for n in range(30)]
    ordered = ordinary.fair_order(cases)
    assert ordered == ordinary.fair_order(reversed(cases))
    for size in range(1, 31):
        assert abs(Counter(case.gold for case in ordered[:size])["False"] - size / 3) < 1
