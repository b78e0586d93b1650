import asyncio

import pytest

from logictrack_benchmarks.harness.sentences import Outage, Recording
from logictrack_vllm.reading.model import CutOff, ModelError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "replies.jsonl"


def ask(recording, text="Mara flies", grammar=".*", seed=None):
    messages = [{"role": "user", "content": text}]
    return recording.reply(messages, grammar=grammar, max_tokens=9, seed=seed)


async def test_equal_requests_in_flight_share_one_reply(learned, path):
    recording = Recording(model := learned({}), path, 4)
    assert await asyncio.gather(*(ask(recording) for _ in range(5))) == ["(("] * 5
    assert len(model.asked) == 1


async def test_a_later_run_asks_only_for_what_differs(learned, path):
    await ask(Recording(learned({}), path, 4))
    recording = Recording(model := learned({}), path, 4)
    await ask(recording)
    assert not model.asked
    await asyncio.gather(ask(recording, "Tom"), ask(recording, grammar="a"), ask(recording, seed=1))
    model.version = "trained again"
    await ask(recording)
    assert len(model.asked) == 4


async def test_a_cut_off_is_recorded(learned, path):
    for model in (learned({}, CutOff()), learned({})):
        with pytest.raises(CutOff):
            await ask(Recording(model, path, 4))


async def test_an_outage_is_not_recorded(learned, path):
    with pytest.raises(Outage, match="it is down"):
        await ask(Recording(learned({}, ModelError("it is down")), path, 4))
    assert await ask(Recording(learned({}), path, 4)) == "(("


async def test_half_a_line_costs_only_its_own_reply(learned, path):
    recording = Recording(learned({}), path, 4)
    await asyncio.gather(ask(recording, "one"), ask(recording, "two"))
    path.write_bytes(path.read_bytes()[:-9])
    model = learned({})
    for _ in range(2):
        recording = Recording(model, path, 4)
        await asyncio.gather(ask(recording, "one"), ask(recording, "two"))
    assert model.asked == ["two"]
