import pytest

from logictrack_benchmarks.data.rows import GoldLogic
from logictrack_benchmarks.gold.matching import match
from logictrack_vllm.logic.parser import parse

PREMISES = {
    "Some potters are tall.": "exists x. Potter(x) and Tall(x)",
    "Ida may enter the yard.": "access(ida)",
    "Ida is not on the list.": "not listed(ida)",
    "Ida is an adult.": "age(ida) >= 18",
    "Whoever has a flair for glazes trusts their hands.": (
        "forall x. flair_for_glazes(x) -> trust_hands(x)"
    ),
    "If Ida teaches Jo Marsh, she is employed.": "Teaches(ida, joMarsh) -> Employed(ida)",
    "Whoever fires kilns sells pots.": "forall x. fire_kilns(x) -> sell_pots(x)",
    "Ida sells pots cheaply.": "sells_pots(ida) and cheap(ida)",
}
PROBLEM = GoldLogic(
    tuple((text, parse(formula)) for text, formula in PREMISES.items()),
    ("Jo Marsh runs the studio.", parse("boss(joMarsh)")),
)


@pytest.mark.parametrize(
    ("sentence", "formula"),
    [
        ("Therefore,  some potters are TALL", "exists x. Potter(x) and Tall(x)"),
        ("It is false that some potters are tall.", "not (exists x. Potter(x) and Tall(x))"),
        ("Jo Marsh runs the studio.", "boss(joMarsh)"),
        ("Jo Marsh doesn’t run the studio.", "not boss(joMarsh)"),
        ("Ida is on the list.", "listed(ida)"),
        ("Ida is not an adult.", "not age(ida) >= 18"),
        ("Jo Marsh is a potter.", "Potter(joMarsh)"),
        ("Ida does not fire kilns.", "not fire_kilns(ida)"),
        ("Ida has a flair for glazes.", "flair_for_glazes(ida)"),
        ("Ida trusts her hands.", "trust_hands(ida)"),
        ("Ida teaches Jo Marsh.", "Teaches(ida, joMarsh)"),
    ],
)
def test_puts_a_sentence_in_the_gold_symbols(sentence, formula):
    assert match(sentence, PROBLEM) == parse(formula)


@pytest.mark.parametrize(
    "sentence",
    [
        pytest.param("", id="empty"),
        pytest.param("Some potters are not tall.", id="not under a quantifier"),
        pytest.param("Ida may not enter the yard.", id="not under a modal"),
        pytest.param("Ida might be a potter.", id="hedge"),
        pytest.param("Ida is a good potter.", id="spare word"),
        pytest.param("Ida has a potter.", id="link that the problem never uses"),
        pytest.param("Ida is an employer.", id="same stem, other role"),
        pytest.param("Jo Marsh teaches Ida.", id="arguments reversed"),
        pytest.param("Ida sells pots.", id="two predicates fit"),
        pytest.param("She is a potter.", id="pronoun"),
        pytest.param("Ida is a potter?", id="question"),
    ],
)
def test_leaves_a_doubtful_sentence_unmatched(sentence):
    assert match(sentence, PROBLEM) is None
