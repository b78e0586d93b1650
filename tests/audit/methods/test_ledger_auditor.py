"""The verdict on each kind of step."""

from itertools import pairwise

import pytest

from logictrack_vllm.audit.replay import replay
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import ModelError
from tests.scripted import PREMISES, Phrasebook, Scripted, audit, problem

RANKS = ["pilot", "captain", "major", "colonel", "general", "marshal"]
CHAIN = [("Mara is a pilot.", "pilot(mara)")] + [
    (f"Every {low} is a {high}.", f"forall x. {low}(x) -> {high}(x)")
    for low, high in pairwise(RANKS)
]


async def checked(*lines, posed=None, judge=None):
    """Every step's record, whether it was kept or rewound. The trace must also replay."""
    reasoner = Scripted(*(f"S1. {line}\n" for line in lines))
    outcome = await audit(reasoner, posed, judge=judge, lead=0, retries=0)
    with SolverPool() as pool:
        assert await replay(pool, outcome.trace) == []
    return [*outcome.trace.steps, *outcome.trace.rejected]


@pytest.mark.parametrize(
    ("line", "status", "reward"),
    [
        ("From P1, P3: Mara is a worker.", "verified", 1.0),
        ("From P1, P3: Mara is a cook.", "unsupported", 0.75),
        ("From P1, P3: Mara is not a worker.", "contradicted", 0.5),
        ("From P3: Mara is a pilot.", "redundant", 0.5),
        ("From P3: Mara is rich or Mara is not rich.", "redundant", 0.5),
        ("From P3: Mara usually flies.", "untranslatable", 0.5),
        ("Open: Mara is a cook.", "verified", 1.0),
        ("Open: Mara is a worker.", "contradicted", 0.5),
    ],
)
async def test_each_kind_of_step_gets_its_status_and_reward(line, status, reward):
    (step,) = await checked(line)
    assert (step.status, step.reward) == (status, reward)


async def test_an_unsupported_step_has_a_counterexample():
    (step,) = await checked("From P3: Mara is a cook.")
    assert {"not cook(mara)", "pilot(mara)"} <= set(map(to_text, step.counterexample))


async def test_a_formula_that_loses_its_negation_is_untranslatable():
    translator = Phrasebook({"A worker is what Mara is not.": "worker(mara)"})
    reasoner = Scripted("S1. From P1, P3: A worker is what Mara is not.\n")
    outcome = await audit(reasoner, translator=translator, repairs=0)
    assert [each.status for each in outcome.trace.rejected] == ["untranslatable"]
    assert "it leaves out the negation" in outcome.trace.rejected[0].reason


async def test_wrong_citations_are_repaired_and_recorded():
    (step,) = await checked("From P2, P9: Mara is a worker.")
    assert (step.status, step.cited, step.uses) == ("verified", ("P2", "P9"), ("P1", "P3"))


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("From P1: Mara is a major.", "verified"),
        ("From P1: Mara is a colonel.", "leap"),
        ("From P2: Mara is a colonel.", "verified"),
        ("From P1, P2: Mara is a marshal.", "leap"),
    ],
)
async def test_more_than_two_uncited_rules_make_a_leap(line, status):
    (step,) = await checked(line, posed=problem(CHAIN, "Mara is a marshal."))
    assert step.status == status


async def test_a_small_step_with_wrong_citations_builds_on_the_step_before():
    lines = [f"From P1: Mara is a {rank}." for rank in RANKS[1:]]
    steps = await checked(*lines, posed=problem(CHAIN, "Mara is a marshal."))
    assert [step.uses for step in steps[1:]] == [(f"P{n + 2}", f"S{n}") for n in range(1, 5)]


async def test_restating_a_premise_that_is_the_claim_proves_it_once():
    line = "From P3: Mara is a pilot."
    steps = await checked(line, line, posed=problem(claim="Mara is a pilot."))
    assert [step.status for step in steps] == ["verified", "redundant"]
    assert steps[0].settles == "True"


async def test_an_open_step_has_a_scenario_each_way_and_supports_nothing():
    step, later = await checked("Open: Mara is a cook.", "From S1: Mara is a cook.")
    assert "cook(mara)" in map(to_text, step.example)
    assert "not cook(mara)" in map(to_text, step.counterexample)
    assert later.status == "unsupported"


async def test_a_step_that_may_follow_from_a_premise_that_our_model_lost_is_not_called_wrong():
    posed = problem([*PREMISES, "Most pilots cook."])
    assuming = "From P4, assuming Mara is an adult: Mara is an adult."
    steps = await checked("From P4: Mara is a cook.", "Open: Mara is rich.", assuming, posed=posed)
    assert [step.status for step in steps] == ["undecided", "conditional", "unsupported"]
    assert [step.forced for step in steps] == [False, False, True]


async def test_an_assumption_that_is_not_needed_is_dropped_and_never_judged():
    judge = Scripted()
    (step,) = await checked("From P3, assuming Mara is rich: Mara is a worker.", judge=judge)
    assert (step.status, step.assumptions, judge.submissions) == ("verified", (), [])


async def test_what_rests_on_an_assumption_is_conditional_all_the_way_down():
    first, second, third = await checked(
        "From P3, assuming every pilot is an adult: Mara is an adult.",
        "From S1, P4: Mara is a voter.",
        "From P1, P3: Mara is a worker.",
        posed=problem([*PREMISES, "Every adult is a voter."]),
    )
    assert [step.status for step in (first, second, third)] == ["conditional"] * 2 + ["verified"]
    assert [to_text(each.formula) for each in first.assumptions] == [
        "forall x. pilot(x) -> adult(x)"
    ]


@pytest.mark.parametrize(
    ("assumed", "reason"),
    [
        ("Mara is an adult", "it assumes its own conclusion"),
        ("Mara is not a pilot", "its assumptions contradict what is known"),
        ("every pilot is an adult; Mara is insured", "it assumes the answer"),
    ],
)
async def test_the_solver_refuses_an_assumption_that_cheats(assumed, reason):
    (step,) = await checked(f"From P3, assuming {assumed}: Mara is an adult.")
    assert (step.status, step.reason, step.reward) == ("unsupported", reason, 0.25)


@pytest.mark.parametrize(
    ("ruling", "status"),
    [("No", "unsupported"), ("Perhaps", "error"), ([ModelError("down")], "error")],
)
async def test_only_the_judges_yes_lets_an_assumption_stand(ruling, status):
    line = "From P3, assuming every pilot is an adult: Mara is an adult."
    (step,) = await checked(line, judge=Scripted(ruling))
    assert (step.status, step.forced) == (status, status == "unsupported")


@pytest.mark.parametrize(
    ("premise", "doubts", "status"),
    [
        ("Mara is an adult.", (), "verified"),
        ("Mara is an adult.", ("It is not clear who she is.",), "conditional"),
        ("Most pilots cook.", (), "conditional"),
    ],
)
async def test_an_open_step_is_doubted_as_an_unknown_answer_is(premise, doubts, status):
    rules = ["Every pilot is a worker.", "Every pilot is an adult."]
    posed = problem([*rules, premise], "Mara is a worker.", doubts=doubts)
    (step,) = await checked("Open: Mara is a worker.", posed=posed)
    assert (step.status, step.settles) == (status, "Unknown")
