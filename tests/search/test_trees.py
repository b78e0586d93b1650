"""Beam search and MCTS, beside greedy search."""

import pytest

from logictrack_vllm.audit.replay import replay
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import ModelError
from tests.scripted import HANG, PREMISES, Phrasebook, Scripted, audit, problem
from tests.search.branching import Branching

WORKER = "S1. From P3, P1: Mara is a worker.\n"
ADULT = "S1. From P3, P4: Mara is an adult.\n"
VOTER = "S2. From P3, P4, P5: Mara is a voter.\n"
INSURED = "S2. From P3, P1, P2: Mara is insured.\n"
COOK = "S2. From P3: Mara is a cook.\n"
RICH = "S2. From P3: Mara is rich.\n"
LOOSE = "S2. From P3: A cook is what Mara is.\n"
WRONG = "S2. From P3: Mara is not a pilot.\n"
RESTATED = "S1. From P3: Mara is a pilot.\n"
TRUE, FALSE = "Answer: True\n", "Answer: False\n"
POSED = problem([*PREMISES, "Every pilot is an adult.", "Every adult is a voter."])
TREES = ["beam", "mcts"]


async def searched(search, choices, **settings):
    reasoner = choices if isinstance(choices, Scripted) else Branching(choices)
    outcome = await audit(reasoner, POSED, search=search, lead=0, **settings)
    with SolverPool() as pool:
        assert await replay(pool, outcome.trace) == []
    return outcome


def path(outcome):
    return [step.text.split()[-1].rstrip(".") for step in outcome.trace.steps]


@pytest.mark.parametrize(
    ("search", "steps", "status"),
    [
        # It keeps the first step, and must then force one of the bad ones that follow.
        ("greedy", ["adult", "cook", "insured"], "unverified"),
        # It drops "adult" a layer later, and of two perfect paths ends on the shorter.
        ("beam", ["worker", "insured"], "verified"),
        # It rolls "worker" out along its first continuation, to a perfect answer.
        ("mcts", ["worker", "voter", "insured"], "verified"),
    ],
)
async def test_the_three_searches_choose_differently_in_one_tree(search, steps, status):
    choices = {
        "": [ADULT, WORKER],
        ADULT: [COOK, RICH],
        WORKER: [VOTER, INSURED],
        COOK: [INSURED],
        RICH: [INSURED],
        VOTER: [INSURED],
        INSURED: [TRUE],
    }
    outcome = await searched(search, choices)
    assert (path(outcome), outcome.trace.status, outcome.trace.search) == (steps, status, search)


@pytest.mark.parametrize("search", TREES)
async def test_siblings_are_decoded_at_once_on_their_parents_token_ids(search):
    reasoner = Branching({"": [WORKER], WORKER: [COOK, INSURED], COOK: [TRUE], INSURED: [TRUE]})
    await searched(search, reasoner, branches=3)
    assert reasoner.most_running >= 3
    assert all(piece.token for reply, _ in reasoner.submissions for piece in reply)


@pytest.mark.parametrize("search", TREES)
async def test_a_failed_sibling_is_in_the_trace_and_not_in_the_reply(search):
    outcome = await searched(search, {"": [WRONG, INSURED], INSURED: [TRUE]})
    assert outcome.content == "S1. From P1, P2, P3: Mara is insured.\nAnswer: True"
    assert [(r.position, r.status) for r in outcome.trace.rejected] == [(1, "contradicted")]
    assert (outcome.usage.kept, outcome.usage.discarded > 0) == (2, True)


async def test_beam_prunes_below_its_threshold_and_keeps_a_step_that_is_on_it():
    reasoner = Branching({"": [WRONG, COOK], COOK: [INSURED], INSURED: [TRUE]})
    outcome = await searched("beam", reasoner)
    assert [(step.status, step.forced) for step in outcome.trace.steps] == [
        ("unsupported", True),
        ("verified", False),
    ]
    assert not any(reply and reply[0].text == WRONG for reply, _ in reasoner.submissions)


async def test_beam_goes_on_with_the_best_step_when_all_are_pruned():
    choices = {"": [WRONG, COOK], COOK: [INSURED], INSURED: [TRUE]}
    outcome = await searched("beam", choices, beam_threshold=0.9)
    assert path(outcome) == ["cook", "insured"]
    assert "S1 [not verified: unsupported]" in outcome.content


@pytest.mark.parametrize(("width", "steps"), [(1, ["adult", "cook"]), (2, ["worker"])])
async def test_only_a_wider_beam_recovers_from_a_dead_end(width, steps):
    choices = {"": [ADULT, WORKER], ADULT: [COOK], WORKER: [INSURED], COOK: [INSURED]}
    outcome = await searched("beam", choices | {INSURED: [TRUE]}, beam_width=width)
    assert path(outcome) == [*steps, "insured"]


@pytest.mark.parametrize(("iterations", "steps"), [(1, ["worker", "cook"]), (2, ["worker"])])
async def test_mcts_returns_to_where_a_rollout_failed(iterations, steps):
    choices = {"": [WORKER], WORKER: [COOK, INSURED], COOK: [TRUE], INSURED: [TRUE]}
    outcome = await searched("mcts", choices, iterations=iterations)
    assert path(outcome) == (steps if iterations == 1 else [*steps, "insured"])
    assert outcome.trace.answer == "True"


@pytest.mark.parametrize(("exploration", "explored"), [(0, False), (5, True)])
async def test_mcts_tries_a_worse_branch_only_for_its_exploration_bonus(exploration, explored):
    choices = {"": [WORKER, WRONG], WORKER: [COOK], COOK: [RICH], RICH: [TRUE], WRONG: [FALSE]}
    reasoner = Branching(choices)
    await searched("mcts", reasoner, exploration=exploration)
    assert bool(reasoner.written[FALSE]) is explored


@pytest.mark.parametrize("search", TREES)
async def test_a_refuted_answer_gives_way_to_a_sibling(search):
    trace = (await searched(search, {"": [INSURED], INSURED: [FALSE, TRUE]})).trace
    assert (trace.first_answer, trace.answer, trace.status) == ("False", "True", "verified")
    assert [(each.kind, each.text) for each in trace.rejected] == [("answer", "False")]


@pytest.mark.parametrize("search", TREES)
async def test_no_number_of_good_steps_outweighs_a_refuted_answer(search):
    choices = {"": [WORKER, ADULT], WORKER: [TRUE, INSURED], ADULT: [VOTER]}
    trace = (await searched(search, choices | {VOTER: [FALSE], INSURED: [FALSE]})).trace
    assert trace.answer == "True"


@pytest.mark.parametrize("search", TREES)
@pytest.mark.parametrize(("last", "answer"), [(TRUE, "True"), ("Answer: Unknown\n", "False")])
async def test_a_refuted_answer_is_asked_for_again_and_else_the_first_stands(search, last, answer):
    trace = (await searched(search, {"": [INSURED], INSURED: [FALSE, FALSE, last]})).trace
    assert (trace.first_answer, trace.answer) == ("False", answer)


@pytest.mark.parametrize("search", TREES)
@pytest.mark.parametrize("first", [LOOSE, RESTATED])
async def test_a_proved_path_beats_one_that_only_has_no_fault(search, first):
    translator = Phrasebook({"A cook is what Mara is.": [ModelError("down")]})
    choices = {"": [first, WORKER], first: [TRUE], WORKER: [TRUE]}
    outcome = await searched(search, choices, translator=translator, answer_check=False)
    assert path(outcome) == ["worker"]


async def test_an_answer_that_fell_out_of_the_beam_stands_when_tokens_run_out():
    choices = {"": [WORKER], WORKER: [TRUE, ADULT], ADULT: [VOTER], VOTER: [INSURED]}
    assert (await searched("beam", choices, token_budget=6)).trace.answer == "True"


async def test_an_answer_stands_when_time_runs_out_on_its_sibling():
    translator = Phrasebook({"A cook is what Mara is.": [HANG]})
    choices = {"": [INSURED], INSURED: [TRUE, LOOSE]}
    trace = (await searched("beam", choices, translator=translator, time_budget=2)).trace
    assert (trace.answer, trace.budget) == ("True", "time")


@pytest.mark.parametrize("search", TREES)
async def test_a_restated_line_is_dropped_and_a_loop_ends_in_an_answer(search):
    outcome = await searched(search, {"": [RESTATED], RESTATED: [RESTATED, RESTATED, TRUE]})
    assert (outcome.trace.steps, outcome.trace.answer) == ((), "True")


@pytest.mark.parametrize("search", TREES)
async def test_the_step_budget_bounds_a_path(search):
    outcome = await searched(search, {"": [INSURED], INSURED: [TRUE]}, step_budget=1)
    assert (outcome.trace.answer, outcome.trace.budget) == ("True", "steps")


@pytest.mark.parametrize("search", TREES)
async def test_max_tokens_bounds_the_path_and_not_the_tree(search):
    choices = {"": [WRONG, WORKER], WRONG: [FALSE], WORKER: [INSURED], INSURED: [TRUE]}
    whole = await searched(search, choices, job={"max_tokens": 3})
    assert (whole.trace.status, whole.usage.kept) == ("verified", 3)
    cut = await searched(search, choices | {"": [WORKER]}, job={"max_tokens": 2})
    assert (path(cut), cut.trace.answer, cut.trace.budget) == (
        ["worker", "insured"],
        None,
        "tokens",
    )


@pytest.mark.parametrize("search", TREES)
async def test_branches_share_the_token_budget(search):
    reasoner = Scripted(*[WORKER] * 9)
    outcome = await searched(search, reasoner, token_budget=20, branches=4)
    assert outcome.usage.kept + outcome.usage.discarded <= 20
    assert outcome.trace.budget == "tokens"


@pytest.mark.parametrize("search", TREES)
async def test_the_best_path_so_far_stands_when_time_runs_out(search):
    reasoner = Scripted(COOK, WORKER, *[[HANG]] * 4)
    outcome = await searched(search, reasoner, time_budget=1)
    assert (path(outcome), outcome.trace.budget, reasoner.running) == (["worker"], "time", 0)


@pytest.mark.parametrize("search", TREES)
async def test_a_failing_branch_stops_its_siblings(search):
    reasoner = Scripted([HANG], [ModelError("the engine died")])
    with pytest.raises(ModelError, match="the engine died"):
        await searched(search, reasoner)
    assert reasoner.running == 0


@pytest.mark.parametrize("search", TREES)
async def test_each_branch_has_its_own_repeatable_seed(search):
    runs = [Branching({"": [WORKER], WORKER: [INSURED], INSURED: [TRUE]}) for _ in range(2)]
    for reasoner in runs:
        await searched(search, reasoner, job={"seed": 0})
    first, second = ([seed for _, seed in reasoner.submissions] for reasoner in runs)
    assert first == second
    assert len(set(first)) == len(first)
