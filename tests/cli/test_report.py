import asyncio
import json
import re
import subprocess
import sys

import pytest

from logictrack_vllm.cli.main import main
from tests.page.traces import finished_chain, rewound


@pytest.fixture(scope="module")
def trace():
    return asyncio.run(rewound()).model_dump(mode="json")


@pytest.fixture
def source(tmp_path, monkeypatch, trace):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "traces.jsonl"
    path.write_text(json.dumps(trace))
    return path


def held(source):
    page = source.with_name("report.html").read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def write(source, *rows):
    source.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))


def test_replies_and_log_lines_keep_their_traces_and_say_where_they_are_from(source, trace):
    logged = {"version": 1, "time": "2027-01-01", "model": "tuned", "logictrack": trace}
    reply = {"id": "chat-1", "created": 9, "choices": [{}], "logictrack": trace}
    write(source, trace, reply, logged)
    assert main(["report", str(source)]) == 0
    assert held(source)["source"] == "traces.jsonl"
    assert held(source)["entries"] == [
        {"line": 1, "logictrack": trace},
        {"line": 2, "id": "chat-1", "created": 9, "logictrack": trace},
        {"line": 3, "model": "tuned", "time": "2027-01-01", "logictrack": trace},
    ]


def test_an_audit_keeps_its_claims_and_its_reflection_is_an_entry(source):
    audit = asyncio.run(finished_chain()).model_dump(mode="json")
    write(source, audit | {"id": 7, "reflection": audit})
    assert main(["report", str(source)]) == 0
    entries = held(source)["entries"]
    assert [entry["logictrack"]["claims"] for entry in entries] == [audit["claims"]] * 2
    assert entries[0]["id"] == 7


def test_lines_that_cannot_be_read_are_named_and_cost_no_others(source, trace, capsys):
    bad = [
        '{"version": 1, "sta',
        trace | {"version": 3},
        trace | {"claims": 3},
        {"error": "\x1b[2J"},
    ]
    write(source, trace, *bad, trace)
    assert main(["report", str(source)]) == 1
    assert [entry["line"] for entry in held(source)["entries"]] == [1, 6]
    assert [each["line"] for each in held(source)["unreadable"]] == [2, 3, 4, 5]
    out, err = capsys.readouterr()
    assert out == "2 of 6 traces written to report.html\n"
    assert "line 3: the trace has version 3" in err and "\x1b" not in err


def test_a_file_with_no_trace_writes_nothing(source, capsys):
    write(source, "hello")
    assert main(["report", str(source)]) == 2
    assert "traces.jsonl holds no trace" in capsys.readouterr().err
    assert not source.with_name("report.html").exists()


@pytest.mark.parametrize(
    ("out", "cause"),
    [("traces.jsonl", "is the input"), ("link", "is the input"), ("notes", "is not a report")],
)
def test_no_file_but_a_report_is_written_over(source, capsys, out, cause):
    source.with_name("link").symlink_to(source)
    source.with_name("notes").write_text("mine")
    before = source.with_name(out).read_text()
    assert main(["report", str(source), "--out", out]) == 2
    assert cause in capsys.readouterr().err
    assert source.with_name(out).read_text() == before


def test_a_report_is_private_and_replaces_an_earlier_one(source, trace):
    assert main(["report", str(source)]) == 0
    write(source, trace, trace)
    assert main(["report", str(source)]) == 0
    assert len(held(source)["entries"]) == 2
    assert source.with_name("report.html").stat().st_mode & 0o777 == 0o600


def test_it_reads_standard_input_and_needs_no_extra(source):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['vllm', 'torch', 'fastapi', 'starlette']));"
        "from logictrack_vllm.cli.main import main; sys.exit(main(['report', '-']))"
    )
    subprocess.run([sys.executable, "-c", program], input=source.read_bytes(), check=True)
    assert held(source)["source"] == "standard input"
