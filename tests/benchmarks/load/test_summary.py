"""The arithmetic, on blocks whose figures can be worked out by hand."""

from types import SimpleNamespace

import pytest

from logictrack_benchmarks.harness.records import Block, Level, Sample, Tokens
from logictrack_benchmarks.harness.speed import Percentiles, Ratio, summarise

LEVEL = Level.of("concurrency", 1, 2)
WRONG = Sample(row="r", gold="True", due=0, seconds=1, prediction="False", tokens=Tokens(kept=4))
RIGHT = WRONG.model_copy(update={"prediction": "True"})
FAILED = Sample(row="r", gold="True", due=0, seconds=99, failure="down")


def block(arm, seconds, *samples, **counters):
    fixed = {"level": LEVEL, "round": 1, "load_average": 0, "repeated_premises": 0}
    return Block(arm=arm, seconds=seconds, samples=samples, counters=counters, memory={}, **fixed)


def ledger(*blocks):
    workload = SimpleNamespace(levels=[LEVEL], arms=["none", "ledger"])
    return summarise(SimpleNamespace(workload=workload, blocks=blocks))[-1]


def test_rates_pool_the_rounds_and_a_ratio_has_their_range():
    base = block("none", 1, WRONG, WRONG)
    summary = ledger(base, block("ledger", 2, RIGHT, RIGHT), block("ledger", 8, RIGHT, WRONG), base)
    assert summary.per_second == {"answers": 0.4, "correct": 0.3, "verified": 0, "tokens": 1.6}
    assert summary.ratios == {"answers": Ratio(overall=0.2, low=0.125, high=0.5), "correct": None}


def test_a_failure_is_wrong_and_has_no_latency_or_tokens():
    summary = ledger(block("ledger", 2, RIGHT, FAILED))
    assert (summary.accuracy.mean, summary.failed, summary.unfinished) == (0.5, 0.5, 0)
    assert (summary.end_to_end.p99, summary.tokens.kept) == (1, 4)
    assert summary.ratios["answers"] is None


def test_an_answer_that_a_budget_forced_counts_and_is_unfinished():
    summary = ledger(block("ledger", 1, RIGHT.model_copy(update={"ran_out": True})))
    assert (summary.per_second["correct"], summary.unfinished) == (1, 1)


def test_hits_are_pooled_over_rounds():
    summary = ledger(
        block("ledger", 1, RIGHT, kv_hits=0, kv_lookups=10),
        block("ledger", 1, RIGHT, kv_hits=30, kv_lookups=30),
    )
    assert (summary.kv_hits, summary.premise_hits) == (0.75, None)


def test_percentiles_stay_within_the_data():
    times = Percentiles.of([10, 0])
    assert (times.p50, times.p95, times.p99) == pytest.approx((5, 9.5, 9.9))


def test_a_cached_reading_costs_what_the_server_spent_and_not_what_the_reply_was_charged():
    charged = RIGHT.model_copy(update={"tokens": Tokens(kept=4, translation=100)})
    summary = ledger(block("ledger", 2, charged, charged, translation_tokens=6))
    assert (summary.tokens.translation, summary.per_second["tokens"]) == (3, 7)
