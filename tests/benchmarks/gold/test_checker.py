import pytest

from logictrack_benchmarks.data.rows import GoldLogic, Row
from logictrack_benchmarks.gold import Backtracks, GoldCheck, check, count_backtracks
from logictrack_vllm.audit.trace import Rejected, Step, Trace
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool

PREMISES = ("Ida is tall.", "Tall people are calm.", "Wise people are not calm.", "Jo is wise.")


@pytest.fixture
def pool():
    with SolverPool(threads=1, timeout=20) as pool:
        yield pool


def row(benchmark="proofwriter", premises=PREMISES, claim="Ida is calm.", logic=None):
    return Row(benchmark, "1", "", "True", {}, premises, claim, logic=logic)


def annotated(premises, claim=None):
    pairs = tuple((text, parse(formula)) for text, formula in premises.items())
    return row("folio", logic=GoldLogic(pairs, claim and (claim[0], parse(claim[1]))))


def step(text, status="verified", **fields):
    return {"text": text, "status": status, **fields}


def trace(*steps):
    steps = [Step(id=f"S{number}", **fields) for number, fields in enumerate(steps, 1)]
    return Trace(status="verified", answer_status="verified", steps=steps)


@pytest.mark.parametrize(
    ("extra", "claim", "decision"),
    [
        ((), "Ida is calm.", "True"),
        ((), "Ida is wise.", "False"),
        ((), "Ida is rich.", "Unknown"),
        (("Jo is tall.",), "Ida is calm.", "Inconsistent"),
        ((), None, None),
    ],
)
async def test_decides_the_claim_from_the_gold_formulas(pool, extra, claim, decision):
    result = await check(pool, row(premises=PREMISES + extra, claim=claim), trace())
    assert result == GoldCheck(decision, 0, 0, ())


async def test_counts_verified_checked_and_wrong_steps_apart(pool):
    steps = trace(
        step("Ida is calm."),
        step("Jo is calm."),
        step("Calm people are tall."),
        step("Ida is serene."),
        step("Jo is tall.", "conditional"),
        step("Ida is wise.", "unsupported"),
    )
    assert await check(pool, row(), steps) == GoldCheck("True", 4, 3, ("S2", "S3"))


async def test_an_open_step_is_wrong_when_the_premises_settle_it(pool):
    texts = ["Ida is rich.", "Ida is calm.", "Jo is calm."]
    steps = trace(*(step(text, open=True) for text in texts))
    assert await check(pool, row(claim="Ida is rich."), steps) == GoldCheck(
        "Unknown", 3, 3, ("S2", "S3")
    )


async def test_judges_the_english_and_not_the_translation(pool):
    steps = trace(step("Jo is calm.", formula="calm(ida)"))
    assert (await check(pool, row(), steps)).wrong_steps == ("S1",)


async def test_checks_free_sentences_against_the_publishers_formulas(pool):
    premises = {"Ida throws pots.": "Potter(ida)", "Potters nap.": "∀x (Potter(x) → Naps(x))"}
    steps = trace(step("Ida naps."), step("Ida does not throw pots."), step("Ida dozes."))
    result = await check(pool, annotated(premises, ("Ida is tired.", "Tired(ida)")), steps)
    assert result == GoldCheck("Unknown", 3, 2, ("S2",))


async def test_premises_that_clash_check_no_step(pool):
    clashing = row(premises=(*PREMISES, "Jo is tall."))
    assert await check(pool, clashing, trace(step("Jo is calm."))) == GoldCheck(
        "Inconsistent", 1, 0, ()
    )


async def test_gold_formulas_that_do_not_fit_together_decide_nothing(pool):
    premises = {"Ida naps.": "naps(ida)", "Naps are long.": "naps(ida) > 2"}
    faulty = annotated(premises, ("Ida naps.", "naps(ida)"))
    assert await check(pool, faulty, trace(step("Ida naps."))) == GoldCheck(None, 1, 0, ())


@pytest.mark.parametrize(
    "plain", [row("logiqa"), row(premises=None), row(premises=("Most people nap, they say.",))]
)
async def test_a_row_without_gold_logic_is_not_checked(pool, plain):
    assert await check(pool, plain, trace(step("Ida is calm."))) is None


async def test_backtracks_are_counted_against_the_gold_logic(pool):
    def rejected(position, text, status="retracted", **fields):
        return Rejected(position=position, text=text, status=status, **fields)

    caught = [
        rejected(1, "Jo is calm."),
        rejected(1, "Ida is tall."),
        rejected(2, "Jo is not calm."),
        rejected(2, "Ida is calm.", open=True),
    ]
    needless = [rejected(1, "Jo is not calm.")]
    unreadable = [rejected(1, "Ida is serene.")]
    missed = [rejected(1, "Ida is wise.", "contradicted")]
    answers = [rejected(3, "False", "contradicted", kind="answer")]
    kept = trace(step("Jo is not calm."), step("Jo is tall.", "not_audited"))
    all_rejected = (*caught, *needless, *unreadable, *missed, *answers)
    counts = await count_backtracks(pool, row(), kept.model_copy(update={"rejected": all_rejected}))
    assert counts == Backtracks(retracted=6, caught=4, needless=1, missed=2)


@pytest.mark.parametrize("claim", ["Ida is tall.", "Ida is not tall."])
async def test_a_premise_that_settles_the_claim_is_no_bad_step(pool, claim):
    counts = await count_backtracks(pool, row(claim=claim), trace(step("Ida is tall.")))
    assert counts.missed == 0
