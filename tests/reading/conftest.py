import pytest

from logictrack_vllm.reading.messages import read_problem


@pytest.fixture
def read():
    """Reads messages, each a user's text or a (role, content) pair."""

    def read(*turns, **given):
        pairs = [("user", turn) if isinstance(turn, str) else turn for turn in turns]
        return read_problem([{"role": role, "content": text} for role, text in pairs], **given)

    return read


@pytest.fixture
def premises_of(read):
    """The premises that a text yields when a question follows it."""
    return lambda text: [p.text for p in read(f"{text}\n\nIs Zed tall?", required=True).premises]
