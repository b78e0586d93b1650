from hypothesis import given, settings
from hypothesis import strategies as st

from logictrack_vllm.search.streams import Until

TEXT = st.text("ab", max_size=4)


@settings(derandomize=True)
@given(st.lists(TEXT, max_size=6), TEXT.filter(bool))
def test_the_text_ends_at_the_marker_however_it_is_split(pieces, marker):
    until = Until([marker])
    passed = "".join(map(until.feed, pieces)) + until.flush()
    assert passed == "".join(pieces).partition(marker)[0]
    assert until.reached == (marker in "".join(pieces))
