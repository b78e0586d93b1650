import pytest

from logictrack_benchmarks.data import BENCHMARKS, PAPER_BENCHMARKS, load

ROW = {"id": "esnli_1", "premise": "Tea is hot.", "question": "Tea is warm.", "answer": "neutral"}


def test_the_papers_benchmarks_come_first():
    assert (*PAPER_BENCHMARKS, "proverqa", "pubmedqa", "everyday") == BENCHMARKS


@pytest.mark.parametrize("split", ["test", "dev"])
def test_everyday_needs_no_data_folder_and_is_sent_as_typed(split):
    rows = load("everyday", data=None, split=split)
    assert len(rows) == 90
    assert all(split in row.id and row.logic and row.given == {} for row in rows)


def test_everyday_may_still_come_from_a_file_or_a_folder(write, tmp_path):
    path = write("problems.jsonl", [{"id": "mine", "message": "Is tea hot?", "answer": "maybe"}])
    for source in (path, tmp_path):
        assert [row.id for row in load(f"everyday={source}", data=None)] == ["mine"]
    assert len(load("everyday", data=tmp_path)) == 90


@pytest.mark.parametrize("name", ["folio", "everyday=mine.jsonl"])
def test_only_the_shipped_problems_have_a_dev_split(name):
    with pytest.raises(ValueError, match="has no dev split"):
        load(name, data=None, split="dev")


@pytest.mark.parametrize(("name", "reading"), [("esnli", None), ("proofwriter", "literal")])
def test_only_logic_puzzles_are_read_literally(write, only, name, reading):
    write("data.jsonl", [ROW, ROW | {"id": "proofwriter_1", "answer": "Unknown"}])
    assert only(name).given.get("reading") == reading


def test_another_projects_file_of_the_same_name_is_passed_over(write, only):
    write("a/data.jsonl", [{"text": "unrelated"}])
    write("b/rollout/data.jsonl", [ROW])
    assert only("esnli").id == "esnli_1"


def test_two_different_copies_need_a_choice(write, only, tmp_path):
    write("a/data.jsonl", [ROW])
    write("b/data.jsonl", [ROW | {"id": "esnli_2"}])
    with pytest.raises(ValueError, match="Choose with esnli=FILE"):
        only("esnli")
    assert only(f"esnli={tmp_path / 'b'}").id == "esnli_2"


def test_a_repeated_problem_comes_once(write, only):
    write("data.jsonl", [ROW, ROW | {"id": "esnli_2"}])
    assert only("esnli").id == "esnli_1"


@pytest.mark.parametrize("name", ["foolio", "foolio=a.json"])
def test_an_unknown_name_lists_the_benchmarks(name):
    with pytest.raises(ValueError, match=r"'foolio' is not a benchmark \(esnli, folio"):
        load(name, data=None)


@pytest.mark.parametrize(
    ("name", "record", "gold"),
    [
        (
            "pubmedqa",
            {"pubid": 7, "question": "Does tea help?", "final_decision": "no"}
            | {"context": {"contexts": ["Tea is hot. Ice is cold."]}},
            "no",
        ),
        (
            "qasc",
            {"id": "q", "fact1": "Tea is hot.", "fact2": "Ice is cold.", "answerKey": "B"}
            | {"formatted_question": "What is hot? (A) ice (B) tea"},
            "B",
        ),
        (
            "folio",
            {"premises": "Tea is hot.\nIce is cold.", "premises-FOL": "Hot(tea)\nCold(ice)"}
            | {"conclusion": "Ice is hot.", "label": "Uncertain"},
            "Uncertain",
        ),
    ],
)
def test_the_hubs_formats_are_read_through_datasets(
    write, only, tmp_path, monkeypatch, name, record, gold
):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    folder = write("hub/train.jsonl", [record]).parent
    for source in (f"hf:{folder}", f"hf:{folder}::train"):
        row = only(f"{name}={source}")
        assert (row.premises, row.gold) == (("Tea is hot.", "Ice is cold."), gold)
    with pytest.raises(ValueError, match="could not be loaded"):
        only(f"{name}=hf:{folder}::nosuchsplit")
