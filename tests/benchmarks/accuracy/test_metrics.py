"""The metrics, against values worked out from their definitions."""

import pytest

from logictrack_benchmarks.harness import Estimate, Flips
from logictrack_benchmarks.harness.accuracy import StepCounts, metrics

CHAINS = [
    StepCounts(right=True, steps=4, verified=4, unrepaired=1),
    StepCounts(right=True, steps=4, verified=2, unrepaired=2, conditional=2),
    StepCounts(right=False, steps=5, verified=5, unrepaired=5),
    StepCounts(right=True, steps=0, verified=0),
    StepCounts(right=False, steps=4, verified=1),
]


def test_each_metric_is_a_mean_over_rows_and_a_chain_with_no_steps_scores_zero():
    assert {name: each.mean for name, each in metrics(CHAINS).items()} == pytest.approx(
        {
            "OA": 3 / 5,
            "VR": (1 + 0.5 + 1 + 0 + 0.25) / 5,
            "UR": (0 + 0.5 + 0 + 1 + 0.75) / 5,
            "VU": 1 / 5,
            "VWA": (1 + 0.5) / 5,
            "VR unrepaired": (0.25 + 0.5 + 1) / 5,
            "Conditional": 0.5 / 5,
        }
    )


@pytest.mark.parametrize(
    ("hits", "rows", "low", "high"),
    [(0, 10, 0, 0.2775), (10, 10, 0.7225, 1), (5, 10, 0.2366, 0.7634), (81, 263, 0.2553, 0.3662)],
)
def test_the_interval_is_wilsons(hits, rows, low, high):
    estimate = Estimate.of([1] * hits + [0] * (rows - hits))
    assert (estimate.low, estimate.high) == pytest.approx((low, high), abs=1e-4)


def test_flips_are_counted_row_by_row():
    assert Flips.between([1, 1, 0, 0, 0], [1, 0, 1, 1, 0]) == Flips(lost=1, won=2)


@pytest.mark.parametrize(
    ("lost", "won", "p"), [(0, 0, 1), (3, 3, 1), (0, 6, 2 / 64), (9, 1, 22 / 1024), (0, 2000, 0)]
)
def test_the_p_value_is_a_two_sided_sign_test(lost, won, p):
    assert Flips(lost, won).p_value == pytest.approx(p)
