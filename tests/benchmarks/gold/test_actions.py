"""A chain in ProverQA's format as proof actions, whole and damaged."""

import json
from random import Random

import pytest

from logictrack_benchmarks.data.formats import proverqa, reference_steps
from logictrack_benchmarks.data.records import read_file
from logictrack_benchmarks.gold.actions import DAMAGES, gold_proof
from logictrack_vllm.audit.actions.proofs import first_fault
from logictrack_vllm.audit.actions.records import Proof
from logictrack_vllm.logic.pool import SolverPool

LOGIC = {
    "Pim swims.": "swim(Pim)",
    "Pim does not sink.": "¬sink(Pim)",
    "Whoever swims floats or sinks.": "∀x (swim(x) → (float(x) ∨ sink(x)))",
    "Pim either floats or dives.": "float(Pim) ⊕ dive(Pim)",
}
CHAIN = """fact1: Pim swims.
fact2: Pim does not sink.
rule: Whoever swims floats or sinks.
conclusion: Pim floats.

fact1: Pim floats.
rule: Pim either floats or dives.
conclusion: Pim is not a diver.

The correct option is given."""


@pytest.fixture
def row(tmp_path):
    def row(claim="dive(Pim)", answer="B"):
        record = {"id": 1, "context": " ".join(LOGIC), "nl2fol": LOGIC, "reasoning": CHAIN}
        record |= {"question": "It is so.", "conclusion_fol": claim, "answer": answer}
        (tmp_path / "easy.json").write_text(json.dumps([record]))
        return proverqa("proverqa", next(iter(read_file(tmp_path / "easy.json", ()))))

    return row


async def fault_in(proof):
    with SolverPool(threads=1, timeout=20) as pool:
        return await first_fault(pool, Proof.model_validate(proof))


@pytest.mark.parametrize(
    ("claim", "answer", "last", "reference"),
    [
        ("dive(Pim)", "B", ("False", "exclusive_elimination"), 2),
        ("dive(Pim) → sink(Pim)", "A", ("True", "implication_introduction"), 2),
        ("fly(Pim)", "C", ("Unknown", "open"), None),
    ],
)
async def test_a_gold_chain_passes(row, claim, answer, last, reference):
    proof = gold_proof(row(claim, answer))
    assert (proof["actions"][-1]["id"], proof["actions"][-1]["rule"]) == last
    assert await fault_in(proof) is None
    assert reference_steps(row(claim, answer)) == reference


@pytest.mark.parametrize("damage", DAMAGES, ids=lambda damage: damage.name)
async def test_a_damaged_one_fails_the_right_check_at_the_right_action(row, damage):
    damaged, place = damage.done_to(gold_proof(row()), Random(0))
    index, fault = await fault_in(damaged)
    assert (index, fault.check) == (place, damage.check)
