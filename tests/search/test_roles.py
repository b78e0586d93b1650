from contextlib import closing
from dataclasses import replace

import pytest

from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.scripted import LOOSE_PREMISES, Phrasebook, Reader, Scripted, problem, roles

REASONING = {
    "ledger": "Answer: True\n",
    "paper": "Step 1:\nPremises:\n- Mara is a pilot.\nExplanation: So\nDerived Fact: Mara flies\n",
}


@pytest.mark.parametrize("method", ["ledger", "paper"])
async def test_only_the_ledger_asks_the_trained_translator(method):
    base, trained = Reader(), Phrasebook({})
    cast = replace(roles(Scripted(REASONING[method]), base), trained=trained)
    posed = problem(LOOSE_PREMISES, claim=("Mara is insured.", "insured(mara)"))
    with closing(Service(Settings(method=method, reading="literal"))) as service:
        run = await service.prepare(Job(posed, service.settings), cast)
        async with run.events() as events:
            async for _ in events:
                pass
    translations = [role for role, _ in base.calls if role != "opinion"]
    assert (bool(trained.submissions), bool(translations)) == (
        method == "ledger",
        method == "paper",
    )
    assert run.usage.translation
