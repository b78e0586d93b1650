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
            "For every x, if x is on probation and x does not have badge, then x must be escorted.",
        ),
        ("not must_be_escorted(mara)", "Mara does not have to be escorted."),
        ("not should_leave(mara)", "It is false that Mara should leave."),
        ("not has_no_debt(mara)", "It is false that Mara has no debt."),
        ("exists x. manage(x, mary_ann)", "There is some x such that x manages Mary Ann."),
        ("¬LivesIn(mara, rome)", "Mara does not live in Rome."),
        ("taller_than(mara, bo)", "Mara is taller than Bo."),
        ("age(mara) >= 17.5", "The age of Mara is at least 17.5."),
        ("red(bo) xor blue(bo)", "Either Bo is red or Bo is blue, but not both."),
        ("red(bo) and (big(bo) or old(bo))", "Bo is red and (Bo is big or Bo is old)."),
        ("not (red(bo) or old(bo))", "It is not the case that (Bo is red or Bo is old)."),
        ("not may_go(bo) and old(bo)", "(it is false that Bo may go) and Bo is old."),
    ],
)
def test_english_keeps_the_meaning(text, english):
    assert to_english(parse(text)) == english


def test_no_name_reaches_the_smtlib_script():
    formulas = [Atom("secret) (exit", (Function("secret"),)), parse("forall secret. p(secret)")]
    assert "secret" not in to_smtlib(formulas, infer_sorts(formulas))
