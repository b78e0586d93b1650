"""Whatever a parser is given, it reads it or raises its own error."""

import io
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import read_chain
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.files import json_rows
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.policies.document import read_document
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.reading.problem import Problem, ProblemError, Statement

seeded = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

NOISE = [*"\n\r\t\0\x1b\x85\xa0\xad\u0301\u200b\u2028\u202e²٣İßǅ.,:;?!*#\"'()[]{}<>\\-", "**", ""]


def damaged(samples, parts):
    """Good samples, with stretches replaced by parts of the language or by any characters."""
    patch = st.lists(st.sampled_from(parts) | st.sampled_from(NOISE) | st.characters(), max_size=4)
    edit = st.tuples(st.integers(0, 999), st.sampled_from([0, 0, 1, 3, 10, 999]), patch)

    def apply(text, edits):
        for place, length, pieces in edits:
            start = place % (len(text) + 1)
            text = text[:start] + "".join(pieces) + text[start + length :]
        return text

    return st.builds(apply, st.sampled_from(samples), st.lists(edit, max_size=4))


formulas = damaged(
    [
        "forall x, y. pilot(x) and age(y) >= 18.5 -> not (a xor b)",
        "∀x (Pilot(x) → ∃y ¬Likes(x, y)) ↔ o'hara ≠ st.john",
        "-a + 1/3 * (b - -2) / 7 < f(g(a), 0.10)",
    ],
    ["forall x", "exists y.", " not ", " or ", "->", "<=", "/0", "*a", "(x)", "true", "1", "="],
)
chains = damaged(
    [
        "S1. From P1, assuming that a; b: Tom flies.\nS2. Open: Bo flies.\nAnswer: True",
        "**Step 1.** From P1, S9: Tom flies.\r\n\r\nFinal Answer: B",
        "Step 1:\nPremises:\n- Tom flies.\nExplanation: None\nDerived Fact: It is.\n\\boxed{Yes}",
        "## Step 2\n**Premises:**\n1. A.\n**Derived Fact:**\nB.\nThe answer is \\boxed{\\text{A}}",
    ],
    ["S1. ", "From ", "Open", "assuming", "Answer:", "Step 3:", "Premises:", "\\boxed{", "- "],
)
messages = damaged(
    [
        "Hi! Every pilot holds a licence. Mara is a pilot. Does she hold her licence?",
        "# Rules\nA member may vote if:\n- he is 18, and\n- it is paid.\n\nIf Al votes, is he 18?",
        "Tom flies. However, they don't. Which is true? (a) Tom flies (b) None of the above",
        "Premises:\n1. Dr. Lee is in at 8 a.m.\nClaim: Therefore he's in. Is this valid?",
        'You are a tutor. For staff only:\n  * No gifts.\nTrue or false: "Bo gives", right?',
    ],
    [
        "Is ",
        " if ",
        " he ",
        " its ",
        "\n- ",
        "\nA) ",
        "\n# ",
        "Question:",
        "Options:",
        "n't",
        "So ",
    ],
)
json_files = damaged(
    [json.dumps([{"a": [1.5, "b"]}, {}], indent=1), '{"a": "\\u00e9"}\n[null, true]\n'],
    ['{"a":', "\\ud800", "1e999", "NaN", "\ufeff"],
)
TOM, BO = Statement("Tom flies."), Statement("Bo flies.")
PROBLEMS = [Problem((TOM,), claim=BO), Problem((TOM,), options=(TOM, BO)), Problem((TOM,))]


@seeded
@given(formulas)
def test_a_formula_that_is_read_can_be_printed_and_read_again(text):
    try:
        formula = parse(text)
    except FormulaError:
        return
    assert parse(to_text(formula)) == formula
    assert to_english(formula).endswith(".")
    with suppress(FormulaError):
        infer_sorts([formula])


@pytest.mark.parametrize("format", [LedgerFormat(), PaperFormat()], ids=["ledger", "paper"])
@seeded
@given(chains, st.sampled_from(PROBLEMS))
def test_a_step_is_read_or_not_and_a_chain_is_read_or_refused(format, text, problem):
    ledger = Ledger.untranslated(problem)
    for part in (text, *text.splitlines()):
        if isinstance(draft := format.read(part, ledger), Draft):
            assert draft.text in format.show_step(draft.as_step(ledger, StepStatus.NOT_AUDITED))
    with suppress(ProblemError):
        assert len(read_chain(text, problem, format, max_steps=2).drafts) <= 2


@seeded
@given(
    st.lists(st.tuples(st.sampled_from(["system", "user", "assistant"]), messages), max_size=2),
    messages,
    st.none() | messages.filter(str.strip).map(Statement),
    st.booleans(),
)
def test_a_problem_that_is_read_has_premises_that_say_something(earlier, last, claim, required):
    chat = [{"role": role, "content": text} for role, text in [*earlier, ("user", last)]]
    with suppress(ProblemError):
        premises = read_problem(chat, claim=claim, required=required).premises
        assert premises and all(premise.text.strip() for premise in premises)


@seeded
@given(messages, st.sampled_from(["a.md", "a.txt", "a.html"]))
def test_a_policy_that_is_read_has_passages_that_say_something(text, name):
    with suppress(ValueError):
        passages = read_document(text, name)
        assert passages and all(each.text.strip() for each in passages)


@seeded
@given(json_files)
def test_json_rows_are_in_order_and_agree_with_a_plain_reading(text):
    text = text.encode(errors="replace").decode()
    rows = list(json_rows(io.StringIO(text)))
    assert [row.line for row in rows] == sorted(row.line for row in rows)
    with suppress(ValueError):
        whole = json.loads(text)
        listed = whole if isinstance(whole, list) else [whole]
        assert json.dumps([row.value() for row in rows]) == json.dumps(listed)
