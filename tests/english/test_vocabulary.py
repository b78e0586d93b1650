import pytest

from logictrack_vllm.english.grammar import NotPlain
from logictrack_vllm.english.vocabulary import Vocabulary
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.text import to_text


def last(*sentences, literal=False):
    """The formula of the last sentence. A pair is a sentence that came with its formula."""
    texts = [each if isinstance(each, str) else each[0] for each in sentences]
    vocabulary = Vocabulary(texts, literal=literal)
    for each in sentences:
        if isinstance(each, str):
            formula = vocabulary.add(each)
        else:
            vocabulary.learn(each[0], parse(each[1]))
    return to_text(formula)


def test_number_and_person_make_no_new_symbol():
    assert last("All cats chase the dog.", "Tom does not chase the dog.") == "not chases(tom, dog)"
    assert last("Al emitted fumes.", "Bo did not emit fumes.") == "not emitted_fumes(bo)"
    assert last("Tom has 1 child.", "Ann has 2 children.") == "has_child(ann) = 2"


def test_the_plural_of_an_object_is_the_same_thing_only_in_a_puzzle():
    sentences = "Tom has a glass.", "Ann has glasses."
    assert last(*sentences) == "has_glasses(ann)"
    assert last(*sentences, literal=True) == "has_glass(ann)"


@pytest.mark.parametrize(
    "sentences",
    [
        ("Every patient gets a bed.", "Tom is patient."),
        ("Tom is paid.", "Ann paid."),
        ("Every guard is armed.", "Rex guards."),
    ],
)
def test_a_word_is_not_two_parts_of_speech(sentences):
    with pytest.raises(NotPlain, match="would be both"):
        last(*sentences, literal=True)


@pytest.mark.parametrize("thing", ["The car", "My car", "Tom's car"])
def test_everyone_is_not_said_of_things(thing):
    with pytest.raises(NotPlain, match="about people"):
        last(f"{thing} is red.", "Everyone who is red is happy.")
    assert last(f"{thing} is red.", "The room holds 50 people.") == "holds_people(room) = 50"


@pytest.mark.parametrize(
    "sentences",
    [
        ("Tom was patient.", "Ann was a patient."),
        ("Tom has company.", "Ann has a company."),
        ("The bill is paid.", "Bill is late."),
        ("Tom saw the plan through.", "Tom saw through the plan."),
        (("Anyone with a fine is out.", "forall x. fine(x) -> out(x)"), "Tom is fine."),
        (("Mara's dog is ill.", "ill(mara)"), "Mara is a pilot."),
    ],
)
def test_two_phrases_do_not_get_one_symbol(sentences):
    with pytest.raises(NotPlain, match=r"two phrases|for other words"):
        last(*sentences)


@pytest.mark.parametrize(
    ("sentences", "cause"),
    [
        (("Tom is in Paris.", "Everything that is in Paris is costly."), "about things"),
        (("Tom has a Visa.", "Ann has a visa."), "different things"),
        (("Tom has a rosé.", "Ann has a rose."), "different things"),
        (("The airline bans more than 3 bags.",), "may be a limit"),
        (("The airline does not allow at most 3 bags.",), "may be a limit"),
        (("Tom is older than 5 colleagues.",), "may be a limit"),
    ],
)
def test_what_only_a_puzzle_makes_clear_is_left_to_the_model(sentences, cause):
    assert last(*sentences, literal=True)
    with pytest.raises(NotPlain, match=cause):
        last(*sentences)


def test_a_bound_on_what_someone_is_or_has_is_a_plain_fact():
    assert last("Tom is over 18.") == "age(tom) > 18"
    assert last("Tom has worked more than 5 years.") == "has_worked_years(tom) > 5"


def test_no_denies_a_phrase_with_or_without_its_article():
    assert last("Tom has a licence.", "Ann has no licence.") == "not has_licence(ann)"


def test_an_exact_number_is_plain_as_a_fact_and_not_as_a_question():
    vocabulary = Vocabulary([], literal=False)
    assert vocabulary.add("Tom has $50.") == parse("has_dollars(tom) = 50")
    with pytest.raises(NotPlain, match="whoever has 3 also has 2"):
        vocabulary.add("Tom has $20.", is_asked=True)


@pytest.mark.parametrize(
    ("text", "formula", "sentence", "read"),
    [
        (
            "Every pilot holds a current certificate.",
            "forall y. Pilot(y) -> has_cert(y)",
            "Mara holds a current certificate.",
            "has_cert(mara)",
        ),
        (
            "Every employee who has a badge is cleared.",
            "forall x. badge(x) and employee(x) -> ok(x)",
            "Jo has a badge and is cleared.",
            "badge(jo) and ok(jo)",
        ),
        ("Ann reports to Tom.", "manages(tom, ann)", "Bo reports to Cy.", "manages(cy, bo)"),
        ("Dr. Okafor is away.", "away(okafor)", "Dr. Okafor is ill.", "ill(okafor)"),
        ("Jo may enter the lab.", "may_enter(jo)", "Al may enter the lab.", "may_enter(al)"),
        # Another object, or other logic, shows that a phrase is not that symbol.
        ("Jo may enter the lab.", "cleared(jo)", "Al may enter the pub.", "may_enter(al, pub)"),
        ("Jo may enter the lab.", "may_enter(jo)", "Al may enter the pub.", "may_enter(al, pub)"),
        ("Jo is not allowed.", "banned(jo)", "Al is allowed.", "allowed(al)"),
        # A sentence that is not plain still lends its symbols by their names.
        ("Staff mostly get a bonus.", "GetBonus(jo)", "Al gets a bonus.", "GetBonus(al)"),
    ],
)
def test_phrases_stand_for_the_symbols_that_were_given(text, formula, sentence, read):
    assert last((text, formula), sentence) == read


def test_a_question_is_read_in_the_words_of_the_premises():
    premises = "The blue box is fragile.", "No fragile thing is sent by air."
    assert last(*premises, "Is the blue box sent by air?") == "sent_by_air(blue_box)"
    with pytest.raises(NotPlain):
        last(*premises, "Is the blue box sent by sea?")


@pytest.mark.parametrize(
    ("sentence", "formula", "fault"),
    [
        ("Mara usually flies.", "usually_flies(mara)", None),
        ("Mara usually flies.", "flies(mara)", 'it leaves out "usually"'),
        ("Mara usually flies.", "usually_flies(tom)", '"tom" is not in the sentence'),
        ("Mara never flies.", "flies(mara)", "it leaves out the negation"),
        ("Mara does not often fly.", "often_fly(mara)", "it leaves out the negation"),
        ("Mara often flies.", "not often_flies(mara)", "the sentence has no negation"),
        ("Mara is nearly 34.", "nearly_age(mara) = 43", "the number 43 is not in the sentence"),
    ],
)
def test_a_models_formula_has_the_words_of_its_sentence(sentence, formula, fault):
    assert Vocabulary([], literal=True).mismatch(sentence, parse(formula)) == fault
