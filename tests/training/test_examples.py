"""What the translator is taught."""

import re
from types import SimpleNamespace

import pytest

from logictrack_benchmarks.data import GoldLogic
from logictrack_training import sentences as module
from logictrack_training.sentences import aligned, sentence_examples
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading import shorthand
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.reading.translator import read_plainly


@pytest.mark.parametrize(
    ("sentence", "published", "taught"),
    [
        ("Ann has a keen eye for art.", "has_keen_eye(Ann)", "has_keen_eye_for_art(ann)"),
        ("Ann never hides her plans.", "¬hide_plans(Ann)", None),
        ("Ann does not hide her plans.", "¬hide_plans(Ann)", "not hide_her_plans(ann)"),
        (
            "If something trots well, it can win prizes.",
            "∀x (trots(x) → wins_prizes(x))",
            "forall x. trots_well(x) -> can_win_prizes(x)",
        ),
        (
            "Ann is either calm or shy, but not both.",
            "calm(Ann) ⊕ shy(Ann)",
            "calm(ann) xor shy(ann)",
        ),
        ("Ann is either calm or shy.", "calm(Ann) ⊕ shy(Ann)", None),
        ("All horses eat hay.", "∀x (eat_hay(x))", None),
        ("Any horse that trots is fit.", "∀x (trots(x) → fit(x))", None),
        ("If Ann is calm, Ann sings.", "sings(Ann) → calm(Ann)", None),
        ("Ann can sing or dance.", "sing(Ann) ∨ dance(Ann)", None),
        ("Ann has a dog or a cat.", "has_dog(Ann) ∨ has_cat(Ann)", None),
        ("It is late.", "late", None),
    ],
)
def test_a_published_formula_takes_the_sentences_words_or_is_left_out(sentence, published, taught):
    assert aligned(sentence, parse(published)) == (taught and parse(taught))


def test_examples_are_mostly_what_the_grammar_leaves_and_all_would_be_accepted(monkeypatch):
    published = {
        "Ann is calm.": "calm(Ann)",
        "Ann sings often.": "sings(Ann)",
        "Bo sings often.": "¬sings(Bo)",
    }
    logic = GoldLogic(tuple((text, parse(each)) for text, each in published.items()), None)
    splits = []

    def load(name, data, split):
        splits.append(split)
        return [SimpleNamespace(logic=logic)]

    monkeypatch.setattr(module, "load", load)
    chosen = sentence_examples(None, 100, seed=0)
    texts, plain = [text for text, _ in chosen], 0
    assert splits == ["train"] and len(set(texts)) == len(chosen) == 100
    assert published.keys() & texts == {"Ann sings often."}
    for text, example in chosen:
        reply = example["completion"][0]["content"]
        problem, vocabulary = read_plainly(Problem((Statement(text),)), literal=False)
        plain += problem.premises[0].formula is not None
        assert re.fullmatch(shorthand.grammar(text), reply)
        assert vocabulary.mismatch(text, shorthand.read(reply)) is None
    assert plain == 10
