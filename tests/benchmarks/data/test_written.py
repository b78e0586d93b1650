from logictrack_benchmarks.data import CHAIN_SETS
from tests.publishers import publishers
from tests.scripted import PREMISES

CLAIM = "Mara is insured."


def test_a_llama_chain_gets_its_answer_only_if_it_gave_one(write, tmp_path):
    asked = {"context": " ".join(PREMISES), "question": CLAIM, "answer": "A"}
    replies = [(CLAIM, "B\n------\nContext:"), ("A pilot", "A pilot"), ("So.------More", "A")]
    write("ProofWriter/dev.json", [asked | {"id": "p"}])
    write(
        "CoT_ProofWriter_dev_meta-llama-Llama-2-70b-hf.json",
        [{"id": "p", "predicted_reasoning": r, "predicted_answer": a} for r, a in replies],
    )
    chains = [each.reasoning for each in CHAIN_SETS["llama-proofwriter"](tmp_path)]
    assert chains == [f"{CLAIM}\nAnswer: False", "A pilot", "So."]


def test_a_marked_step_is_a_line_of_the_chain(write, tmp_path):
    posed = "Two birds.\n- Al is left.\nQ: Which?\nOptions:\n(A) Al is left.\n(B) Bo is left."
    row = {"input": posed, "steps": ["One\ntwo.", "Three."], "target": "(A)", "mistake_index": 0}
    write("logical_deduction.jsonl", [row])
    with publishers(tmp_path):
        (chain,) = CHAIN_SETS["bigbench-mistake"](None)
    assert (chain.reasoning, chain.mistake, chain.row.gold) == ("One two.\nThree.", 1, "A")
    assert chain.row.options == ("Al is left.", "Bo is left.")
    assert chain.row.given["reading"] == "literal"
