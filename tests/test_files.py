import sys

import pytest

from logictrack_vllm.files import parse_toml, read_text


@pytest.fixture
def file(tmp_path):
    return tmp_path / "saved.txt"


def test_a_byte_order_mark_and_any_line_ends_read_as_plain_lines(file):
    file.write_bytes("Zoë\r\nTom\rBo\n".encode("utf-8-sig"))
    assert read_text(file) == "Zoë\nTom\nBo\n"


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 5001)])
def test_another_encoding_is_refused_with_its_line(file, encoding, line):
    file.write_text("Tom\n" * 5000 + "Zoë\n", encoding=encoding)
    with pytest.raises(ValueError, match=rf"saved\.txt, line {line}: this is not UTF-8"):
        read_text(file)


def test_standard_input_is_refused_in_the_same_words(file, monkeypatch):
    file.write_text("Tom", encoding="utf-16")
    with file.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(ValueError, match="standard input, line 1: this is not UTF-8"):
            read_text("-")


def test_a_missing_file_is_named(file):
    with pytest.raises(ValueError, match=r"saved\.txt: No such file"):
        read_text(file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = 1\nb =\xa02", "(at line 2, column 4), where it says '\\xa02'"),
        ("a = “b”\n", "where it says '“b”'"),
        ("a = ", "(at end of document)"),
        (f"a = {'[' * 5000}", "nested too deeply"),
    ],
    ids=["no-break space", "curly quotes", "cut off", "deep"],
)
def test_a_fault_in_toml_is_shown(text, cause):
    with pytest.raises(ValueError, match=r"^mine\.toml is") as error:
        parse_toml(text, "mine.toml")
    assert str(error.value).endswith(cause)
