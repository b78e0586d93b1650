"""`logictrack bench` against a mock."""

import subprocess
import sys
from dataclasses import replace
from itertools import count, groupby

import pytest

from logictrack_benchmarks import data
from logictrack_benchmarks.harness.machine import without_secrets
from logictrack_benchmarks.harness.records import LoadRun
from tests.benchmarks.load.mock_server import STEP_SECONDS, mock_server, reply, usual


def test_a_run_writes_results_a_report_and_a_plot_for_each_sweep(bench, results, out, capsys):
    with mock_server() as (url, _):
        assert bench(url, "plain,none,ledger", "--rate", "100") == 0
    run = LoadRun.model_validate(results())
    assert (run.version, run.setup.versions, run.serve_flags) == (4, {"vllm": "0"}, None)
    assert run.machine.cores and "python" in run.machine.versions
    plain, _, ledger = results()["summary"][:3]
    assert (plain["accuracy"]["mean"], plain["unfinished"], plain["tokens"]["kept"]) == (0, 0, 10)
    assert list(ledger["tokens"].values()) == [10, 3, 5, 2, 7]
    assert ledger["per_second"]["verified"] == ledger["per_second"]["answers"] > 0
    assert (ledger["model_calls"], ledger["solver_queue_seconds"]) == (2, pytest.approx(0.005))
    assert STEP_SECONDS <= ledger["first_verified_step"]["p50"] < ledger["end_to_end"]["p50"]
    assert "| rate 100 | ledger | 2 | 100.0 (34–100) | 0.0 | 0.0 |" in capsys.readouterr().out
    for sweep in ("concurrency", "rate"):
        assert f"({sweep}.png)" in (out / "report.md").read_text()
        assert (out / f"{sweep}.png").stat().st_size


@pytest.mark.usefixtures("no_plots")
class TestRequests:
    def test_each_block_has_a_new_salt_a_primer_and_the_same_seeded_rows(self, bench):
        with mock_server() as (url, received):
            bench(url, "none,ledger", "--model", "tuned")
        blocks = [list(each) for _, each in groupby(received, lambda body: body["cache_salt"])]
        assert len({block[0]["cache_salt"] for block in blocks}) == len(blocks) == 4
        assert all("Zofia" in block[0]["logictrack"]["claim"] for block in blocks)
        none, ledger = ({(b["logictrack"]["claim"], b["seed"]) for b in x[1:]} for x in blocks[2:])
        assert none == ledger and len(none) == 2
        assert all(body["logictrack"]["evaluation"] and body["stream"] for body in received)
        assert {body["model"] for body in received} == {"tuned@1"}

    def test_a_cached_block_has_its_problems_read_first(self, bench):
        with mock_server() as (url, received):
            bench(url, "ledger+cached")
        audits, chats = received[-4:-2], [body["logictrack"] for body in received[-2:]]
        assert len({body["cache_salt"] for body in received[-5:]}) == 1
        for key in ("premises", "claim"):
            assert sorted(a[key] for a in audits) == sorted(c[key] for c in chats)

    def test_a_row_that_a_block_repeats_meets_no_cache_that_has_seen_it(self, bench, out):
        with mock_server() as (url, received):
            assert bench(url, "ledger+cached", "--requests", "10", "--warm-up", "0") == 0
        chats = [(b["logictrack"]["claim"], b["cache_salt"]) for b in received if "seed" in b]
        audits = {(b["claim"], b["cache_salt"]) for b in received if "reasoning" in b}
        assert len(set(chats)) == len(chats) == 3 + 10, "a primer for each pass, and the block"
        assert audits == set(chats[3:])
        report = (out / "report.md").read_text()
        assert "There are 4 problems for blocks of up to 10 requests" in report
        assert "| 10 | 100.0 (51–100) |" in report, "the interval is that of four problems"

    def test_a_cache_that_may_be_too_small_gets_a_warning(self, bench, capsys):
        with mock_server() as (url, _):
            assert bench(url, "ledger+cached", "--requests", "4") == 0
        assert "raise its --premise-cache" in capsys.readouterr().err

    def test_the_primer_is_read_as_the_rows_are(self, bench, problems, monkeypatch):
        rows = data.load(str(problems), data=None)
        puzzles = [replace(row, benchmark="folio", is_own=False) for row in rows]
        monkeypatch.setattr(data, "load", lambda *_, **__: puzzles)
        with mock_server(reading="auto") as (url, received):
            bench(url, "ledger")
        assert {body["logictrack"]["reading"] for body in received} == {"literal"}

    def test_plain_vllm_is_shown_the_whole_problem_at_the_same_temperature(self, bench):
        with mock_server() as (url, received):
            bench(url, "plain")
        assert (received[0]["logictrack"], received[0]["temperature"]) == (False, 0.7)
        assert "an oboist.\nClaim: Zofia is a player." in received[0]["messages"][0]["content"]


def after_warm_up(answer):
    """The warm-up of one arm is a primer and a request."""
    seen = count()
    return lambda body: usual(body) if next(seen) < 2 else answer


@pytest.mark.usefixtures("no_plots")
class TestTrouble:
    @pytest.mark.parametrize(
        ("answer", "cause"),
        [
            (500, "the prompt is too long"),
            ([{"error": {"message": "the engine died"}}], "the engine died"),
            (reply(["S1"])[:2], "broke off"),
            ([3], "no reply within 1 s"),
        ],
    )
    def test_a_failure_is_counted_and_not_retried(self, bench, results, capsys, answer, cause):
        with mock_server(after_warm_up(answer)) as (url, received):
            assert bench(url, "none", "--timeout", "1") == 1
        (summary,) = results()["summary"]
        assert (summary["failed"], summary["end_to_end"], len(received)) == (1, None, 5)
        assert cause in capsys.readouterr().err

    def test_a_reply_that_is_cut_off_is_unfinished_and_no_answer(self, bench, results):
        with mock_server(after_warm_up(reply(["Well"], finish_reason="length"))) as (url, _):
            assert bench(url, "plain") == 0
        (summary,) = results()["summary"]
        assert (summary["unfinished"], summary["per_second"]["answers"]) == (1, 0)

    def test_an_arm_that_cannot_run_ends_the_run_at_its_warm_up(self, bench, capsys):
        with mock_server(lambda _: 400) as (url, _):
            assert bench(url, "paper") == 2
        assert "every warm-up request of paper failed" in capsys.readouterr().err

    def test_a_run_that_is_stopped_reports_its_whole_heats(self, bench, out, monkeypatch):
        readings = count()

        async def read_counters(_):
            if next(readings) == 10:  # Two for each block: the second arm of the second heat.
                raise KeyboardInterrupt
            return {}

        monkeypatch.setattr("logictrack_benchmarks.harness.load.read_counters", read_counters)
        with mock_server() as (url, _):
            assert bench(url, "plain,none", "--rounds", "2") == 130
        assert "2 of its blocks are missing" in (out / "report.md").read_text()

    def test_counters_that_a_server_does_not_show_are_not_taken_for_zero(self, bench, results):
        with mock_server(counters=False) as (url, _):
            assert bench(url, "ledger") == 0
        (summary,) = results()["summary"]
        assert summary["model_calls"] is summary["solver_queue_seconds"] is None

    def test_an_earlier_run_is_not_overwritten(self, bench, results, capsys):
        with mock_server() as (url, _):
            bench(url, "none")
            first = results()
            assert bench(url, "none") == 2
        assert "holds an earlier run" in capsys.readouterr().err
        assert results() == first

    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            (["solver"], "expected one of none, ledger"),
            (["paper+cached"], "only ledger"),
            (["none", "--concurrency", "3"], "cannot reach a concurrency of 3"),
            (["none", "--retries", "1"], "unknown arguments"),
        ],
    )
    def test_a_run_that_would_mislead_sends_nothing(self, bench, capsys, arguments, cause):
        with mock_server() as (url, received):
            assert bench(url, *arguments) == 2
        assert cause in capsys.readouterr().err and not received

    @pytest.mark.parametrize("rate", ["0", "inf", "nan", "1,,2"])
    def test_a_rate_is_a_number_above_zero(self, bench, capsys, rate):
        with mock_server() as (url, _), pytest.raises(SystemExit):
            bench(url, "none", "--rate", rate)
        assert "expected a number above 0" in capsys.readouterr().err


def test_keys_hosts_and_paths_are_not_recorded():
    flags = (
        "--api-key a b --judge-url=http://x --host gpu7 --rules=/home/jo/r.toml --token-budget 9"
    )
    shown = "--api-key … … --judge-url=… --host … --rules=… --token-budget 9"
    assert " ".join(without_secrets(flags.split())) == shown


def test_help_loads_nothing_heavy():
    script = (
        "import sys, logictrack_benchmarks.commands.bench\n"
        "print({'torch', 'vllm', 'openai', 'matplotlib', 'datasets', 'z3'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.usefixtures("no_plots")
def test_the_warm_up_can_be_left_out(bench):
    with mock_server() as (url, received):
        assert bench(url, "none", "--warm-up", "0") == 0
    assert len({body["cache_salt"] for body in received}) == 1
