"""The solver's proofs for generated problems."""

from logictrack_training.warm import solved
from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.search.roles import Replies
from logictrack_vllm.settings import Settings
from tests.scripted import Scripted


async def test_the_auditor_verifies_every_step_with_the_lines_that_it_cites_and_asks_no_model():
    trajectories, format = await solved(20, seed=0), TrainedFormat()
    assert {each.answer.text for each in trajectories} == {"True", "False", "Unknown"}
    with SolverPool(threads=1, timeout=60) as pool:
        strict = Settings(citation_repair=False, reading="literal")
        model = Scripted()
        tools = Tools(pool, Replies(model), Replies(model), strict, Caches())
        for trajectory in trajectories:
            auditor = LedgerAuditor(tools)
            ledger = await auditor.open(trajectory.problem)
            *lines, last = trajectory.example()["completion"][0]["content"].splitlines()
            for line in lines:
                step = await auditor.step(ledger, format.read(line, ledger))
                assert (step.status, format.show_step(step)) == ("verified", f"{line}\n")
                ledger = ledger.add(step)
            ruling = await auditor.answer(ledger, format.read(last, ledger))
            assert ruling.status == "verified"
    assert not model.submissions


async def test_a_seed_gives_the_same_problems_however_many_are_asked_for():
    assert await solved(3, 0) == (await solved(5, 0))[:3] != await solved(3, 1)
