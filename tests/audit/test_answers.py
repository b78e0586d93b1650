"""The status of each kind of answer."""

from dataclasses import replace

import pytest

from logictrack_vllm.audit.answers import check_answer
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Step
from logictrack_vllm.audit.trust import MAY_ONLY_LOOK_OPEN
from logictrack_vllm.logic.pool import SolverPool
from tests.scripted import PREMISES, Scripted, audit, problem, statement

PROOF = "S1. From P1, P2, P3: Mara is insured.\n"
RULES = ["forall x. pilot(x) -> worker(x)", "pilot(mara)", "not pilot(omar)"]


def ledger(premises, claim=None, *, options=(), proves=None, **fields):
    """A premise is a formula, None for an untranslated one, or a sentence and its formula."""
    pairs = (each if isinstance(each, tuple) else ("…", each) for each in premises)
    return Ledger(
        premises=tuple(Given(id=f"P{n}", text=t, formula=f) for n, (t, f) in enumerate(pairs, 1)),
        claim=None if options else Given(text="…", formula=claim),
        options=tuple(Given(id="ABC"[i], text="…", formula=f) for i, f in enumerate(options)),
        steps=(Step(id="S1", text="…", status="verified", settles=proves),) if proves else (),
        **{"literal": True} | fields,
    )


async def ruling(ledger, answer):
    with SolverPool() as pool:
        return await check_answer(pool, await ledger.checked(pool), answer)


@pytest.mark.parametrize(
    ("claim", "proves", "answer", "status"),
    [
        ("worker(mara)", "True", "True", "verified"),
        ("not worker(mara)", "False", "False", "verified"),
        ("worker(omar)", None, "Unknown", "verified"),
        ("worker(mara)", None, "True", "unverified"),
        ("worker(mara)", "True", None, "unverified"),
        (None, None, "Unknown", "unverified"),
        ("worker(mara)", "True", "False", "refuted"),
        ("worker(mara)", None, "Unknown", "refuted"),
        ("worker(omar)", None, "True", "refuted"),
    ],
)
async def test_an_answer_needs_the_solvers_decision_and_a_proof(claim, proves, answer, status):
    assert (await ruling(ledger(RULES, claim, proves=proves), answer)).status == status


@pytest.mark.parametrize(
    ("premises", "fields", "cause"),
    [
        ([*RULES, None], {}, "(P4) could not be read"),
        (RULES, {"doubts": ("who is she?",)}, "who is she?"),
        (RULES, {"literal": False}, MAY_ONLY_LOOK_OPEN),
    ],
)
async def test_a_doubtful_unknown_neither_verifies_nor_refutes(premises, fields, cause):
    doubtful = ledger(premises, "worker(omar)", **fields)
    agreed = await ruling(doubtful, "Unknown")
    assert (agreed.status, cause in agreed.reason) == ("conditional", True)
    assert (await ruling(doubtful, "True")).status == "unverified"


async def test_an_untranslated_premise_caps_a_proved_answer():
    found = await ruling(ledger([*RULES, None], "worker(mara)", proves="True"), "True")
    assert (found.status, "(P4) could not be read" in found.reason) == ("conditional", True)


@pytest.mark.parametrize(("claim", "answer"), [("b", "False"), ("c", "Unknown")])
async def test_reviewed_formulas_mean_what_they_say(claim, answer):
    typed = ledger([("Either a or b.", "a xor b"), "a"], claim, proves=answer)
    *premises, claim = (
        each.model_copy(update={"reviewed": True}) for each in (*typed.premises, typed.claim)
    )
    reviewed = replace(typed, premises=tuple(premises), claim=claim, literal=False)
    assert (await ruling(reviewed, answer)).status == "verified"


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["worker(mara)", "worker(omar)"], "verified"),
        (["worker(mara)", None], "conditional"),
        (["worker(mara)", "pilot(mara)"], "unverified"),
        (["worker(omar)", "pilot(omar)"], "unverified"),
        ([None, "worker(mara)"], "refuted"),
        (["worker(omar)", "worker(mara)"], "refuted"),
    ],
)
async def test_an_option_must_be_the_only_one_entailed(options, status):
    assert (await ruling(ledger(RULES, options=options), "A")).status == status


async def test_premises_that_the_solver_cannot_show_consistent_verify_nothing():
    endless = ["forall x. less(x, next(x))", "forall x. not less(x, x)"]
    endless.append("forall x. forall y. forall z. less(x, y) and less(y, z) -> less(x, z)")
    with SolverPool(timeout=0.2) as pool:
        unsure = await ledger([*endless, "a"], "a", proves="True").checked(pool)
        assert (await check_answer(pool, unsure, "True")).status == "unverified"


async def test_contradictory_premises_name_the_clash_and_prove_nothing():
    posed = problem([*PREMISES, "Mara is not a worker."])
    outcome = await audit(Scripted(PROOF + "Answer: True"), posed)
    assert (outcome.trace.status, outcome.trace.clash) == ("inconsistent", ("P1", "P3", "P4"))
    assert [step.status for step in outcome.trace.steps] == ["undecided"]
    assert "the premises contradict each other (P1, P3, P4)" in outcome.content


async def test_an_answer_that_rests_on_an_assumption_is_conditional_and_not_rewound():
    script = "S1. From P3, assuming Every pilot is an adult.: Mara is an adult.\nAnswer: True"
    trace = (await audit(Scripted(script), problem(claim="Mara is an adult."))).trace
    assert (trace.status, trace.answer_status, trace.rejected) == ("conditional", "conditional", ())


async def test_an_open_question_gets_audited_steps_and_an_unverified_answer():
    posed = problem(claim=None, question="Who is insured?")
    outcome = await audit(Scripted(PROOF + "Answer: Mara"), posed)
    assert [step.status for step in outcome.trace.steps] == ["verified"]
    assert (outcome.trace.answer, outcome.trace.status) == (None, "unverified")
    assert outcome.content.endswith("Answer: Mara")


async def test_a_refuted_option_is_rewound():
    options = tuple(map(statement, ["Mara is a cook.", "Mara is insured."]))
    posed = problem(claim=None, options=options)
    trace = (await audit(Scripted(PROOF + "Answer: A", "Answer: B"), posed)).trace
    assert (trace.first_answer, trace.answer, trace.status) == ("A", "B", "verified")
