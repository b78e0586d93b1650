import json

import pytest

from logictrack_benchmarks.data import load
from tests.benchmarks.questions import RULES

PROBLEM = {"premises": "Otters swim. Pim is an otter.", "claim": "Pim swims."}
CSV = 'premises,claim,answer\n"Otters swim, mostly. Pim is an otter.",Pim swims.,True\n'


@pytest.fixture
def read(write):
    return lambda content, name="mine.jsonl": load(str(write(name, content)), data=None)


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        (True, "True"),
        (False, "False"),
        ("TRUE", "True"),
        (" No ", "False"),
        ("Neutral", "Unknown"),
        ("inconsistent", "Inconsistent"),
    ],
)
def test_the_usual_label_words_are_understood(read, answer, gold):
    (row,) = read([PROBLEM | {"answer": answer}])
    assert (row.benchmark, row.gold, row.labels[gold]) == ("mine", gold, gold)
    assert row.premises == ("Otters swim.", "Pim is an otter.")


def test_invalid_accepts_false_and_unknown(read):
    (row,) = read([PROBLEM | {"answer": "Invalid"}])
    assert row.labels["False"] == row.labels["Unknown"] == row.gold != row.labels["True"]


def test_a_message_that_states_its_premises_is_sent_alone(read):
    row = {"message": "Hi! Pim swims. Does she?", "premises": ["Pim swims."], "claim": "Pim swims."}
    row |= {"premises_logic": ["swims(pim)"], "claim_logic": "swims(pim)", "answer": "True"}
    (row,) = read([row])
    assert (row.given, row.logic.claim[0]) == ({}, "Pim swims.")


def test_premises_that_the_message_lacks_are_given(read):
    (row,) = read([{"message": "Does Pim swim?", "premises": ["Pim swims."], "answer": "yes"}])
    assert row.given == {"premises": ("Pim swims.",)}


@pytest.mark.parametrize("answer", [25, "25", "-2.5", "$1,200", "2027-03-31", 1])
def test_an_answer_may_be_an_amount_or_a_date(read, answer):
    (row,) = read([{"message": "Pim swims. How many laps?", "answer": answer}])
    assert (row.asks_for_value, row.gold, row.right) == (True, str(answer), [str(answer)])


@pytest.mark.parametrize(
    ("message", "answer"),
    [("What do I owe?", 0), ("Tell me my fee.", "0.00"), ("How much is due when I go?", 46477)],
)
def test_a_number_is_an_amount_where_it_cannot_be_a_label_or_a_date(read, message, answer):
    (row,) = read([{"message": message, "answer": answer}])
    assert row.asks_for_value


def test_a_question_to_a_rule_set_is_its_message_whatever_else_the_row_has(write):
    notes = {"premises": ["Pim swims."], "question": "3b", "options": "none", "why": {"a": 1}}
    path = write("mine.jsonl", [{"id": 7, "message": "Am I paid?", "answer": "Unknown"} | notes])
    (row,) = load(str(path), data=None, rules=str(RULES))
    assert (row.id, row.message, row.given) == ("7", "Am I paid?", {"rules": "expenses"})


def test_a_published_benchmark_takes_no_rule_set():
    with pytest.raises(ValueError, match="your own questions, not for everyday"):
        load("everyday", data=None, rules=str(RULES))


def test_a_file_that_is_named_like_a_benchmark_is_not_read_literally(read):
    (row,) = read([PROBLEM | {"answer": "yes"}], "folio.jsonl")
    assert "reading" not in row.given


def test_a_question_follows_the_message(read):
    (row,) = read([{"message": "Pim swims.", "question": "Does she?", "answer": "yes"}])
    assert row.message == "Pim swims.\nDoes she?"


@pytest.mark.parametrize("answer", ["B", "(b)", "tam"])
@pytest.mark.parametrize(
    "options", [["Pim", "Tam"], '["Pim", "Tam"]', "['Pim', 'Tam']", "Pim | Tam", "A) Pim\nB) Tam"]
)
def test_options_are_answered_by_letter_or_text(read, options, answer):
    row = {"premises": "Tam swims.", "question": "Who swims?", "options": options}
    (row,) = read([row | {"answer": answer}])
    assert (row.message, row.options, row.gold) == ("Who swims?", ("Pim", "Tam"), "B")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "My problems\n\n" + CSV + ",,\n\n",
        CSV.replace("premises,claim,answer", " Premises , CLAIM , Answer,,"),
        "premises;claim;answer\nOtters swim, mostly. Pim is an otter.;Pim swims.;TRUE",
        "answer\tclaim\tpremises\nyes\tPim swims.\tOtters swim, mostly. Pim is an otter.\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert read(text, "mine.csv") == read(CSV, "mine.csv")


@pytest.mark.parametrize("name", ["mine.json", "mine.jsonl"])
@pytest.mark.parametrize(
    "save",
    [
        lambda row: json.dumps([row]),
        lambda row: json.dumps(row, indent=2),
        lambda row: json.dumps({row["id"]: row}),
        lambda row: json.dumps(row | {"question": float("nan")}),
    ],
    ids=["list", "indented", "by id", "empty cell"],
)
def test_json_reads_the_same_however_it_was_saved(read, name, save):
    row = PROBLEM | {"id": "7", "answer": "yes"}
    assert read(save(row), name) == read([row])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV.replace('"', ""), "a.csv, line 2: .*more than 3 cells"),
        ("a.csv", CSV + '"Open,x,True\n', "line 3: the row cannot be read"),
        ("a.csv", CSV.replace("answer", "label"), "line 2: `answer` is missing"),
        ("a.csv", CSV.replace("premises", "story"), "no header names a column `message`"),
        ("a.csv", CSV.replace("claim", "answer"), "two columns are named `answer`"),
        ("a.csv", "premises,claim,answer\n", "has no rows"),
        ("a.jsonl", '\n{"answer": ', "a.jsonl, line 2: not JSON"),
        ("a.jsonl", [PROBLEM], "line 1: `answer` is missing"),
        ("a.jsonl", [PROBLEM | {"answer": 0}], "the answer '0' is not one of True, False"),
        ("a.jsonl", [PROBLEM | {"answer": 25}], "the answer '25' is not one of"),
        ("a.jsonl", [{"message": "Does Pim swim?", "answer": 1}], "'1' may be a label"),
        ("a.jsonl", [{"message": "By when?", "answer": "2027-02-30"}], "or a date such as"),
        ("a.jsonl", [{"message": "By when?", "answer": "15 March"}], "or a date such as"),
        ("a.jsonl", [{"message": "By when?", "answer": "3/4/2027"}], "or a date such as"),
        ("a.csv", "message,answer\nBy when must I claim?,46477", "may be a spreadsheet's date"),
        ("a.jsonl", [{"message": "How much?", "answer": "1.500,50"}], "is not a number"),
        ("a.jsonl", [{"message": "How much?", "answer": "0,500"}], "is not a number"),
        ("a.jsonl", [{"premises": "Pim swims.", "answer": "yes"}], "need a `claim`"),
        ("a.jsonl", [PROBLEM | {"id": 1, "answer": a} for a in ("yes", "no")], "line 2: the id"),
        ("a.jsonl", [{"premises": "x", "options": "B|A", "answer": "A"}], "another's text"),
        ("a.csv", "message,answer\nHow much is left?,($4.50)", "may be negative"),
        ("a.csv", "message,answer\nHow many are left?,4\nTotal,4", "line 3: 'Total' asks nothing"),
        ("a.xlsx", "", "expected a .jsonl"),
    ],
)
def test_a_fault_is_named_with_its_place(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, name)


def test_another_encoding_is_refused_with_the_fix(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_bytes(CSV.replace("Pim", "Zoë").encode("cp1252"))
    with pytest.raises(ValueError, match=r"line 2: this is not UTF-8\. Save it as UTF-8"):
        load(str(path), data=None)
