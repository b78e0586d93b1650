"""Dates, whole numbers, and questions that ask for a value."""

import datetime

import pytest
import z3

from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic import cvc5_solver
from logictrack_vllm.logic.check import Assertion, Check
from logictrack_vllm.logic.dates import infer_dates, is_date
from logictrack_vllm.logic.decision import Decision, Result, decide, only_value
from logictrack_vllm.logic.formula import Atom, Date, Function, Not, predicates, rewrite
from logictrack_vllm.logic.parser import parse, parse_term
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.sorts import SortError, infer_sorts
from logictrack_vllm.logic.text import term_text, to_text
from tests.logic.problems import lines, pigeons

COUNTED = "forall x. children(x) is whole"


def test_a_date_is_its_day():
    day = datetime.date(2027, 2, 15)
    assert parse_term("2027-02-15") == Date.of(day)
    assert Date.of(day).day == day


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("due(rent) <= 0987-02-15 + 3", "The due of Rent is at most 0987-02-15 plus 3."),
        ("children(tom) is whole", "The children of Tom is a whole number."),
        ("not n / 2 is whole and odd(n)", "The n divided by 2 is not a whole number and N is odd."),
    ],
)
def test_it_prints_back(text, english):
    assert to_text(parse(text)) == text
    assert to_english(parse(text)) == english


def test_being_whole_is_no_predicate():
    formula = parse("children(tom) is whole")
    assert predicates(formula) == {"children"}
    renamed = rewrite(formula, lambda node: Function("bo") if node == Function("tom") else node)
    assert renamed == parse("children(bo) is whole")
    assert parse("whole(pizza)") == Atom("whole", (Function("pizza"),))


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        (["a > b + 1"], set()),
        (
            ["due = sent + wait", "gap = paid - due", "paid > due", "sent = 2027-02-15"],
            {"due", "sent", "paid"},
        ),
        (["end - start > 30", "end = 2027-02-15"], {"end", "start"}),
        (["closed(2027-12-25)", "forall d. closed(d) -> opens(shop) > d"], {"opens"}),
        (["half = (b - 2027-01-01) / 2"], {"b"}),
    ],
)
def test_dates_spread_through_comparisons_and_sums(texts, names):
    assert {symbol.name for symbol in infer_dates(map(parse, texts)).symbols} == names


@pytest.mark.parametrize(
    ("term", "expected"),
    [("due", True), ("due + 3", True), ("due - 2027-01-01", False), ("bo", False), ("3", False)],
)
def test_a_term_is_a_date_or_not(term, expected):
    assert is_date(parse_term(term), [parse("due < 2027-02-15")]) is expected


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["born(ann) = 2017-03-01", "forall x. born(x) < 2020"], r"born\(x\) < 2020' mixes a date"),
        (["due(bill, 2027-01-05)", "due(rent, 5)"], "mixes a date with a plain number"),
        (["a = 2027-01-05", "b = a + a"], r"'a \+ a' adds two dates"),
        (["a = 2027-01-05", "b = 2 * a"], "multiplies or divides a date"),
        (["b = 2027-01-05 / 11"], "multiplies or divides a date"),
        (["b = -2027-01-05"], "multiplies or divides a date"),
        (["b = 30 - 2027-01-05"], "mixes a date"),
    ],
)
@pytest.mark.parametrize("infer", [infer_dates, infer_sorts])
def test_a_date_is_no_plain_number(infer, texts, message):
    with pytest.raises(SortError, match=message):
        infer(map(parse, texts))


ENTAILMENTS = [
    ([], "2028-03-01 - 2028-02-28 = 2", True),
    (["day > 2027-02-15", "day < 2027-02-17"], "day = 2027-02-16", True),
    (["day > 2027-02-15", "day < 2027-02-18"], "day = 2027-02-16", False),
    (["paid > sent", "sent > 2027-02-15"], "paid >= sent + 1", True),
    ([], "not exists d. d > 2027-02-15 and d < 2027-02-16", True),
    (["forall d. off(d) -> shut(d + 1)", "off(2027-12-31)"], "shut(2028-01-01)", True),
    (["forall d. off(d) -> shut(d)", "off(2027-12-31)"], "shut(2028-01-01)", False),
    ([COUNTED, "children(tom) > 2"], "children(tom) >= 3", True),
    ([COUNTED, "children(tom) > 2"], "children(tom) = 3", False),
    (["children(tom) > 2"], "children(tom) >= 3", False),
    ([COUNTED, "children(tom) > children(bo)"], "children(tom) >= children(bo) + 1", True),
    ([COUNTED], "children(tom) + children(bo) is whole", True),
    ([COUNTED, "forall x. children(x) > 0"], "forall x. children(x) >= 1", True),
    ([COUNTED, "forall x. children(x) > 2 <-> big(x)", "big(tom)"], "big(bo)", False),
    (["forall x. adult(x) -> age(x) is whole", "age(bo) = 0.5"], "not adult(bo)", True),
    (["n / 2 is whole", "n > 2", "n < 6"], "n = 4", True),
]


@pytest.mark.parametrize(("premises", "claim", "follows"), ENTAILMENTS)
async def test_z3_cvc5_and_the_export_agree(premises, claim, follows):
    with SolverPool(timeout=2) as pool:
        decision = await decide(pool, lines(*premises), parse(claim))
    assert decision.result is (Result.TRUE if follows else Result.UNKNOWN)

    doubted = [*map(parse, premises), Not(parse(claim))]
    assert cvc5_solver.satisfiable(doubted, timeout=2) is not follows

    check = Check("it", tuple(Assertion("line", each) for each in doubted), not follows)
    solver = z3.SimpleSolver(ctx=z3.Context())
    solver.set(timeout=5000)
    solver.from_string(check.as_smtlib("a test"))
    assert solver.check() == (z3.unsat if follows else z3.sat)


@pytest.mark.parametrize(
    ("claim", "uses"), [("b >= a + 1", ("P1", "P3", "P4")), ("b >= a", ("P3",))]
)
async def test_the_lines_that_make_a_date_are_used_only_if_whole_days_matter(pool, claim, uses):
    premises = lines("c < 2027-02-15", "tall(bo)", "b > a", "a < c", "d = 2027-01-01")
    assert await decide(pool, premises, parse(claim)) == Decision(Result.TRUE, uses)


async def test_a_scenario_shows_dates(pool):
    outcome = await pool.check(lines("sent = 2027-02-15", "off(sent)", "due = sent + 14"))
    facts = [to_text(fact) for fact in outcome.scenario]
    assert facts == ["due = 2027-03-01", "sent = 2027-02-15", "off(sent)"]


@pytest.mark.parametrize(
    ("premises", "term", "value", "uses"),
    [
        (["cost = 3 * 8.5", "tall(bo)"], "cost", "25.5", ("P1",)),
        (["a + b = 10"], "b + a", "10", ("P1",)),
        ([], "1 / 3", "1/3", ()),
        (
            [COUNTED, "children(tom) > 1", "children(tom) < 3"],
            "children(tom)",
            "2",
            ("P1", "P2", "P3"),
        ),
        (["sent = 2027-03-01", "due = sent + 30"], "due", "2027-03-31", ("P1", "P2")),
        (["day > 2027-02-15", "day < 2027-02-17"], "day", "2027-02-16", ("P1", "P2")),
        (["sent = 2027-03-01"], "2027-04-01 - sent", "31", ("P1",)),
        (["sent = 0001-01-01"], "sent + 0.5", "1.5", ("P1",)),
        (["sent = 0001-01-01"], "sent - 1", "0", ("P1",)),
    ],
)
async def test_the_only_value_is_found(pool, premises, term, value, uses):
    decision, found = await only_value(pool, lines(*premises), parse_term(term))
    assert (decision, term_text(found)) == (Decision(Result.TRUE, uses), value)


@pytest.mark.parametrize(
    ("premises", "term", "result", "uses"),
    [
        (["n > 1", "n < 3"], "n", Result.UNKNOWN, ()),
        (["due <= 2027-02-15"], "due", Result.UNKNOWN, ()),
        (["boss(bo) = ann", "n = 1"], "boss(bo)", Result.UNKNOWN, ()),
        (["n = 1"], "unheard_of", Result.UNKNOWN, ()),
        (["n = 1", "a", "not a"], "n", Result.INCONSISTENT, ("P2", "P3")),
    ],
)
async def test_no_value_is_given_unless_it_is_the_only_one(pool, premises, term, result, uses):
    decision, found = await only_value(pool, lines(*premises), parse_term(term))
    assert (decision.result, decision.uses, found) == (result, uses, None)


async def test_no_value_is_given_until_the_premises_are_shown_consistent():
    with SolverPool(timeout=0.2) as pool:
        premises = {**pigeons(12, 11), "fact": parse("n = 1")}
        decision, found = await only_value(pool, premises, parse_term("n"))
    assert (decision.result, found) == (Result.UNDECIDED, None)
