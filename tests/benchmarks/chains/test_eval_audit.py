"""Published chains, in small files of the publishers' shapes."""

import json

from logictrack_benchmarks.chains.sets import SETS, load
from logictrack_vllm.cli.main import main
from tests.scripted import FORMULAS, PREMISES
from tests.servers import mock_openai

CLAIM = "Mara is insured."


def write(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def readings(path):
    return {json.loads(line)["reading"] for line in path.read_text().splitlines()}


def test_gpt4_chains_are_joined_to_their_echoed_problem_and_scored(tmp_path, capsys):
    echo = "".join(f"TEXT:\t{each}\nFOL:\tx\n" for each in (*PREMISES, CLAIM))
    chains = [f"{CLAIM}\nANSWER:\tTrue\n", "Mara is a cook.\nANSWER:\tFalse\n"]
    for part, value in {
        "neurosymbolic-8shot_generations_raw": [[echo, "TEXT:\tGarbled.", echo]],
        "cot-8shot_generations_raw": [chains],
        "cot-8shot_references": ["True"],
    }.items():
        write(tmp_path / f"gpt-4-0613_proofwriter-{part}.json", value)
    (split,) = (s for s in ("dev", "test") if load("gpt4-proofwriter", tmp_path, s, None, 1))
    flags = ["--data", tmp_path, "--out", tmp_path, "--split", split, "--samples", 2]
    with mock_openai(lambda body: FORMULAS.get(body["messages"][-1]["content"], "?")) as (url, _):
        assert main(["eval-audit", "gpt4-proofwriter", "--url", url, *map(str, flags)]) == 0
    table = capsys.readouterr().out
    assert "| Pass rate | 50.0% (1/2) |\n| Precision | 100.0% (1/1) |" in table
    assert "| Wrong answers faulted | 100.0% (1/1) |" in table
    audits = tmp_path / f"gpt4-proofwriter-{split}.jsonl"
    assert main(["replay", str(audits)]) == 0
    assert readings(audits) == {"literal"}
    with mock_openai(lambda _: "?") as (url, _):
        main(["eval-audit", "gpt4-proofwriter", "--url", url, "--reading=auto", *map(str, flags)])
    assert readings(audits) == {"auto"}


def test_a_llama_chain_gets_its_answer_only_if_it_gave_one(tmp_path):
    asked = {"context": " ".join(PREMISES), "question": CLAIM, "answer": "A"}
    replies = [(CLAIM, "B\n------\nContext:"), ("A pilot", "A pilot"), ("So.------More", "A")]
    write(tmp_path / "ProofWriter/dev.json", [asked | {"id": "p"}])
    write(
        tmp_path / "CoT_ProofWriter_dev_meta-llama-Llama-2-70b-hf.json",
        [{"id": "p", "predicted_reasoning": r, "predicted_answer": a} for r, a in replies],
    )
    chains = [each.reasoning for each in SETS["llama-proofwriter"](tmp_path)]
    assert chains == [f"{CLAIM}\nAnswer: False", "A pilot", "So."]


def test_a_marked_step_is_a_line_of_the_chain(tmp_path):
    posed = "Two birds.\n- Al is left.\nQ: Which?\nOptions:\n(A) Al is left.\n(B) Bo is left."
    row = {"input": posed, "steps": ["One\ntwo.", "Three."], "target": "(A)", "mistake_index": 0}
    write(tmp_path / "logical_deduction.jsonl", row)
    (chain,) = SETS["bigbench-mistake"](tmp_path)
    assert (chain.reasoning, chain.mistake, chain.row.gold) == ("One two.\nThree.", 1, "A")
    assert chain.row.options == ("Al is left.", "Bo is left.")
    assert chain.row.given["reading"] == "literal"
