"""`logictrack bench` against real vLLM."""

import pytest

from tests.benchmarks.questions import RULES, write_questions

pytestmark = [pytest.mark.vllm, pytest.mark.usefixtures("no_plots", "puzzles")]


def test_the_servers_counters_are_read_and_plain_premises_touch_no_cache(
    server, bench, results, monkeypatch
):
    async def nothing(*_):
        """The mock's tests cover the warm-up, which would double the time."""

    monkeypatch.setattr("logictrack_benchmarks.load.benchmark._warm_up", nothing)
    flags = ["--max-tokens", "4", "--concurrency", "1", "--requests", "1"]
    assert bench(server, "plain,ledger+cached", *flags) == 0
    plain, cached = results()["summary"]
    assert (plain["model_calls"], plain["premise_hits"]) == (1, None)
    assert 0 < plain["tokens"]["kept"] <= 4
    assert cached["premise_hits"] is None and 0 < cached["kv_hits"] < 1
    assert cached["solver_queue_seconds"] > 0


def test_a_question_goes_to_the_servers_rule_set(server, bench, problems, results):
    write_questions(problems, {"I had wine. Is it reimbursed?": False})
    flags = ["--max-tokens", "4", "--concurrency", "1", "--requests", "1", "--warm-up", "0"]
    assert bench(server, "none", "--rules", str(RULES), *flags) == 0
    tokens = results()["summary"][0]["tokens"]
    assert tokens["kept"] + tokens["discarded"] > 0
