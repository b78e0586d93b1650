"""Keeping a story, which is a set of premises, on one side of the split.

One story in five is a test story. The ratio is LogicTrack's, whose paper gives no seed.
"""

from collections.abc import Callable, Iterable, Sequence

import snowballstemmer

from logictrack_benchmarks.data.rows import Row, digest, sentences, words
from logictrack_vllm.english.tokens import FUNCTION_WORD

Story = tuple[str, ...]

_ONE_IN = 5
_SALT = 0
"""Another would move test stories among those that adapters have been trained on."""
# The share of the smaller story that two must have in common to count as one.
_SHARED_STEMS = 0.5
_SHARED_SENTENCES = 0.8


def is_test(row: Row) -> bool:
    """Goes by the story's words alone, so no seed, order, spacing, id or other row can move it."""
    vocabulary = sorted(set(words(" ".join(row.premises or ()))))
    return int(digest(_SALT, *vocabulary), 16) % _ONE_IN == 0


def unlike(train: Sequence[Row], test: Iterable[Row], *, reworded: bool) -> list[Row]:
    """The training rows whose story is near no test story, since no hash survives rewording."""
    is_near = near_to(test, reworded=reworded)
    near = set(filter(is_near, set(map(_story, train))))
    return [row for row in train if _story(row) not in near]


def near_to(rows: Iterable[Row], *, reworded: bool) -> Callable[[Story], bool]:
    """A test of whether a story is nearly that of one of the rows.

    Templated stories all draw on one small vocabulary, so only whole sentences tell them apart.
    """
    parts, share = (_stems, _SHARED_STEMS) if reworded else (_sentences, _SHARED_SENTENCES)
    held_out = [parts(story) for story in set(map(_story, rows))]

    def is_near(story: Story) -> bool:
        own = parts(story)
        return any(overlap(own, each, share) for each in held_out)

    return is_near


def overlap(one: frozenset[str], other: frozenset[str], share: float = _SHARED_SENTENCES) -> bool:
    return len(one & other) >= share * min(len(one), len(other)) > 0


def _story(row: Row) -> Story:
    """A problem as someone typed it has its premises in its message, beside the question."""
    return row.premises or tuple(each for each in sentences(row.message) if each[-1] != "?")


def _sentences(story: Sequence[str]) -> frozenset[str]:
    return frozenset(" ".join(words(premise)) for premise in story)


def _stems(story: Sequence[str]) -> frozenset[str]:
    content = [word for word in set(words(" ".join(story))) if not FUNCTION_WORD.fullmatch(word)]
    return frozenset(snowballstemmer.stemmer("english").stemWords(content))
