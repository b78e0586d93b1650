import pytest

from logictrack_benchmarks.harness.arms import Arm


def test_switches_in_any_order_name_one_arm():
    arm = Arm.named("ledger+bare+mcts")
    assert (arm.name, arm.base) == ("ledger+mcts+bare", "none")
    assert arm.fields == {
        **dict.fromkeys(["citation_repair", "hints", "answer_check"], False),
        **{"method": "ledger", "format": "ledger", "search": "mcts", "reward": "both"},
    }


def test_an_arm_leaves_the_reading_to_the_row():
    assert "reading" not in Arm.named("ledger").fields


def test_the_papers_arms_are_compared_with_base_in_their_own_format():
    assert Arm.named("paper+fidelity").base == Arm.named("none+paper").name


@pytest.mark.parametrize("name", ["", "beam", "none+beam", "paper+bare", "ledger+beam+mcts"])
def test_an_arm_that_means_nothing_is_refused(name):
    with pytest.raises(ValueError, match=r"must start with|takes"):
        Arm.named(name)
