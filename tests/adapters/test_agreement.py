"""What API processes share, with several stand-ins for them in this one."""

import asyncio
import shutil
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from logictrack_vllm.runtime.processes import Ranks, Shared
from logictrack_vllm.server.plugin import agreed_rule_sets

RULES = Path(__file__).parents[2] / "examples" / "expenses.toml"


@pytest.fixture
def processes(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path_factory.mktemp("p")))
    return [Shared(3, index) for index in range(3)]


async def test_a_rule_file_that_changes_during_start_up_is_read_once(processes, tmp_path):
    shutil.copy(RULES, tmp_path)
    first = await agreed_rule_sets(tmp_path, processes[0])
    (tmp_path / RULES.name).write_text("half saved")
    shutil.copy(RULES, tmp_path / "new.toml")
    assert list(first) == ["expenses"]
    assert await agreed_rule_sets(tmp_path, processes[1]) == first


async def test_one_process_at_a_time_has_a_turn(processes):
    events = []

    async def take(shared):
        async with shared.turn("loading"):
            events.append("in")
            await asyncio.sleep(0.01)
            events.append("out")

    await asyncio.gather(*map(take, processes))
    assert events == ["in", "out"] * 3


def pinned(queues, count, *, overlapping=True):
    engine = SimpleNamespace(engine_core=SimpleNamespace(lb_engines=queues))
    chat = SimpleNamespace(engine_client=engine, _get_data_parallel_rank=lambda _: None)
    ranks, chosen = Ranks(chat, Shared()), []
    with ExitStack() as answers:
        for _ in range(count):
            chosen.append(answers.enter_context(ranks.pinning(None)))
            if not overlapping:
                answers.close()
    return sorted(chosen)


@pytest.mark.parametrize("overlapping", [True, False])
def test_idle_ranks_take_turns(overlapping):
    assert pinned([(0, 0, 0)] * 3, 6, overlapping=overlapping) == [0, 0, 1, 1, 2, 2]


def test_a_burst_evens_the_load_out_before_the_queues_show_it():
    assert pinned([(1, 3, 0.1), (0, 0, 0)], 8) == [0] * 2 + [1] * 6
