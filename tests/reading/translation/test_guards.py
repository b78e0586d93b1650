from pathlib import Path

import pytest

from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.translation.admission import checked
from logictrack_vllm.reading.translation.asking import read
from logictrack_vllm.reading.translation.glossary import Glossary


def cases(mark):
    _, *paragraphs = Path(__file__).with_name("sentences.txt").read_text("utf-8").split("\n\n")
    return [
        (sentence, reply[2:])
        for sentence, *replies in map(str.splitlines, paragraphs)
        for reply in replies
        if reply.startswith(mark)
    ]


@pytest.mark.parametrize(("sentence", "reply"), cases("+"))
def test_a_right_formula_passes_unchanged(sentence, reply):
    assert checked(read(reply), sentence, Glossary()) == parse(reply)


@pytest.mark.parametrize(("sentence", "change"), cases("~"))
def test_a_loosely_spelled_formula_gets_the_sentences_words(sentence, change):
    reply, respelled = change.split(" => ")
    assert checked(read(reply), sentence, Glossary()) == parse(respelled)


@pytest.mark.parametrize(("sentence", "reply"), cases("-"))
def test_a_damaged_formula_is_refused(sentence, reply):
    with pytest.raises(FormulaError):
        checked(read(reply), sentence, Glossary())


def test_a_rule_that_is_slow_to_check_is_refused():
    def rule(count):
        kinds = [f"{letter}aked" for letter in "bcdfghjklmnprs"[:count]]
        conditions = " and ".join(f"{kind}(x)" for kind in kinds)
        return parse(
            f"forall x. {conditions} -> safe(x)"
        ), f"All things {' '.join(kinds)} are safe."

    assert checked(*rule(3), Glossary()) == rule(3)[0]
    with pytest.raises(FormulaError):
        checked(*rule(14), Glossary())
