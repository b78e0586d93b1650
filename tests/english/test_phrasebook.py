import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logictrack_vllm.english.phrasebook import MAX_PHRASES, Phrasebook
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic.parser import parse

PREMISES = {
    "Every pilot has a licence.": "forall x. pilot(x) -> has_licence(x)",
    "Zoë likes the red fox.": "likes(zoe, red_fox)",
    "I may enter.": "may_enter(i)",
    "Guests should leave.": "forall x. guest(x) -> should_leave(x)",
    "The taxi costs $40.": "costs_dollars(taxi) = 40",
    "The total is due on 9 May 2031.": "total = 3 * 40 and due = 2031-05-09",
    "It rains.": "rains",
}
GOAL = {"Some pilots are guests.": "exists x. pilot(x) and guest(x)"}


def phrasebook(premises=PREMISES, goals=GOAL):
    return Phrasebook(*([(t, parse(f)) for t, f in each.items()] for each in (premises, goals)))


BOOK = phrasebook()
FACTS = phrasebook(dict(list(PREMISES.items())[:4]))


@pytest.mark.parametrize(
    ("sentence", "formula"),
    [
        ("Zoë is a pilot.", "pilot(zoe)"),
        ("I am not a pilot.", "not pilot(i)"),
        ("I have a licence.", "has_licence(i)"),
        ("The red fox does not like Zoë.", "not likes(red_fox, zoe)"),
        ("It is false that Zoë should leave.", "not should_leave(zoe)"),
        ("The taxi costs at most $1,075.50.", "costs_dollars(taxi) <= 1075.5"),
        ("The total is $120.", "total = 120"),
        ("The due is 2031-05-09.", "due = 2031-05-09"),
        ("No guest has a licence.", "forall x. guest(x) -> not has_licence(x)"),
        ("Some pilots are guests.", "exists x. pilot(x) and guest(x)"),
    ],
)
def test_a_step_is_offered_and_looked_up(sentence, formula):
    assert re.fullmatch(BOOK.pattern, sentence)
    assert BOOK.find(sentence) == parse(formula)
    assert BOOK.find(BOOK.say(parse(formula))) == parse(formula)


@pytest.mark.parametrize(
    "sentence", ["Zoë is a cook.", "The total is £120.", "No guest should leave.", "Zoë is a pilot"]
)
def test_nothing_else_is(sentence):
    assert not re.fullmatch(BOOK.pattern, sentence)
    assert BOOK.find(sentence) is None


def test_a_sentence_that_two_symbols_share_stands_for_neither():
    book = phrasebook({"Al is rich.": "rich(al)", "Al is Rich.": "IsRich(al)"}, {})
    assert book.find("Al is rich.") is None


def test_a_caption_cannot_take_the_place_of_a_read_back():
    book = phrasebook({"Al is rich.": "rich(al)"}, {"Al is rich.": "not rich(al)"})
    assert book.find("Al is rich.") == parse("rich(al)")


def test_denials_of_every_pair_of_names_are_not_spelt_out():
    book = phrasebook({f"A{n} hired B{n}.": f"hired(a{n}, b{n})" for n in range(95)}, {})
    assert book.find("It is false that A3 hired B7.") == parse("not hired(a3, b7)")
    assert len(book.pattern) < 20_000


def test_a_text_with_no_words_takes_no_time():
    assert to_english(parse("rich(al)"), "-" * 200_000) == "Al is rich."


def test_too_many_phrases_leave_the_reasoner_free():
    many = {f"Al is a w{n}.": f"w{n}(al)" for n in range(MAX_PHRASES + 1)}
    assert phrasebook(many, {}).pattern is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.from_regex(FACTS.pattern, fullmatch=True))
def test_whatever_is_offered_has_a_formula(sentence):
    assert FACTS.find(sentence)


@pytest.mark.parametrize(
    ("text", "formula", "english"),
    [
        ("All pilots are insured.", "forall x. pilot(x) -> insured(x)", "Every pilot is insured."),
        ("I get reimbursed.", "not reimbursed(i)", "I am not reimbursed."),
        ("Owls don't swim.", "forall x. owl(x) -> not swim(x)", "No owl swims."),
        ("Al isn't generous.", "not generous(al)", "Al is not generous."),
        ("Al passed the exam.", "not passed(al, exam)", "Al did not pass the exam."),
        ("Al must pay a fee.", "not must_pay_fee(al)", "Al does not have to pay a fee."),
        ("All men are mortal.", "forall x. man(x) -> mortal(x)", "Every man is mortal."),
        ("Al gives Bo a book.", "gives_book(al, bo)", "Al gives Bo a book."),
        ("Al gave Bo to Cy.", "gave_to(al, bo, cy)", "Al gave Bo to Cy."),
        ("Al earns $9 a year.", "earns_dollars_year(al) = 9", "Al earns $9 a year."),
        ("Al has paid leave.", "not has_paid_leave(al)", "It is false that Al has paid leave."),
        ("It is raining.", "not rains", "It does not rain."),
        (
            "Al lives or works in Rome.",
            "lives(al) or works_in(al, rome)",
            "Al lives or Al works in Rome.",
        ),
        ("Al works full-time.", "works_full_time(al)", "Al works full-time."),
        (
            "Members over 65 get a discount.",
            "forall x. member(x) and age(x) > 65 -> get_discount(x)",
            "If a member is more than 65 years old, then that member gets a discount.",
        ),
        (
            "Anyone who is late or ill stays home.",
            "forall x. late(x) or ill(x) -> stays_home(x)",
            "If someone is late or ill, then that person stays home.",
        ),
        (
            "No guest has to pay.",
            "forall x. guest(x) -> not must_pay(x)",
            "If something is a guest, then that guest does not have to pay.",
        ),
    ],
)
def test_a_formula_is_read_back_in_the_words_of_its_text(text, formula, english):
    assert to_english(parse(formula), text) == english
