from fractions import Fraction

import pytest

from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    FormulaError,
    Function,
    Number,
    Quantified,
    Quantifier,
    Relation,
    Variable,
    rewrite,
)
from logictrack_vllm.logic.parser import MAX_DEPTH, parse, parse_term, parse_typed
from logictrack_vllm.logic.smtlib import to_smtlib
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import term_text, to_text


@pytest.mark.parametrize(
    ("text", "grouped"),
    [
        ("not a and b or c xor d -> e <-> f", "(((((not a) and b) or c) xor d) -> e) <-> f"),
        ("a <-> b -> c xor d or e and f", "a <-> (b -> (c xor (d or (e and f))))"),
        ("a -> b -> c", "a -> (b -> c)"),
        ("not a = b", "not (a = b)"),
        ("a - b - c > 2 * d + 1", "((a - b) - c) > ((2 * d) + 1)"),
        ("a<-1", "a < (-1)"),
        ("-a < 0", "-1 * a < 0"),
        ("a and forall x. p(x) -> q(x) <-> b", "a and (forall x. ((p(x) -> q(x)) <-> b))"),
        ("not exists x.p(x) and q(x)", "not (exists x. (p(x) and q(x)))"),
        ("forall x, y. r(x, y)", "forall x. (forall y. r(x, y))"),
        ("∃x P(x) → Q(a)", "(exists x. P(x)) -> Q(a)"),
        ("∀x∃y (R(x, y) ⊕ ¬P(y)) ∨ b", "(forall x. exists y. R(x, y) xor not P(y)) or b"),
        ("a ≠ b ∧ c ≤ 2 × d ↔ c ≥ 1", "a != b and c <= 2 * d <-> c >= 1"),
        ("p(\n\tcafe\u0301 )", "p(café)"),
    ],
)
def test_reads_as_its_fully_bracketed_form(text, grouped):
    assert parse(text) == parse(grouped)


def test_only_a_bound_name_is_a_variable():
    body = Atom("r", (Variable("x"), Function("y")))
    assert parse("forall x. r(x, y)") == Quantified(Quantifier.FORALL, "x", body)


@pytest.mark.parametrize(
    "name", ["Świątek", "李明", "सीता", "mr.smith", "Companies’Stocks", "android", "not_paid"]
)
def test_names_are_kept_whole(name):
    assert parse(f"{name}({name})") == Atom(name, (Function(name),))


@pytest.mark.parametrize("numeral", ["0.1", "-3600.01", "1/3", "-2/7", "9007199254740993"])
def test_numbers_are_exact(numeral):
    expected = Comparison(Relation.EQUAL, Function("a"), Number(Fraction(numeral)))
    assert parse(f"a = {numeral}") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "empty"),
        ("p(a) & q(a)", "unexpected '&' at character 6"),
        ("p(a) q(a)", "unexpected 'q' at character 6"),
        ("p(a))", r"unexpected '\)' at character 5"),
        ("p(a", r"'\)' is missing"),
        ("p(a) and", "ends too early, after 'and'"),
        ("1 < a < 3", "unexpected '<' at character 7"),
        ("a + 1", "expected a statement.* at character 3"),
        ("(p and q) > 1", "expected a thing or a number"),
        ("forall x. x", "'x' is a variable"),
        ("p -> false", "'false' is not a statement"),
        ("∀x A(x) → B(x)", "'x' is used outside its quantifier"),
        ("a * b > 1", "linear.* at character 3"),
        ("1 / a > 1", "linear"),
        ("a / (2 - 2) > 1", "division by zero"),
        ("a > " + "9" * 5000, "more than 30 digits"),
        ("p" * 20_001, "longer than 20,000 characters"),
        ("not " * 4000 + "p", "more than 100 operators"),
        ("p(" + "a, " * 1000 + "a)", "more than 1,000 parts"),
        ("forall x. " * 13 + "p(x)", "more than 12 quantifiers"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_cause(text, message):
    with pytest.raises(FormulaError, match=message):
        parse(text)


def test_spare_brackets_cost_no_depth():
    assert parse("(" * 5000 + "p" + ")" * 5000) == Atom("p")


@pytest.mark.parametrize(
    "text",
    [
        "not " * (MAX_DEPTH - 1) + "p",
        " -> ".join(["p"] * MAX_DEPTH),
        " and ".join(["p"] * MAX_DEPTH),
        "p(" + "f(" * (MAX_DEPTH - 2) + "a" + ")" * (MAX_DEPTH - 1),
        "0 < a" + " * 2" * (MAX_DEPTH - 2),
    ],
    ids=["not", "implies", "and", "function", "product"],
)
def test_the_deepest_formula_overflows_no_stack(text):
    formula = parse(text)
    assert parse(to_text(formula)) == rewrite(formula, lambda node: node) == formula
    assert hash(formula) == hash(parse(text))
    assert repr(formula)
    assert to_english(formula)
    assert to_smtlib([formula], infer_sorts([formula]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("owns(bo, yo-yo)", "hyphen in 'yo-yo'.*yo_yo"),
        ("has(bo, covid-19)", "hyphen in 'covid-19'"),
        ("rated(ritz, 5-star)", "hyphen in '5-star'"),
        ("forall x. x-ray(x) -> scan(x)", "hyphen in 'x-ray'"),
        ("earns(bo, 1,000)", "comma in '1,000'.*write 1000,"),
        ("pay(bo) = 1,250,000.50", "write 1250000,"),
        ("earns(bo, 1,00,000)", "write 100000,"),
        ("Dog(x) → Animal(x)", "no quantifier binds 'x'.*forall x"),
        ("forall x. likes(x, y1)", "no quantifier binds 'y1'"),
        ("(forall z. p(z)) and z > 1", "no quantifier binds 'z'"),
        ("due = 2027-2-5", "'2027-2-5' is not read as a date"),
        ("due = 15/02/2027", "'15/02/2027' is not read as a date"),
        ("due = 15.02.2027", "'15.02.2027' is not read as a date"),
        ("due = 2/15/27", "'2/15/27' is not read as a date"),
        ("due = 2027-02", "'2027-02' is not read as a date"),
        ("due = 2027-02-29", "the calendar has no 2027-02-29.*character 7"),
    ],
)
def test_a_slip_in_typed_text_is_refused_with_its_cause(text, message):
    with pytest.raises(FormulaError, match=message):
        parse_typed(text)


@pytest.mark.parametrize(
    "text",
    [
        "forall x. age(x)-1 > 100-discount(x)",
        "forall n, m. p(n) -> p(n-1) and p(n-m)",
        "between(1,5) and between(100, 200) and between(0.5,100) and due(2027-02-15,100)",
        "total - tax = 10-3",
        "a->b",
        "born(mara, y1984) and x(a) and y",
    ],
)
def test_typed_text_without_a_slip_reads_as_stored_text_does(text):
    assert parse_typed(text) == parse(text)


@pytest.mark.parametrize("text", ["p(x)", "owns(bo, yo - yo)", "due = 2027 - 2 - 15", "is(whole)"])
def test_what_earlier_versions_stored_still_reads_as_it_did(text):
    assert to_text(parse(text)) == text


@pytest.mark.parametrize("text", ["mara", "cost(trip) - 2 * fee", "2027-02-15 + 30", "1/3"])
def test_a_term_reads_and_prints(text):
    assert term_text(parse_term(text)) == text


@pytest.mark.parametrize(
    "text", ["", "age(x)", "yo-yo", "1,000", "a > b", "a is whole", "2027-2-5"]
)
def test_a_term_is_refused_as_a_formula_is(text):
    with pytest.raises(FormulaError):
        parse_term(text)
