"""What a rewound reasoner is told, and which steps are marked as hinted."""

import asyncio
import re
from itertools import pairwise

import pytest

from logictrack_vllm.audit import hints
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.logic.pool import SolverError, SolverPool
from tests.scripted import Scripted, audit, problem

WORKER = "S1. From P3, P1: Mara is a worker.\n"
INSURED = "S2. From S1, P2: Mara is insured.\n"
COOK = "S9. From P3: Mara is a cook.\n"
RICH = "S9. From P3: Mara is rich.\n"
PROOF = WORKER + INSURED + "Answer: True"


def told(reasoner):
    return re.findall("Checker: (.*)", reasoner.submissions[-1].context)


def hinted(lines):
    return [line.hinted for line in lines]


async def test_each_retry_gets_a_counterexample_and_lines():
    reasoner = Scripted(COOK, RICH, PROOF)
    trace = (await audit(reasoner)).trace
    assert told(reasoner) == [
        '"Mara is a cook." does not follow. It could be that Mara is not a cook.',
        "use P1, P3 next.",
        '"Mara is rich." does not follow. It could be that Mara is not rich.',
        "use P1, P3 next.",
    ]
    assert (hinted(trace.rejected), hinted(trace.steps)) == ([False, True], [True, False])
    with SolverPool() as pool:
        assert (trace.status, await replay(pool, trace)) == ("verified", [])


async def test_lines_go_by_the_reasoners_own_labels():
    reasoner = Scripted("S1. From P3: Mara is a pilot.\n" + WORKER.replace("S1", "S2") + COOK)
    await audit(reasoner, retries=1)
    assert told(reasoner)[-1] == "use P2, S2 next."


async def test_a_forced_step_is_hinted_only_if_it_came_after_the_hint():
    trace = (await audit(Scripted(COOK, RICH, PROOF), retries=1)).trace
    assert (hinted(trace.rejected), hinted(trace.steps)) == ([True], [False] * 3)


async def test_naming_the_premises_against_a_step_is_a_hint():
    reasoner = Scripted("S1. From P3: Mara is not a worker.\n", PROOF)
    assert hinted((await audit(reasoner)).trace.steps) == [True, False]
    assert told(reasoner) == ['"Mara is not a worker." is wrong. See P1, P3.', "use P1, P3 next."]


async def test_a_dictated_conclusion_marks_each_step_up_to_it():
    adult = "S1. From P3, P4: Mara is an adult.\n"
    posed = problem([*(each.text for each in problem().premises), "Every pilot is an adult."])
    trace = (await audit(Scripted(adult + "Answer: True", PROOF), posed)).trace
    assert hinted(trace.steps) == [False, True, True]


async def test_the_retry_of_a_refuted_answer_gets_lines():
    reasoner = Scripted(WORKER + "Answer: False", "Answer: Unknown", INSURED + "Answer: True")
    assert hinted((await audit(reasoner)).trace.steps) == [False, True]
    assert told(reasoner)[2:] == ["the answer is not Unknown.", "use P2, S1 next."]


async def test_without_hints_nothing_is_given_away_or_marked():
    reasoner = Scripted(COOK, RICH, WORKER + "Answer: True", INSURED + "Answer: True")
    assert hinted((await audit(reasoner, hints=False)).trace.steps) == [False, False]
    assert told(reasoner) == [
        '"Mara is a cook." does not follow.',
        '"Mara is rich." does not follow.',
        "no step proves that answer.",
    ]


async def test_no_hint_is_looked_for_until_a_line_is_rewound(monkeypatch):
    monkeypatch.delattr(hints, "next_steps")
    assert (await audit(Scripted(PROOF))).trace.status == "verified"


async def _fail(*_):
    raise SolverError("Z3 crashed")


@pytest.mark.parametrize("solver", [_fail, lambda *_: asyncio.Event().wait()])
async def test_a_solver_that_fails_or_hangs_loses_only_the_hint(monkeypatch, solver):
    monkeypatch.setattr(hints, "check_conclusion", solver)
    trace = (await audit(Scripted(COOK, RICH, PROOF), solver_timeout=1)).trace
    assert (trace.status, hinted(trace.steps)) == ("verified", [False, False])


async def test_a_retry_is_held_to_the_steps_that_follow():
    reasoner = Scripted(COOK, RICH, PROOF)
    await audit(reasoner)
    first, last, _ = (each.grammar for each in reasoner.submissions)
    follows, leap = (f"S1. From P1, P3: Mara is {each}.\n" for each in ("a worker", "insured"))
    assert re.fullmatch(last, follows + INSURED + "Answer: True")
    assert re.fullmatch(first, leap + "Answer: True")
    for other in (leap, follows.replace("is", "is not"), follows.replace("P1", "P2"), ""):
        assert not re.fullmatch(last, other + "Answer: True")


async def test_a_retry_on_an_open_claim_is_held_to_saying_so():
    proof = "S1. Open: Mara is rich.\nAnswer: Unknown"
    reasoner = Scripted(RICH, proof)
    trace = (await audit(reasoner, problem(claim="Mara is rich."))).trace
    assert re.fullmatch(reasoner.submissions[1].grammar, proof)
    assert not re.fullmatch(reasoner.submissions[1].grammar, RICH + "Answer: True")
    assert (trace.status, hinted(trace.steps)) == ("verified", [True])


@pytest.mark.parametrize("hints", [True, False])
async def test_after_a_leap_a_step_may_be_more_than_a_fact(hints):
    words = ["red", "big", "cold", "kind", "nice", "young", "rough", "round", "green"]
    rules = [f"All {one} things are {two}." for one, two in pairwise(words)]
    reasoner = Scripted("S1. From P1: All red things are green.\n")
    await audit(reasoner, problem(rules, "All red things are green."), hints=hints)
    middle = "S1. From P1, P2: All red things are cold.\nAnswer: True"
    assert [bool(re.fullmatch(e.grammar, middle)) for e in reasoner.submissions[:2]] == [
        False,
        True,
    ]
