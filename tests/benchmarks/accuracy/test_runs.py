"""`logictrack eval`: its report, resuming, and several servers."""

import json
import shutil
from pathlib import Path

import pytest

from logictrack_benchmarks.data import load
from logictrack_benchmarks.harness.accuracy import RunScores, arrows
from logictrack_benchmarks.harness.folder import Folder
from logictrack_vllm.cli.main import main
from logictrack_vllm.settings import Settings
from tests.benchmarks.accuracy.stand_in import stand_in
from tests.scripted import PREMISES

REQUESTS = 4 * 3  # For each row: BASE, its audit, and ledger.


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def evaluate(problems, out, capsys):
    def evaluate(*urls, flags=()):
        servers = [flag for url in urls for flag in ("--url", url)]
        command = ["eval", str(problems), "--arms", "none,ledger", "--out", str(out), *servers]
        return main([*command, *flags]), *capsys.readouterr()

    return evaluate


def lines(out):
    return (out / "traces.jsonl").read_bytes().splitlines(keepends=True)


def test_the_report_scores_base_by_its_audit_and_finds_a_wrong_verified(evaluate, out):
    with stand_in() as (url, received):
        status, report, _ = evaluate(url)
    assert status == 0
    assert "| mine | none | 4 | 0.0 (0–49) | 50.0 (15–85) | 50.0 (15–85) | 0.0 (0–49) |" in report
    assert "| mine | ledger | 4 | 75.0 (30–95) | 100.0 (51–100) | 0.0 (0–49) | 75.0 (30–" in report
    assert "| mine | ledger | 4 | none | 0 | 3 | 0.250 |" in report
    assert "| ledger | 4 | 4 | 1/4 25.0% (4.6–69.9) | 1/4 25.0% (4.6–69.9) |" in report
    assert "| mine | none | 4 | 15 |" in report
    chains = [body["reasoning"] for body in received if "reasoning" in body]
    assert chains == ["S1. From P2: Mara is a cook.\nAnswer: False"] * 4
    assert list(arrows(RunScores.read(Folder(out)))) == [("tiny, ledger", (0, 0), (75, 75))]
    assert (out / "arrows.png").read_bytes().startswith(b"\x89PNG")


def test_the_bare_arm_keeps_its_answer_and_is_scored_as_base_is(evaluate):
    with stand_in() as (url, _):
        _, report, _ = evaluate(url, flags=["--arms", "ledger+bare"])
    assert "| ledger+bare | 4 | 75.0 (30–95) | 50.0 (15–85) |" in report


def test_a_file_with_no_inconsistent_row_is_graded_by_the_models_answer(problems):
    assert all("Inconsistent" not in row.labels for row in load(str(problems), data=None))


def test_arms_share_a_rows_seed_but_no_cache(evaluate):
    with stand_in() as (url, received):
        evaluate(url, flags=["--limit", "1"])
    base, ledger, _ = received
    assert (base["seed"] == ledger["seed"], base["cache_salt"] != ledger["cache_salt"]) == (1, 1)


def test_each_record_has_its_settings_and_versions(evaluate, out):
    with stand_in() as (url, _):
        evaluate(url)
    setup = json.loads(lines(out)[0])["setup"]
    assert (setup["versions"], setup["settings"]["method"]) == ({"vllm": "0"}, "none")
    assert setup["settings"]["retries"] == 2


@pytest.mark.parametrize(("kept", "torn"), [(0, 40), (3, 0), (5, 40), (9, -1)])
def test_a_run_resumes_after_a_kill_with_nothing_lost_or_repeated(evaluate, out, kept, torn):
    with stand_in() as (url, received):
        _, whole, _ = evaluate(url)
        written = lines(out)
        (out / "traces.jsonl").write_bytes(b"".join(written[:kept]) + written[kept][:torn])
        received.clear()
        _, resumed, _ = evaluate(url)
    # A line that lacks only its end is whole.
    assert len(received) == REQUESTS - kept - (torn == -1)
    assert (len(lines(out)), lines(out)[:kept]) == (REQUESTS, written[:kept])
    assert resumed.partition("## Cost")[0] == whole.partition("## Cost")[0]


def test_servers_share_the_work_and_take_over_from_one_that_is_gone(evaluate, out):
    with stand_in() as (first, one), stand_in(fault=lambda _: "drop") as (second, other):
        status, *_ = evaluate(first, second, flags=["--concurrency", "1"])
    assert (status, len(lines(out)), len(one), bool(other)) == (0, REQUESTS, REQUESTS, True)


def test_a_refused_row_is_named_left_out_of_every_arm_and_tried_again(evaluate, out):
    def refuses_one(body):
        given = body.get("logictrack", {})
        return 400 if given.get("method") == "ledger" and "Di is tall." in given["premises"] else 0

    with stand_in(fault=refuses_one) as (url, _):
        status, report, errors = evaluate(url)
    assert (status, "them: 1 of the rows" in report, "| mine | none | 3 |" in report) == (1, 1, 1)
    assert "ledger on row Di of mine: the prompt is too long" in errors
    with stand_in() as (url, received):
        assert (evaluate(url)[0], len(received)) == (0, 1)


def test_a_folder_takes_no_other_model_seed_or_rows(evaluate, problems, out):
    with stand_in() as (url, _), stand_in("large") as (other, _):
        evaluate(url)
        written = lines(out)
        assert "model is tiny, not large" in evaluate(other)[2]
        assert "the servers differ" in evaluate(url, other)[2]
        assert "seed is 0, not 1" in evaluate(url, flags=["--seed", "1"])[2]
        problems.write_text(problems.read_text().replace("Bob is tall", "Bob is short"))
        assert "row Bob of mine has changed" in evaluate(url)[2]
        with Folder(out).writing():
            assert "another run is writing" in evaluate(url)[2]
    assert lines(out) == written


def test_changed_weights_under_the_old_name_get_none_of_its_replies(evaluate):
    with stand_in() as (url, _), stand_in(weights="w2") as (retrained, received):
        assert evaluate(url)[0] == 0
        status, _, errors = evaluate(retrained)
        assert "the servers differ" in evaluate(url, retrained)[2]
    assert (status, received) == (2, [])
    assert "the hash of the weights is w1, not w2" in errors


def test_a_report_needs_neither_a_server_nor_the_rows(evaluate, problems, out, capsys):
    with stand_in() as (url, _):
        _, report, _ = evaluate(url)
    problems.unlink()
    (out / "traces.jsonl").write_bytes(b"".join(lines(out) * 2))
    assert (main(["eval", "--report", str(out)]), capsys.readouterr().out) == (0, report)


class TestVersion1:
    """The stored run has one row of ProntoQA, from before problems could be read by a model."""

    @pytest.fixture(autouse=True)
    def _stored(self, out):
        shutil.copytree(Path(__file__).parents[1] / "stored" / "eval", out)

    def test_it_is_reported_and_replayed(self, out, capsys):
        assert main(["eval", "--report", str(out)]) == 0
        assert "| prontoqa | ledger | 1 | 100.0 " in capsys.readouterr().out
        assert main(["replay", str(out / "traces.jsonl")]) == 0

    @pytest.fixture
    def go_on(self, out, tmp_path):
        question = "Is the following statement true or false? Mara is insured."
        row = {"id": "p1", "context": " ".join(PREMISES), "question": question, "answer": "A"}
        (path := tmp_path / "dev.json").write_text(json.dumps([row]))
        command = ["eval", f"prontoqa={path}", "--arms", "ledger", "--samples", "2"]
        return lambda url, *flags: main([*command, "--url", url, "--out", str(out), *flags])

    def test_it_goes_on_with_logic_puzzles_and_warns_of_its_unknown_weights(self, go_on, capsys):
        with stand_in(reading="auto") as (url, received):
            assert go_on(url) == 0
        assert [body["logictrack"]["reading"] for body in received] == ["literal"]
        assert "does not say which weights it began with" in capsys.readouterr().err

    @pytest.mark.parametrize(("hook", "status"), [("true", 0), ("false", 2)])
    def test_it_goes_on_under_todays_settings_with_the_hook_that_it_had(self, go_on, hook, status):
        with stand_in(**Settings(hook=hook).model_dump(exclude={"rules"})) as (url, _):
            assert go_on(url) == status

    def test_one_whose_seed_chose_its_split_opens_but_takes_no_more_rows(self, go_on, out, capsys):
        manifest = out / "run.json"
        manifest.write_text(manifest.read_text().replace('"seed": 0', '"seed": 1'))
        with stand_in() as (url, received):
            assert (go_on(url, "--seed", "1"), received) == (2, [])
        assert "whose seed chose its own split" in capsys.readouterr().err
        assert main(["eval", "--report", str(out)]) == 0

    def test_other_rows_join_it_only_if_they_are_read_literally_too(self, evaluate):
        with stand_in(reading="auto") as (url, _), stand_in(reading="literal") as (literal, _):
            assert "start the server with --reading literal" in evaluate(url)[2]
            assert evaluate(literal)[0] == 0


def test_a_mistyped_model_is_refused_before_the_folder_takes_its_name(evaluate):
    with stand_in() as (url, _):
        assert "no model tyni, only tiny" in evaluate(url, flags=["--model", "tyni"])[2]
        assert evaluate(url, flags=["--model", "tiny"])[0] == 0
