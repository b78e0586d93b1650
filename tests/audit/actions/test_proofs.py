"""The four checks, the closure, and the trace that a proof's actions become."""

import pytest

from logictrack_vllm.audit.actions.grades import ActionRates, grade_steps
from logictrack_vllm.audit.actions.proofs import check_proof
from logictrack_vllm.audit.actions.records import Proof
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.logic.pool import SolverError

PREMISES = [
    "forall x. pilot(x) -> worker(x)",
    "forall x. worker(x) -> insured(x)",
    "pilot(mara)",
    "pilot(tom)",
]


def action(id, dependencies, conclusion, rule="modus_ponens"):
    return {"id": id, "dependencies": dependencies.split(), "conclusion": conclusion, "rule": rule}


WORKER = action("a", "P1 P3", "worker(mara)")
IDLE = action("b", "P1 P4", "worker(tom)")
LAST = action("True", "P2 a", "insured(mara)")


@pytest.fixture
def check(pool):
    async def check(*actions, **problem):
        goal = {} if "options" in problem else {"claim": "insured(mara)"}
        proof = Proof.model_validate({"premises": PREMISES, "actions": actions} | goal | problem)
        report = await check_proof(pool, proof)
        assert await replay(pool, report.trace) == []
        return report

    return check


def failed(report):
    return [grade.failed for grade in report.grades]


async def test_a_good_proof_becomes_a_verified_trace_whose_closure_omits_the_idle_step(check):
    report = await check(WORKER, IDLE, LAST | {"rule": "Modus Ponens"})
    assert (report.passed, report.trace.status) == (True, "verified")
    assert report.closure == ("P1", "P2", "P3", "a", "True")
    assert report.trace.closure == ("P1", "P2", "P3", "S1", "S3")


@pytest.mark.parametrize(
    ("change", "check_name", "signal", "reason"),
    [
        ({"conclusion": "worker(mara"}, "schema", 0, "')' is missing"),
        ({"conclusion": "worker(worker(mara))"}, "schema", 0, "conclusion: "),
        ({"dependencies": "P1"}, "schema", 0, "dependencies: "),
        ({"dependencies": ["P1", "True"]}, "schema", 0, "no earlier line is called True"),
        ({"why": "because"}, "schema", 0, "why: "),
        ({"dependencies": ["P1", "P4"]}, "semantics", 0.1, "does not follow"),
        ({"conclusion": "not worker(mara)"}, "semantics", 0.1, "the opposite follows"),
        ({"rule": "modus_tollens"}, "rule", 0.3, "it fits modus_ponens"),
        ({"rule": "magic"}, "rule", 0.3, "there is no rule magic"),
    ],
)
async def test_a_damaged_action_fails_its_check_and_so_does_what_rests_on_it(
    check, change, check_name, signal, reason
):
    first, last = (await check(WORKER | change, LAST)).grades
    assert (first.failed, first.signal, reason in first.fault.reason) == (check_name, signal, True)
    assert last.failed == ("rule" if check_name == "rule" else "semantics")


async def test_an_id_cannot_be_taken_over_to_change_what_it_means(check):
    forged = action("P3", "P1 P4", "worker(tom)")
    assert failed(await check(forged, 7, WORKER, LAST)) == ["schema", "schema", None, None]


async def test_saying_a_line_again_or_a_tautology_is_no_progress(check):
    again = action("c", "P1 P3", "worker(mara)")
    empty = action("d", "P3", "pilot(mara) or not pilot(mara)", "disjunction_introduction")
    report = await check(WORKER, again, empty, LAST)
    assert failed(report) == [None, "progress", "progress", None]
    assert report.steps == ("S1", None, None, "S2")
    assert ActionRates.of(report.grades) == ActionRates(4, 4, 4)


async def test_the_last_action_may_say_a_line_again(check):
    ending = action("True", "c", "insured(mara)", "reiteration")
    report = await check(WORKER, LAST | {"id": "c"}, ending)
    assert (report.passed, report.trace.status) == (True, "verified")


@pytest.mark.parametrize(
    ("actions", "problem"),
    [
        ([WORKER], {}),
        ([WORKER | {"id": "True"}], {}),
        ([WORKER, LAST], {"answer": "False"}),
        ([WORKER, LAST | {"id": "False"}], {}),
        ([WORKER, LAST | {"id": "Unknown"}], {}),
        ([action("True", "", "rich(mara)", "open")], {"claim": "rich(mara)"}),
    ],
)
async def test_the_last_action_must_be_the_answer(check, actions, problem):
    assert failed(await check(*actions, **problem))[-1] == "goal"


async def test_unknown_needs_a_claim_that_all_the_premises_leave_open(check):
    def unknown(claim):
        return check(action("Unknown", "", claim, "open"), claim=claim)

    assert (await unknown("rich(mara)")).passed
    assert failed(await unknown("insured(mara)")) == ["semantics"]


@pytest.mark.parametrize("again", ["rich(tom)", "not rich(tom)"])
async def test_saying_twice_that_a_statement_is_open_is_no_progress(check, again):
    twice = action("a", "", "rich(tom)", "open"), action("b", "", again, "open")
    last = action("Unknown", "", "rich(mara)", "open")
    assert failed(await check(*twice, last, claim="rich(mara)")) == [None, "progress", None]


async def test_an_open_statement_is_no_fact_to_build_on(check):
    left_open = action("a", "", "rich(mara)", "open")
    taken = action("True", "a", "rich(mara)", "reiteration")
    assert failed(await check(left_open, taken, claim="rich(mara)")) == [None, "semantics"]


async def test_options_and_premises_may_have_ids_of_their_own(check):
    premises = [{"id": f"p{n}", "formula": each} for n, each in enumerate(PREMISES, 1)]
    options = [{"id": "no", "formula": "not worker(tom)"}, {"id": "yes", "formula": "worker(tom)"}]
    report = await check(action("yes", "p1 p4", "worker(tom)"), premises=premises, options=options)
    assert (report.passed, report.closure) == (True, ("p1", "p4", "yes"))
    assert (report.trace.answer, report.trace.closure) == ("B", ("P1", "P4", "S1"))


async def test_no_actions_are_no_proof(check):
    assert not (await check(answer="True")).passed


async def test_nothing_passes_on_premises_that_clash(check):
    with pytest.raises(ValueError, match=r"contradict each other \(P3, P5\)"):
        await check(WORKER, LAST, premises=[*PREMISES, "not pilot(mara)"])


async def test_a_failure_of_ours_gives_no_signal_and_counts_in_no_rate(check, monkeypatch):
    async def broken(*_, **__):
        raise SolverError("out of memory")

    monkeypatch.setattr("logictrack_vllm.audit.actions.proofs.decide", broken)
    report = await check(WORKER, LAST)
    assert ([grade.signal for grade in report.grades], report.passed) == ([None, None], False)
    assert ActionRates.of(report.grades).eligible == 0


@pytest.mark.parametrize(
    ("actions", "checks"),
    [
        ([WORKER, IDLE, LAST], [None, None, None]),
        ([WORKER | {"dependencies": ["P3"]}, LAST], ["semantics", "semantics"]),
        ([action("True", "P1 P2 P3", "insured(mara)")], ["rule"]),
        ([action("a", "P3", "rich(mara)"), WORKER | {"id": "b"}], ["semantics", None]),
    ],
)
async def test_the_ledgers_own_steps_get_the_same_grades_from_their_verdicts(
    check, actions, checks
):
    assert [grade.failed for grade in grade_steps((await check(*actions)).trace)] == checks
