import json
import shutil
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from logictrack_benchmarks.commands import eval_translator
from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness import Estimate
from logictrack_benchmarks.harness.translation import SentenceResults
from logictrack_vllm.cli.main import main
from logictrack_vllm.engines import cast
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.search import roles

RULE, FACT, CLAIM = "Every pilot is insured.", "Mara is a pilot.", "Mara is insured."
NOT_PLAIN, UNKNOWN_TO_IT = "Mara is never late.", "Tom is still a cook."
FORMULAS = {NOT_PLAIN: "not late(mara)"}
WITH_MODEL = "--model=learned"
PROVED = {"premises": [RULE, FACT], "claim": CLAIM, "answer": "True"}


@pytest.fixture
def model(learned, monkeypatch):
    model = learned(FORMULAS)

    @asynccontextmanager
    async def translator_roles(*_):
        yield SimpleNamespace(trained=model, reader=None)

    monkeypatch.setattr(cast, "translator_roles", translator_roles)
    monkeypatch.setattr(roles, "Replies", lambda engine: engine)
    return model


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def measure(model, tmp_path, out):
    """Runs the command, and gives a table's lines with each share as `(count, n)`."""

    def measure(*given):
        rows = [each for each in given if isinstance(each, dict)]
        path = tmp_path / "mine.jsonl"
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        flags = [each for each in given if isinstance(each, str)]
        assert main(["eval-translator", *[str(path)] * bool(rows), *flags, "--out", str(out)]) == 0
        report = SentenceResults.model_validate_json((out / "results.json").read_text())
        return {
            title: [
                {
                    name: c if isinstance(c, str | int) else (c.count, c.n)
                    for name, c in line.items()
                }
                for line in lines
            ]
            for title, lines in report.tables.items()
        }

    return measure


def test_a_gap_keeps_a_right_decision_from_being_verifiable(measure, out, capsys):
    gap = PROVED | {"premises": [RULE, FACT, UNKNOWN_TO_IT], "tier": "tricky"}
    no_claim = PROVED | {"claim": UNKNOWN_TO_IT, "answer": "Unknown", "tier": "tricky"}
    tables = measure(PROVED | {"tier": "plain"}, gap, no_claim)
    right = {line["Data set"]: line["Right"] for line in tables["Decisions"]}
    assert right == {"mine": (2, 3), "mine: plain": (1, 1), "mine: tricky": (1, 2)}
    assert tables["Verifiable decisions"][0]["Coverage"] == (1, 3)
    assert tables["Sentences"][0].items() >= {"Translated": (8, 10), "Distinct": 4}.items()
    assert "2/3 66.7% (20.8–93.9)" in capsys.readouterr().out
    details = [json.loads(line) for line in (out / "rows.jsonl").read_text().splitlines()]
    (blocked,) = (row["decided"] for row in details if row["right"] and row["decided"]["reason"])
    assert f'"{UNKNOWN_TO_IT}" (P3) could not be read' in blocked["reason"]
    share = SentenceResults.model_validate_json((out / "results.json").read_text()).tables[
        "Decisions"
    ][0]
    assert share["Right"].estimate == Estimate.of([1, 1, 0])


@pytest.mark.parametrize(
    "row",
    [
        {"premises": [RULE, FACT], "options": ["Mara is not insured.", CLAIM], "answer": "B"},
        {"premises": [FACT, "Mara is not a pilot."], "claim": CLAIM, "answer": "Inconsistent"},
        {"message": f"{RULE} {FACT} Is it true that {CLAIM[:-1]}?", "answer": "yes"},
    ],
)
def test_options_clashes_and_messages_are_decided(measure, row):
    assert measure(row)["Verifiable decisions"][0]["Agree with the label"] == (1, 1)


def test_a_row_that_cannot_be_read_has_no_decision(measure):
    assert measure({"message": "Hello?", "answer": "yes"})["Decisions"][0]["No decision"] == 1


def test_precision_goes_by_gold_logic_where_the_label_is_wrong(measure):
    logic = {"premises_logic": ["forall x. P(x) -> I(x)", "P(mara)"], "claim_logic": "I(mara)"}
    [line] = measure(PROVED | logic | {"answer": "False"})["Verifiable decisions"]
    assert (line["Precision"], line["Agree with the label"]) == ((1, 1), (0, 1))
    assert line["Judged by gold logic"] == 1


def test_words_that_no_premise_has_are_read_literally(measure):
    unknown = PROVED | {"claim": "Mara is rich.", "answer": "Unknown"}
    assert measure(unknown)["Verifiable decisions"][0]["Agree with the label"] == (1, 1)


def test_the_model_reader_never_stands_in_for_the_translator(measure, model):
    tables = measure(PROVED | {"claim": UNKNOWN_TO_IT}, WITH_MODEL)
    assert tables["Decisions"][0]["No decision"] == 1
    assert set(model.asked) == {UNKNOWN_TO_IT[:-1]}


def test_a_model_reads_only_what_the_grammar_leaves_and_only_once(measure, model):
    row = {"premises": [FACT, NOT_PLAIN], "claim": "Mara is late.", "answer": "False"}
    [alone] = measure(row)["Sentences"]
    assert (alone["By the grammar"], alone["By a model"], model.asked) == ((2, 3), (0, 3), [])
    for _ in range(2):
        tables = measure(row, WITH_MODEL)
    [helped] = tables["Sentences"]
    assert (helped["By the grammar"], helped["By a model"]) == ((2, 3), (1, 3))
    assert model.asked == [NOT_PLAIN[:-1]]
    assert tables["Decisions"][0]["Right"] == (1, 1)
    assert tables["Verifiable decisions"][0]["Coverage"] == (0, 1)


@pytest.mark.parametrize("name", ["eval-translator", "eval-translator-2"])
def test_an_older_folder_opens_and_keeps_its_replies(measure, out, name):
    shutil.copytree(Path(__file__).parents[1] / "stored" / name, out)
    assert SentenceResults.model_validate_json((out / "results.json").read_text()).tables[
        "Decisions"
    ]
    stored = (out / "replies.jsonl").read_text()
    assert measure(PROVED, WITH_MODEL)["Verifiable decisions"][0]["Coverage"] == (1, 1)
    assert (out / "replies.jsonl").read_text() == stored


def test_only_the_undamaged_step_is_verified(measure, monkeypatch):
    row = Row("prontoqa", "1", "Is it?", "True", {"True": "True"}, (RULE, FACT), CLAIM)
    monkeypatch.setattr(eval_translator, "load", lambda *_, **__: [row])
    tables = measure("prontoqa", "--rows", "2")
    assert tables["Sentences"][0]["Equivalent to gold"] == (3, 3)
    assert tables["Steps verified"][0].items() >= {"Undamaged": (1, 1), "Damaged": (0, 4)}.items()


def test_an_outage_fails_the_run(model, out, capsys):
    model.failure = ModelError("it is down")
    assert main(["eval-translator", "generated", "--rows=20", WITH_MODEL, "--out", str(out)]) == 2
    assert "the translator failed: it is down" in capsys.readouterr().err
    assert not (out / "results.json").exists()
