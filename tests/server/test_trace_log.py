import errno
import json
import os
import stat

import pytest

from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.server.trace_log import TraceLog

TRACE = Trace(status=Status.UNVERIFIED, answer_status=Status.UNVERIFIED)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traces.jsonl"


def models(path):
    return [json.loads(line)["model"] for line in path.read_text().splitlines()]


async def test_an_old_log_is_kept_and_made_private(path):
    await TraceLog(path).record("first", TRACE)
    path.chmod(0o644)
    await TraceLog(path).record("second", TRACE)
    assert (models(path), stat.S_IMODE(path.stat().st_mode)) == (["first", "second"], 0o600)


async def test_what_was_not_audited_is_not_logged(path):
    await TraceLog(path).record("plain", Trace.not_audited("no problem"))
    assert models(path) == []


async def test_a_full_disk_costs_its_lines_alone_and_warns_once(path, monkeypatch, caplog):
    log, write = TraceLog(path), os.write
    await log.record("before", TRACE)
    limit = path.stat().st_size + 20

    def nearly_full(file, data):
        if not (room := limit - os.fstat(file).st_size):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(file, data[:room])

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", nearly_full)
        await log.record("lost", TRACE)
        await log.record("lost", TRACE)
    await log.record("after", TRACE)
    assert models(path) == ["before", "after"]
    assert caplog.text.count("No space left") == 1


@pytest.mark.parametrize(("cut", "kept"), [(5, []), (200, []), (-1, ["killed"])])
async def test_a_line_that_a_kill_cut_short_spoils_no_other(path, cut, kept):
    await TraceLog(path).record("first", TRACE)
    first = path.read_bytes()
    path.write_bytes(first + first.replace(b'"first"', b'"killed"')[:cut])
    log = TraceLog(path)
    assert models(path) == ["first", *kept]
    await log.record("next", TRACE)
    assert models(path) == ["first", *kept, "next"]


def test_an_unfinished_line_of_somebody_elses_is_kept(path):
    path.write_text("my notes")
    TraceLog(path)
    assert path.read_text() == "my notes\n"
