import pytest

from logictrack_vllm.engines.local import defused

TOKENS = {"<|im_end|>", "[INST]", "<｜User｜>"}


@pytest.mark.parametrize("token", sorted(TOKENS))
@pytest.mark.parametrize("around", ["{}", "<{}>", "<x{}y>", "[{}]", "{0}{0}"])
def test_no_control_token_is_left(token, around):
    assert defused(around.format(token), TOKENS) == around.format(f"{token[0]} {token[1:]}")


def test_other_brackets_stay():
    assert defused("a <b> [1] x<3", TOKENS) == "a <b> [1] x<3"
