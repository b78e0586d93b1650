import pytest

from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic.formula import Atom, Function
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.smtlib import to_smtlib
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import to_text


@pytest.mark.parametrize(
    "text",
    [
        "forall x. employee(x) and age(x) >= 18 -> eligible(x)",
        "(a -> b) -> c -> d",
        "a and b and (c and d)",
        "a and (forall x. p(x)) -> exists y. q(y)",
        "(a or forall x. p(x)) and b",
        "0.8 * (a - (b - 1700.5)) > a * (1/3) - -0.0001",
    ],
)
def test_text_has_no_spare_brackets(text):
    assert to_text(parse(text)) == text


@pytest.mark.parametrize(
    ("text", "english"),
    [
        (
            "forall x. on_probation(x) and not has_badge(x) -> must_be_escorted(x)",
            "If something is on probation and does not have badge, then it must be escorted.",
        ),
        ("not must_be_escorted(mara)", "Mara does not have to be escorted."),
        ("not should_leave(mara)", "It is false that Mara should leave."),
        ("not has_no_debt(mara)", "It is false that Mara has no debt."),
        ("exists x. manage(x, mary_ann)", "Something manages Mary Ann."),
        ("¬LivesIn(mara, rome)", "Mara does not live in Rome."),
        ("taller_than(mara, bo)", "Mara is taller than Bo."),
        ("age(mara) >= 17.5", "Mara is at least 17.5 years old."),
        ("red(bo) xor blue(bo)", "Bo is red or blue, but not both."),
        ("red(bo) and (big(bo) or old(bo))", "Bo is red and (Bo is big or old)."),
        ("not (red(bo) or old(bo))", "It is not the case that (Bo is red or old)."),
        ("not may_go(bo) and old(bo)", "Bo may not go and is old."),
        ("not should_go(bo) and old(bo)", "(it is false that Bo should go) and Bo is old."),
        ("forall x. exists y. likes(x, y)", "For every x, there is some y such that x likes y."),
    ],
)
def test_english_keeps_the_meaning(text, english):
    assert to_english(parse(text)) == english


@pytest.mark.parametrize(
    ("formula", "text", "english"),
    [
        ("forall x. pilot(x) -> worker(x)", "All pilots are workers.", "Every pilot is a worker."),
        ("reimbursed(i)", "Am I reimbursed?", "I am reimbursed."),
        ("rich(mara)", "Is Mara rich?", "Mara is rich."),
        ("pilot(mara)", "Is Mara a pilot?", "Mara is a pilot."),
        ("passed(mara)", "Is it true that Mara passed?", "Mara passed."),
        ("not has_badge(zoe)", "Zoë has a badge.", "Zoë does not have a badge."),
        ("costs_dollars(taxi) > 40", "The taxi costs $40.", "The taxi costs more than $40."),
        ("forall x. worker(x) -> pilot(x)", "Every pilot is a worker.", "Every worker is a pilot."),
    ],
)
def test_english_takes_its_wording_from_the_text_and_its_logic_from_the_formula(
    formula, text, english
):
    assert to_english(parse(formula), text) == english


def test_no_name_reaches_the_smtlib_script():
    formulas = [Atom("secret) (exit", (Function("secret"),)), parse("forall secret. p(secret)")]
    assert "secret" not in to_smtlib(formulas, infer_sorts(formulas))
