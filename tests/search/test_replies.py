import pytest

from logictrack_vllm.search.roles import Replies
from tests.scripted import Scripted


@pytest.mark.parametrize(("seed", "temperature"), [(None, 0), (0, 1), (7, 1)])
async def test_a_reply_is_greedy_unless_it_has_a_seed(seed, temperature):
    engine = Scripted("Yes")
    assert await Replies(engine).reply([], grammar="Yes", max_tokens=4, seed=seed) == "Yes"
    assert (engine.temperature, engine.submissions[0].seed) == (temperature, seed)
