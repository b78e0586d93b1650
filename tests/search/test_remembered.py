import pytest

from logictrack_vllm.reading.model import Memo, ModelError
from logictrack_vllm.search.roles import Remembered, Replies
from tests.scripted import Scripted


async def ask(engine, replies, *, salt=None, text="a", seed=None):
    model = Remembered(Replies(engine), replies, salt)
    return await model.reply(
        [{"role": "user", "content": text}], grammar="", max_tokens=9, seed=seed
    )


async def test_a_sentence_is_translated_once():
    engine, replies = Scripted("one", "two"), Memo(8)
    assert [await ask(engine, replies), await ask(engine, replies)] == ["one", "one"]


@pytest.mark.parametrize("change", [{"salt": "other"}, {"text": "b"}, {"seed": 1}])
async def test_no_reply_is_shared_across_salts_sentences_or_draws(change):
    engine, replies = Scripted("one", "two"), Memo(8)
    await ask(engine, replies)
    assert await ask(engine, replies, **change) == "two"


async def test_no_reply_outlives_its_translator():
    engine, replies = Scripted("one", "two"), Memo(8)
    await ask(engine, replies)
    engine.version = "swapped"
    assert await ask(engine, replies) == "two"


async def test_a_failure_is_not_remembered():
    engine, replies = Scripted([ModelError("down")], "two"), Memo(8)
    with pytest.raises(ModelError):
        await ask(engine, replies)
    assert await ask(engine, replies) == "two"
