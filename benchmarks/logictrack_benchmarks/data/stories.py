"""Keeping a story, which is a set of premises, on one side of the split."""

from collections.abc import Iterable, Sequence

import snowballstemmer

from logictrack_benchmarks.data.parts import digest, words
from logictrack_benchmarks.row import Row
from logictrack_vllm.english.words import FUNCTION_WORD

_ONE_IN = 5
# The share of the smaller story that two must have in common to count as one.
_SHARED_STEMS = 0.5
_SHARED_SENTENCES = 0.8


def is_test(row: Row, seed: int) -> bool:
    """Goes by the story's words alone, so no order, spacing, id or other row can move it."""
    vocabulary = sorted(set(words(" ".join(row.premises or ()))))
    return int(digest(seed, *vocabulary), 16) % _ONE_IN == 0


def unlike(train: Sequence[Row], test: Iterable[Row], *, reworded: bool) -> list[Row]:
    """The training rows whose story is near no test story, since no hash survives rewording.

    Templated stories all draw on one small vocabulary, so only whole sentences tell them apart.
    """
    parts, share = (_stems, _SHARED_STEMS) if reworded else (_sentences, _SHARED_SENTENCES)
    held_out = [parts(story) for story in {row.premises or () for row in test}]

    def is_near(story: frozenset[str]) -> bool:
        return any(len(story & t) >= share * min(len(story), len(t)) > 0 for t in held_out)

    near = {story for story in {row.premises or () for row in train} if is_near(parts(story))}
    return [row for row in train if row.premises not in near]


def _sentences(story: Sequence[str]) -> frozenset[str]:
    return frozenset(" ".join(words(premise)) for premise in story)


def _stems(story: Sequence[str]) -> frozenset[str]:
    content = [word for word in set(words(" ".join(story))) if not FUNCTION_WORD.fullmatch(word)]
    return frozenset(snowballstemmer.stemmer("english").stemWords(content))
