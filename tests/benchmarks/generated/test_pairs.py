import re
from pathlib import Path

import pytest

from logictrack_benchmarks.generated import Pair, pairs
from logictrack_benchmarks.generated.frames import frames
from logictrack_benchmarks.generated.words import is_held_out
from logictrack_vllm.english.vocabulary import Vocabulary
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.text import to_text


@pytest.fixture(scope="module")
def train() -> list[Pair]:
    return pairs("train", 10_000)


@pytest.fixture(scope="module")
def unseen() -> list[Pair]:
    return pairs("test", 1_000)


def words_of(pair: Pair) -> set[str]:
    return set(re.findall(r"[^\W\d]+", pair.text.lower()))


def test_a_seed_fixes_the_pairs_and_a_larger_count_extends_them(train):
    assert pairs("train", 200) == train[:200]
    assert pairs("train", 200, seed=1) != train[:200]


def test_texts_are_distinct(train):
    assert len({pair.text for pair in train}) == len(train) == 10_000


def test_an_unknown_split_is_refused():
    with pytest.raises(ValueError, match="'dev'"):
        pairs("dev", 1)


def test_train_has_every_frame_that_is_not_held_out(train):
    seen = {frame.name for frame in frames() if not frame.held_out}
    assert {pair.construction for pair in train} == seen


def test_the_test_split_has_every_held_out_frame(unseen):
    held_out = {frame.name for frame in frames() if frame.held_out}
    assert held_out and held_out < {pair.construction for pair in unseen}


def test_test_sentences_have_words_that_train_lacks(train, unseen):
    known = set().union(*map(words_of, train))
    novel = [pair for pair in unseen if any(map(is_held_out, words_of(pair) - known))]
    assert len(novel) > 0.97 * len(unseen)


def test_formulas_survive_being_written_and_read(unseen):
    assert all(parse(to_text(pair.formula)) == pair.formula for pair in unseen)


def test_formulas_keep_the_words_of_their_sentences(train):
    """Not all do to the letter: "did not sit" is `sat`."""
    refused = [p for p in train[:300] if Vocabulary([], literal=True).mismatch(p.text, p.formula)]
    assert len(refused) < 30, refused


def test_the_first_pairs_are_those_of_the_readable_sample(train, unseen):
    sample = Path(__file__).with_name("sample.txt").read_text(encoding="utf-8")
    first = [f"{pair.text}\n{to_text(pair.formula)}" for pair in train[:20] + unseen[:10]]
    assert first == sample.strip().split("\n\n")
