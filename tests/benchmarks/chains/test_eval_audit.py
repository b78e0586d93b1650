"""Published chains, in small files of the publishers' shapes."""

import json

from logictrack_benchmarks.data import load_chains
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
    (split,) = (s for s in ("dev", "test") if load_chains("gpt4-proofwriter", tmp_path, s, None, 1))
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
