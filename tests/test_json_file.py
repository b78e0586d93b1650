import io
import json

import pytest

from logictrack_vllm.files import json_rows

A, B = {"a": ["]", {"b": "{\u2028"}]}, {"c": 1}
ONE, TWO = (json.dumps(row, ensure_ascii=False) for row in (A, B))


def rows(text):
    return [(row.line, row.found) for row in json_rows(io.StringIO(text))]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (f"{ONE}\n{TWO}", [1, 2]),
        (f"\n {ONE} \n \n{TWO}\n\n", [2, 4]),
        (f"{ONE}\n\ufeff{TWO}\n", [1, 2]),
        (f"{ONE}{TWO}", [1, 1]),
        (f"[{ONE}, {TWO}]", [1, 1]),
        (f"[{ONE},\n{TWO}]", [1, 2]),
        (json.dumps([A, B], indent=2), [2, 10]),
        (json.dumps([A, B], indent=0), [2, 10]),
        (f"{json.dumps(A, indent=2)}\n{json.dumps(B, indent=2)}\n", [1, 9]),
        (f"{ONE}\n{json.dumps(B, indent=2)}\n[]", [1, 2]),
    ],
)
def test_rows_are_found_with_their_lines_however_they_were_laid_out(text, lines):
    assert rows(text) == list(zip(lines, [A, B], strict=True))


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{"a": "cut', "a string is not closed at column 11"),
        ('{"a": [', "a closing bracket is missing"),
        ('{"a": 1', "Expecting ',' delimiter at line 3, column 1, where it says '{\"c\": 1}'"),
        ('{\n  "a": x,\n  "b": 2\n}', "Expecting value at line 3, column 8, where it says 'x,'"),
        ('{"a":\xa01}', "Expecting value at column 6, where it says '\\xa01}'"),
        ('{"a": 1},', "Extra data at column 9, where it says ','"),
        ("```json", "Expecting value at column 1, where it says '```json'"),
        ('{"a": "\\ud800"}', "hex escape"),
        ("[" * 100_000, "it is nested too deeply"),
        ('{"a":' * 300 + "1" + "}" * 300, "recursion limit exceeded"),
        ("9" * 5000, "a number has too many digits"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_row_is_one_fault_and_the_rest_are_read(broken, cause):
    first, (line, fault), last = rows(f"{ONE}\n{broken}\n{TWO}\n")
    assert (first[1], line, last[1]) == (A, 2, B)
    assert str(fault).startswith("not JSON (")
    assert str(fault).endswith(f"{cause})")


def test_a_row_is_given_before_the_next_line_is_read():
    lines = iter([f"{ONE}\n", f"{TWO}\n"])
    assert (next(json_rows(lines)).value(), list(lines)) == (A, [f"{TWO}\n"])


def test_a_broken_row_costs_no_other_though_all_are_indented():
    rows = list(json_rows(['  {"a": 1\n', '  {"a": 2}\n', '  {"a": 3}\n']))
    assert [row.found for row in rows[1:]] == [{"a": 2}, {"a": 3}]
