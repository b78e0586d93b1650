"""The arms that other people's packages play. Most of these tests need the `peers` extra."""

import sys
import time
from importlib.util import find_spec
from itertools import count, cycle

import pytest

from tests.benchmarks.load.mock_server import mock_server, reply

pytestmark = pytest.mark.usefixtures("no_plots")
its_hub = pytest.mark.skipif(not find_spec("its_hub"), reason="needs its_hub")
proofofthought = pytest.mark.skipif(not find_spec("z3adapter"), reason="needs proofofthought")

ONE_AT_A_TIME = ["--concurrency", "1", "--requests", "1"]
PROGRAM = "```smt2\n(declare-const p Bool)(assert p)(check-sat)\n```"


@pytest.mark.parametrize(
    ("arm", "module", "package"),
    [
        ("self-consistency", "its_hub.core.orchestrator", "its_hub"),
        ("translate-then-solve", "z3adapter.reasoning", "proofofthought"),
    ],
)
def test_a_missing_package_is_named_at_once(bench, capsys, monkeypatch, arm, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    with mock_server() as (url, received):
        assert bench(url, f"none,{arm}") == 2
    error = capsys.readouterr().err
    assert package in error and "pip install 'logictrack-vllm[peers]'" in error and not received


@its_hub
def test_five_samples_vote_and_one_with_no_answer_abstains(bench, results):
    answers = [None, None, None, "True", None]
    with mock_server(lambda b: reply([], {"answer": answers[b["seed"] % 5]})) as (url, received):
        assert bench(url, "self-consistency", *ONE_AT_A_TIME) == 0
    (summary,) = results()["summary"]
    assert (summary["accuracy"]["mean"], summary["tokens"]["kept"]) == (1, 50)
    assert {body["logictrack"]["method"] for body in received} == {"none"}


@its_hub
def test_the_majority_wins(bench, results):
    answers = ["False", "True", "False", "True", "True"]
    with mock_server(lambda body: reply([], {"answer": answers[body["seed"] % 5]})) as (url, _):
        bench(url, "self-consistency", *ONE_AT_A_TIME)
    assert results()["summary"][0]["accuracy"]["mean"] == 1


@proofofthought
def test_a_program_is_asked_for_again_until_z3_decides_it(bench, results):
    texts = cycle(["I cannot.", PROGRAM])
    with mock_server(lambda _: reply([next(texts)])) as (url, received):
        assert bench(url, "translate-then-solve", *ONE_AT_A_TIME) == 0
    (summary,) = results()["summary"]
    assert (summary["accuracy"]["mean"], summary["tokens"]["translation"]) == (1, 20)
    assert all(body["logictrack"] is False and body["cache_salt"] for body in received)


@proofofthought
def test_a_prover_that_is_given_up_asks_no_more(bench, results):
    seen = count()
    with mock_server(lambda _: reply([PROGRAM]) if next(seen) < 3 else [3]) as (url, received):
        assert bench(url, "translate-then-solve", *ONE_AT_A_TIME, "--timeout", "1") == 1
        time.sleep(0.2)
    assert len(received) == 4


@pytest.mark.parametrize(
    "arm",
    [
        pytest.param("self-consistency", marks=its_hub),
        pytest.param("translate-then-solve", marks=proofofthought),
    ],
)
def test_the_servers_failure_is_not_taken_for_a_wrong_answer(bench, capsys, arm):
    with mock_server(lambda _: 400) as (url, _):
        assert bench(url, arm) == 2
    assert "the prompt is too long" in capsys.readouterr().err
