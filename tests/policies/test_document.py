import pytest

from logictrack_vllm.policies.document import MAX_PASSAGES, read_document
from tests.policies.leave import DOCUMENT


def read(text, name="policy.md"):
    return [(each.section, each.mark + each.text) for each in read_document(text, name)]


def test_a_table_row_has_its_headings_and_a_nested_item_its_depth():
    passages = read(DOCUMENT)
    row = "- Length of service: 2 to 5 years; Days per year: 25"
    assert ("Paid Leave Policy > 1. Annual leave", row) in passages
    assert (
        "Paid Leave Policy > 3. Parental leave",
        "- - they are the birth parent, or",
    ) in passages


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "---\ntitle: T\n---\n## 2. Meals\nDinner is paid if:\n\n* you are away\n"),
        (
            "a.md",
            "\ufeff**2. Meals**  \r\n\r\nDinner is *paid*\r\nif:\r\n- you are [away]({% x %})",
        ),
        ("a.txt", "2. Meals\n\n    Dinner is paid if:\n    •\tyou are away"),
        ("a.HTM", "<h2>2. Meals</h2><p>Dinner is\n <b>paid</b> if:<ul><li>you are away</ul>"),
        ("a.html", "<table><tr><td><h1>2. Meals</h1>Dinner is paid if:<ul><li>you are away"),
    ],
)
def test_the_format_makes_no_difference(name, text):
    passages = [each for each in read(text, name) if each != ("2. Meals", "2. Meals")]
    assert passages == [("2. Meals", "Dinner is paid if:"), ("2. Meals", "- you are away")]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.txt", "Pay is 2*3*4.", ["Pay is 2*3*4."]),
        ("a.txt", "> 5 years   30", ["more than 5 years 30"]),
        ("a.txt", "[Note]: interns", ["[Note]: interns"]),
        ("a.txt", "---\nNo wine.\n\n---", ["No wine."]),
        ("a.txt", "A\t\t40", ["A | | 40"]),
        ("a.txt", "Hi.\n\nNO INTERN GETS ONE\nYes.", ["Hi.", "NO INTERN GETS ONE", "Yes."]),
        ("a.md", "**No wine is paid**\n\nTips are.", ["No wine is paid", "Tips are."]),
        ("a.md", "Ask <your manager> or <a friend>.", ["Ask <your manager> or <a friend>."]),
        ("a.html", "It is 14<sup>1</sup> days.", ["It is 14 ^1 days."]),
        ("a.html", "<ol start=120><li>Go.</ol>", ["- (120) Go."]),
        ("a.html", '<p style="display: none">No.</p><p>Yes.', ["Yes."]),
        ("a.html", "<style>.c1{text-decoration:line-through}</style><i class=c1>$5</i>$4", ["$4"]),
        ("a.html", "<table><tr><td><b>X</b><td><b>Y</b><tr><td><td>4</table>", ["- Y: 4"]),
        ("a.html", "<table><tr><td>A<td><td>4</table>", ["- A |  | 4"]),
        ("a.md", f"a{' ' * 200_000}b", ["a b"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_no_word_or_number_is_changed_or_lost(name, text, said):
    assert [each for _, each in read(text, name)] == said


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("a.html", "<span>a" * 4000, "nested"), ("a.pdf", "%PDF", "Save it")],
)
def test_what_cannot_be_read_well_is_refused(name, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, name)


def test_what_a_reader_would_not_see_or_sees_struck_out_is_no_rule():
    page = "<nav>Home</nav><script>a</script><p>Tips are <del>not </del>paid.<!-- Old. --></p>"
    assert read(page, "a.html") == read("Tips are ~~not~~ paid.") == [(None, "Tips are paid.")]


def test_a_cell_that_spans_rows_belongs_to_each():
    rows = '<tr><th>Grade<th>City<th>Cap<tr><td rowspan="2">A<td>Rome<td>$90<tr><td>Oslo<td>$120'
    assert read(f"<table>{rows}</table>", "a.html")[1] == (
        None,
        "- Grade: A; City: Oslo; Cap: $120",
    )


def test_a_rule_that_looks_like_a_heading_is_not_lost():
    texts = [text for _, text in read("1. No wine is paid\n\n2. Taxis are paid\n", "a.txt")]
    assert texts == ["1. No wine is paid", "2. Taxis are paid"]


def test_in_plain_text_angle_brackets_are_words():
    assert read("Ask <your manager> first.", "a.txt") == [(None, "Ask <your manager> first.")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" \n", "no text"), ("Go. " * (MAX_PASSAGES + 1), "sentences"), ("a" * 2**20, "characters")],
    ids=["empty", "sentences", "characters"],
)
def test_an_empty_or_huge_document_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)
