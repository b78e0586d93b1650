import pytest

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness.arms import predicted, solved
from logictrack_vllm.audit.trace import Given, Trace
from logictrack_vllm.logic.pool import SolverPool

NLI = {"True": "entailment", "False": "contradiction", "Unknown": "neutral"}
CLINICAL = {"True": "yes", "False": "no", "Unknown": "maybe"}
TWO_WAY = {"True": "True", "False": "False"}
LETTERS = {"A": "A", "B": "B"}


def row(labels):
    return Row("test", "1", "?", "", labels)


def trace(status="unverified", **fields):
    return Trace(status=status, answer_status=status, **fields)


@pytest.mark.parametrize(
    ("labels", "fields", "content", "label"),
    [
        (NLI, {"answer": "Unknown"}, "", "neutral"),
        (TWO_WAY, {"answer": "Unknown"}, "The answer is True", None),
        (CLINICAL, {"answer_text": "Yes, it does."}, "", "yes"),
        (CLINICAL, {"answer_text": "Uncertain"}, "", "maybe"),
        (NLI, {}, r"\boxed{\text{Entailment}}", "entailment"),
        (LETTERS, {}, "So the answer is (B).", "B"),
        (NLI, {}, "No idea.", None),
        (NLI, {"answer": "25"}, "", "25"),
        (NLI, {"status": "inconsistent", "answer": "True"}, "", "entailment"),
        (
            NLI | {"Inconsistent": "clash"},
            {"status": "inconsistent", "answer": "True"},
            "",
            "clash",
        ),
    ],
)
def test_an_answer_is_put_into_the_benchmarks_words(labels, fields, content, label):
    assert predicted(row(labels), trace(**fields), content) == label


@pytest.mark.parametrize(
    ("gold", "fields", "content", "label"),
    [
        ("$1,200.50", {"answer": "1200.5"}, "", "$1,200.50"),
        ("25", {"answer": "26"}, "The answer is 25", "26"),
        ("25", {"answer": "Unknown"}, "", "Unknown"),
        ("25", {}, r"\boxed{\$25.00}", "25"),
        ("25", {}, "The answer is 25 or 26.", None),
        ("2027-03-31", {"answer": "2027-03-31"}, "", "2027-03-31"),
        ("2027-03-31", {"answer_text": "By 2027-04-01."}, "", "2027-04-01"),
    ],
)
def test_amounts_and_dates_are_compared_by_value(gold, fields, content, label):
    asked = Row("test", "1", "?", gold, {gold: gold}, asks_for_value=True)
    assert predicted(asked, trace(**fields), content) == label


@pytest.mark.parametrize(
    ("labels", "goals", "label"),
    [
        (NLI, ["not a(m)"], "contradiction"),
        (NLI, ["b(m)"], "neutral"),
        (NLI, [None], None),
        (LETTERS, ["b(m)", "a(m)"], "B"),
        (LETTERS, ["a(m)", "a(m) or b(m)"], None),
    ],
)
async def test_the_solver_alone_answers_from_what_was_translated(labels, goals, label):
    premises = [Given(id="P1", text="", formula="a(m)"), Given(id="P2", text="")]
    given = [Given(id=name, text="", formula=f) for name, f in zip("AB", goals, strict=False)]
    asked = {"claim": given[0]} if len(given) == 1 else {"options": given}
    with SolverPool() as pool:
        assert await solved(pool, row(labels), trace(premises=premises, **asked)) == label


@pytest.mark.parametrize(
    ("gold", "premises", "label"),
    [
        ("$25.00", ["due(m) = 20 + 5"], "$25.00"),
        ("25", ["due(m) = 26"], "26"),
        ("25", ["due(m) >= 25"], "Unknown"),
        ("2027-03-31", ["sent(m) = 2027-03-01", "due(m) = sent(m) + 30"], "2027-03-31"),
    ],
)
async def test_the_solver_alone_answers_with_an_amount_or_a_date(gold, premises, label):
    asked = Row("test", "1", "?", gold, {gold: gold}, asks_for_value=True)
    given = [Given(id=f"P{n}", text="", formula=each) for n, each in enumerate(premises, 1)]
    read = trace(premises=given, quantity=Given(text="", formula="due(m) = answer"))
    with SolverPool() as pool:
        assert await solved(pool, asked, read) == label


async def test_the_solver_alone_says_that_premises_clash():
    asked = row(NLI | {"Inconsistent": "clash"})
    with SolverPool() as pool:
        assert await solved(pool, asked, trace("inconsistent", clash=["P1", "P2"])) == "clash"
