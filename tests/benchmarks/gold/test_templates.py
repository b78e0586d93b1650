import pytest

from logictrack_benchmarks.gold.templates import read, read_problem
from logictrack_vllm.logic.parser import parse


@pytest.mark.parametrize(
    ("sentence", "formula"),
    [
        ("Ida is tall.", "tall(ida)"),
        ("Therefore,  Ida isn't a glorpus", "not glorpus(ida)"),
        ("Ida is tall and not calm.", "tall(ida) and not calm(ida)"),
        ("The grey heron follows the otter.", "follow(grey_heron, otter)"),
        ("The otter does not follow the grey heron.", "not follow(otter, grey_heron)"),
        ("All tall, calm people are wise.", "forall x. tall(x) and calm(x) -> wise(x)"),
        ("Tall things are not calm.", "forall x. tall(x) -> not calm(x)"),
        ("Glorpuses are ompuses.", "forall x. glorpus(x) -> ompus(x)"),
        ("Each glorpus is an ompus.", "forall x. glorpus(x) -> ompus(x)"),
        ("Every glorpus is not calm.", "forall x. glorpus(x) -> not calm(x)"),
        ("If Ida is tall and Jo is calm, then Jo is wise.", "tall(ida) and calm(jo) -> wise(jo)"),
        (
            "If someone is tall and not calm then they do not follow the otter.",
            "forall x. tall(x) and not calm(x) -> not follow(x, otter)",
        ),
        (
            "If something follows the otter and it is tall then the otter is calm.",
            "forall x. follow(x, otter) and tall(x) -> calm(otter)",
        ),
    ],
)
def test_reads_each_template(sentence, formula):
    assert read(sentence) == parse(formula)


@pytest.mark.parametrize(
    "sentence",
    [
        "",
        "Ida is tall or calm.",
        "Ida is probably tall.",
        "Ida is not tall and calm.",
        "Ida is tall. Jo is calm.",
        "Ida is tall because Jo is calm.",
        "Some glorpuses are ompuses.",
        "Not all glorpuses are ompuses.",
        "Something is tall.",
        "It is tall.",
        "If Ida is tall then it is calm.",
        "If something is tall then something is calm.",
        "The otter follows the heron and calm.",
    ],
)
def test_a_sentence_outside_the_templates_is_not_read(sentence):
    assert read(sentence) is None


@pytest.mark.parametrize("sentence", ["Ida is big.", "She is tall.", "Ida is follow."])
def test_a_word_that_the_problem_does_not_use_so_is_not_read(sentence):
    problem = read_problem(["Ida is tall.", "The otter follows the heron."], "Jo is calm.")
    assert read("The otter is calm.", problem) == parse("calm(otter)")
    assert read(sentence, problem) is None


def test_one_unread_sentence_loses_the_whole_problem():
    assert read_problem(["Ida is tall.", "Most people are calm, they say."], "Ida is calm.") is None
    assert read_problem(["Ida is tall."], "Is Ida calm?") is None
