"""`logictrack actions`."""

import json
from pathlib import Path

import pytest

from logictrack_vllm.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples" / "proofs.jsonl"
GOOD = json.loads(EXAMPLES.read_text(encoding="utf-8").splitlines()[0])


@pytest.fixture
def check(tmp_path, capsys):
    def check(text):
        path = tmp_path / "proofs.jsonl"
        path.write_text(text, encoding="utf-8")
        status = main(["actions", str(path), "--timeout", "20"])
        out, summary = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], summary

    return check


def test_the_examples_are_checked_and_their_traces_replay(check, tmp_path):
    status, (good, bad), summary = check(EXAMPLES.read_text(encoding="utf-8"))
    assert (status, good["passed"], good["closure"]) == (1, True, ["P1", "P2", "P3", "s1", "False"])
    assert (bad["id"], bad["actions"][0]["failed"]) == ("converse", "semantics")
    assert summary.startswith("1 of 2 proofs pass. FVR 66.7% and RVR 66.7%, over 3 of 3 actions.")
    (tmp_path / "out.json").write_text(json.dumps([good, bad]))
    assert main(["replay", str(tmp_path / "out.json")]) == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        (GOOD | {"version": 2}, "version"),
        (GOOD | {"anwser": "True"}, "anwser"),
        (GOOD | {"premises": "a"}, "premises: Input should be a valid array"),
        (GOOD | {"claim": None}, 'either "claim" or "options"'),
        (GOOD | {"premises": ["pilot("]}, "premises.0.formula"),
        (GOOD | {"premises": ["a", {"id": "P1", "formula": "b"}]}, "are called P1"),
        (GOOD | {"premises": ["retired(1)", "retired(mara)", "mara(mara) > 1", "mara"]}, "mara"),
        (GOOD | {"actions": GOOD["actions"] * 51}, "at most 100"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_row_names_its_fault_and_the_next_is_still_checked(check, line, cause):
    text = line if isinstance(line, str) else json.dumps(line)
    status, (bad, good), _ = check(f"{text}\n{json.dumps(GOOD)}\n")
    assert (status, bad["line"], cause in bad["error"], good["passed"]) == (1, 1, True, True)


@pytest.mark.parametrize(("document", "count"), [(GOOD, 1), ([GOOD, GOOD], 2)])
def test_an_indented_proof_or_list_reads_as_lines_would(check, document, count):
    status, rows, _ = check(json.dumps(document, indent=2))
    assert (status, [row["passed"] for row in rows]) == (0, [True] * count)


def test_a_file_with_no_proof_does_not_pass(check):
    status, _, message = check("\n")
    assert (status, "holds no proof" in message) == (2, True)
