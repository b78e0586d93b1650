import pytest

from logictrack_vllm.audit.counterexamples import explain
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Step
from logictrack_vllm.audit.verdicts import check_conclusion
from logictrack_vllm.logic.pool import SolverPool

PREMISES = {
    **{f"Kofi has hobby {n}.": f"hobby{n}(kofi)" for n in range(20)},
    "Ines has a permit.": "has_permit(ines)",
    "Kofi is a tenant.": "tenant(kofi)",
    "Kofi is 17.": "age(kofi) = 17",
    "Anyone who has a permit can park.": "forall x. has_permit(x) -> can_park(x)",
    "Anyone who can park is happy.": "forall x. can_park(x) -> happy(x)",
    "Anyone over 20 is an elector.": "forall x. age(x) > 20 -> elector(x)",
}


@pytest.mark.parametrize(
    ("text", "formula", "facts"),
    [
        ("Kofi can park.", "can_park(kofi)", "Kofi cannot park, and Kofi does not have a permit"),
        (
            "Kofi is an elector.",
            "elector(kofi)",
            "Kofi is not an elector, and Kofi is 17 years old",
        ),
        (
            "Every cook is rich.",
            "forall x. cook(x) -> rich(x)",
            "something is a cook, and it is not rich",
        ),
    ],
)
async def test_a_counterexample_keeps_to_what_bears_on_the_step(text, formula, facts):
    given = enumerate(PREMISES.items(), 1)
    ledger = Ledger(tuple(Given(id=f"P{n}", text=t, formula=f) for n, (t, f) in given))
    step = Step(text=text, formula=formula, status="undecided")
    with SolverPool() as pool:
        step = (await check_conclusion(pool, ledger, step.formula, ())).marking(step, None)
    assert explain(step, ledger.premises) == f"It could be that {facts}."
