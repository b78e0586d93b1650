import argparse
import json
import sys
from pathlib import Path

import pytest

from logictrack_vllm.cli import prove

PILOT = {
    "premises": ["∀x (pilot(x) → worker(x))", "tall(bo)", "pilot(mara)"],
    "claim": "worker(mara)",
}
PROVED = {"result": "true", "uses": ["P1", "P3"]}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "problems.jsonl"


@pytest.fixture
def run(capsys):
    def run(*argv):
        parser = argparse.ArgumentParser()
        prove.add_arguments(parser)
        status = prove.run(parser.parse_args(map(str, argv)))
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def write(file, *rows):
    file.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
    return file


def test_each_row_gets_its_result_in_order(run, file):
    rows = [
        {**PILOT, "id": 7, "note": "ignored"},
        {"premises": ["not a"], "claim": "a"},
        "  ",
        {"premises": [], "claim": "a"},
        {"premises": ["a", "b", "not a"], "claim": "b"},
    ]
    assert run(write(file, *rows)) == (
        0,
        [
            {"id": 7, **PROVED},
            {"result": "false", "uses": ["P1"]},
            {"result": "unknown", "uses": [], "holds": ["a"], "fails": ["not a"]},
            {"result": "inconsistent", "uses": ["P1", "P3"]},
        ],
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"premises": [', "not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ('"a"', "expected one object"),
        ({"premises": "a", "claim": "a"}, '"premises" must be a list'),
        ({"premises": []}, '"claim" is missing'),
        ({"premises": ["a", None], "claim": "a"}, "premise P2 must be a formula"),
        ({"premises": [], "claim": "a & b"}, "the claim: unexpected '&' at character 3"),
        ({"premises": ["age(bo)"], "claim": "age(bo) > 1"}, "'age' is used both"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_row_names_its_line_and_cause_and_the_rest_go_on(run, file, row, cause):
    status, (error, following) = run(write(file, "", row, PILOT))
    assert (status, error["result"], following) == (1, "error", PROVED)
    assert error["message"].startswith("line 2: ")
    assert cause in error["message"]


def test_a_problem_past_the_time_limit_is_undecided_and_not_an_error(run, file):
    only_infinite_models = [
        "forall x. exists y. below(x, y)",
        "forall x, y, z. below(x, y) and below(y, z) -> below(x, z)",
        "forall x. not below(x, x)",
    ]
    write(file, {"premises": only_infinite_models, "claim": "a"})
    status, [row] = run(file, "--timeout", 0.1)
    assert (status, row["result"]) == (0, "undecided")
    assert "0.1 s" in row["reason"]


def test_a_dash_reads_standard_input(run, file, monkeypatch):
    with write(file, PILOT).open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert run("-") == (0, [PROVED])


def test_a_file_saved_on_windows_reads_the_same(run, file):
    file.write_bytes(f"{json.dumps(PILOT, ensure_ascii=False)}\r\n\r\n".encode("utf-8-sig"))
    assert run(file) == (0, [PROVED])


@pytest.mark.parametrize("indent", [None, 2])
def test_a_list_of_rows_reads_as_its_lines_would(run, file, indent):
    assert run(write(file, json.dumps([PILOT, PILOT], indent=indent))) == (0, [PROVED, PROVED])


def test_a_file_in_another_encoding_is_refused_with_the_cause(run, file):
    file.write_text(json.dumps(PILOT), encoding="utf-16")
    with pytest.raises(ValueError, match=r"problems\.jsonl, line 1: this is not UTF-8"):
        run(file)


@pytest.mark.parametrize(
    ("premises", "claim", "result", "cause"),
    [
        (
            ["forall x. filed(x) <= 2027-02-15 <-> on_time(x)", "filed(claim1) = 2027-02-20"],
            "on_time(claim1)",
            "false",
            "",
        ),
        (["due(bill, 2027-01-05)"], "due(bill, 2027-05-01)", "unknown", ""),
        (["owns(bo, yo-yo)"], "owns(bo, tuk-tuk)", "error", "P1: the hyphen in 'yo-yo'"),
        (["earns(bo, 1,000)"], "earns(bo, 1000)", "error", "P1: the comma in '1,000'"),
        (["Dog(x) → Animal(x)", "Dog(rex)"], "Animal(rex)", "error", "P1: no quantifier binds 'x'"),
        (["born(ann) = 2017-03-01"], "born(ann) < 2020", "error", "a date with a plain number"),
    ],
)
def test_a_formula_is_read_as_meant_or_refused(run, file, premises, claim, result, cause):
    _, [row] = run(write(file, {"premises": premises, "claim": claim}))
    assert row["result"] == result
    assert cause in row.get("message", "")


RULE, FACT, CLAIM = (
    {"text": each} for each in ("All pilots are workers.", "Mara is a pilot.", "Mara is a worker.")
)


@pytest.mark.parametrize(
    ("rule", "fact", "claim"),
    [
        (RULE, FACT, CLAIM),
        (RULE, FACT | {"formula": None}, {"text": "Is Mara a worker?"}),
        (RULE, {"text": "Mara, of course, flies.", "formula": "pilot(mara)"}, "worker(mara)"),
        (RULE | {"formula": "∀x (Pilot(x) → Works(x))"}, FACT, CLAIM),
    ],
)
def test_plain_sentences_mix_with_formulas(run, file, rule, fact, claim):
    row = {"premises": [rule, {"text": "Bo is tall."}, fact], "claim": claim}
    assert run(write(file, row)) == (0, [PROVED])


@pytest.mark.parametrize(
    ("premise", "cause"),
    [
        ({"text": "Most pilots cook."}, 'P3, "Most pilots cook.": no plain sentence has "most"'),
        ({"text": "Is Mara a worker?"}, "it is a question"),
        ({"text": ""}, "it is not a plain fact or rule"),
        ({"text": "word " * 999}, "P3 has more than 1,000 characters"),
        ({"text": "Bo flies.", "formula": "flies("}, "premise P3: "),
        ({"text": "Bo flies.", "fromula": "flies(bo)"}, 'or have "text" and perhaps "formula"'),
        ({"text": 7}, 'or have "text"'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_sentence_that_cannot_be_read_is_its_rows_error(run, file, premise, cause):
    row = {"id": 1, "premises": [RULE, FACT, premise], "claim": CLAIM}
    status, (error, following) = run(write(file, row, PILOT))
    assert (status, error["id"], error["result"], following) == (1, 1, "error", PROVED)
    assert cause in error["message"]


def test_an_empty_file_is_refused(run, file):
    file.write_text("\n")
    with pytest.raises(ValueError, match="holds no problem"):
        run(file)


def test_the_example_problems_get_their_answers(run):
    example = Path(__file__).parents[2] / "examples" / "problems.jsonl"
    answers = [json.loads(line)["answer"].lower() for line in example.read_text().splitlines()]
    status, rows = run(example)
    assert (status, [row["result"] for row in rows]) == (0, answers)
