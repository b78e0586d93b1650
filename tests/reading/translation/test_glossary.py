import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.translation.glossary import Glossary, Translation


def glossary(*formulas, reviewed=False):
    result = Glossary()
    for formula in formulas:
        result = result.add(Translation("", parse(formula), reviewed))
    return result


@pytest.mark.parametrize(
    "pair",
    [
        "pilot pilots",
        "glorpus glorpuses",
        "menu menus",
        "house houses",
        "class classes",
        "box boxes",
        "flies fly",
        "movie movies",
        "man men",
        "has_badge have_badges",
        "CrewMember crew_members",
        "must_sign has_to_sign",
        "allowed_to_park may_park",
    ],
)
def test_inflections_share_the_first_symbol(pair):
    first, second = pair.split()
    assert glossary(f"{first}(a)").adopt(parse(f"{second}(a)")) == parse(f"{first}(a)")


@pytest.mark.parametrize(
    "pair",
    [
        "manager manage",
        "managed manages",
        "can_fly must_fly",
        "can_fly allowed_to_fly",
        "was_pilot pilot",
        "news new",
        "dense den",
        "plan_a plan",
    ],
)
def test_other_meanings_keep_their_own_symbols(pair):
    first, second = pair.split()
    assert glossary(f"{first}(a)").adopt(parse(f"{second}(a)")) == parse(f"{second}(a)")


def test_names_are_never_inflected():
    assert glossary("tall(robert)").adopt(parse("tall(roberts)")) == parse("tall(roberts)")


@pytest.mark.parametrize(
    "formula",
    [
        "manager(tom) and manages(tom, ann)",
        "safe(tom) and unsafe(ann)",
        "smoker(tom) and non_smoker(ann)",
        "eligible(tom) and ineligible(ann)",
        "likes(tom) and likes(tom, ann)",
        "sees_hen(tom) and red(hen)",
        "senior_pilot(tom) and pilot(ann)",
        "pays(tom) and paid(ann)",
        "may_use(tom) and used(ann)",
        "tall(dr_okafor) and rich(okafor)",
    ],
)
def test_symbols_that_may_overlap_are_near_duplicates_unless_all_are_reviewed(formula):
    assert len(glossary(formula).near_duplicates()) == 1
    assert not glossary(formula, reviewed=True).near_duplicates()


def test_auxiliaries_and_prepositions_make_no_near_duplicates():
    formula = "has_badge(tom) and has_key(tom) and on_leave(ann) and on_duty(ann)"
    assert not glossary(formula).near_duplicates()
