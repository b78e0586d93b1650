import pytest

from logictrack_benchmarks.harness.equivalence import Comparer, Match
from logictrack_vllm.logic.parser import parse

RULE = "forall x. pilot(x) -> holds_licence(x)"


@pytest.mark.parametrize(
    ("formula", "gold", "match"),
    [
        ("forall y. not HoldLicence(y) -> not Pilots(y)", RULE, Match.EQUIVALENT),
        ("likes(Mara, tom)", "like(mara, tom)", Match.EQUIVALENT),
        ("forall x. pilot(x) -> licence(x)", RULE, Match.RENAMED),
        ("enters_lab(mara)", "enter(mara, lab)", Match.RENAMED),
        ("forall x. holds_licence(x) -> pilot(x)", RULE, Match.DIFFERENT),
        ("forall x. licence(x) -> senior_pilot(x)", RULE, Match.DIFFERENT),
        ("forall x. pilot(x) -> cook(x)", RULE, Match.DIFFERENT),
        ("likes(tom, mara)", "likes(mara, tom)", Match.DIFFERENT),
        ("likes(mara, ann)", "likes(mara, tom)", Match.DIFFERENT),
        ("age(mara) > 18", "age(mara) >= 18", Match.DIFFERENT),
    ],
)
async def test_a_formula_is_told_from_gold(pool, formula, gold, match):
    assert await Comparer(pool).match(parse(formula), parse(gold)) is match
