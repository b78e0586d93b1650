"""What each format lets a reasoner write, as a regular expression for structured decoding.

Outlines takes seconds to import, so only what decodes should import this.
"""

from collections.abc import Collection

from outlines.types.dsl import Regex, String, Term, either, optional, to_regex, zero_or_more

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import BACKTRACK, Draft, Expect, Steer, answer_values
from logictrack_vllm.audit.verdicts import MAX_CITED
from logictrack_vllm.english.phrasebook import any_of

MAX_QUOTED = 6
"""A small model would otherwise copy every premise into every step, or never end the list."""

# Free text has no "<", which is how xgrammar would let a special token in.
_SENTENCE = Regex(r"[^\n< ][^\n<]*")
_VALUE = Regex(r"Unknown|-?[0-9]+([./][0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}")

_ASSUMPTIONS = Regex(r"[^\n<: ][^\n<:]*")
_LINE_ID = Regex("[PS][1-9][0-9]*")
_CITATIONS = String("From ") + _LINE_ID + (String(", ") + _LINE_ID).at_most(MAX_CITED - 1)
_GROUNDS = either(_CITATIONS + optional(String(", assuming ") + _ASSUMPTIONS), "Open")

_LINE = _SENTENCE + Regex(r"\n")
_PAPER_STEP = (
    Regex(r"Step [1-9][0-9]*:\nPremises:\n")
    + (Regex("- ") + _LINE).between(1, MAX_QUOTED)
    + (String("Explanation: ") + _LINE)
    + (String("Derived Fact: ") + _LINE)
)
_BOXED_TEXT = Regex(r"[^\n<{} ][^\n<{}]*")


def ledger_reply(ledger: Ledger, expect: Expect, steer: Steer, *, backtracks: bool) -> str:
    pattern = ledger.phrasebook and ledger.phrasebook.pattern
    sentence = Regex(pattern) if pattern and not steer.is_free else _SENTENCE
    step = _step(_GROUNDS, sentence)
    step = step + optional(BACKTRACK) if backtracks else step
    answer = String("Answer: ") + _answer(ledger, _SENTENCE, steer.barred)
    if expect is Expect.ANSWER or not steer.steps:
        return _regex(_reply(step, answer, expect))
    hinted = either(*map(_hinted, steer.steps))
    return _regex(hinted + _reply(step, answer, Expect.STEP_OR_ANSWER))


def paper_reply(ledger: Ledger, expect: Expect) -> str:
    answer = String("\\boxed{") + _answer(ledger, _BOXED_TEXT) + String("}")
    return _regex(_reply(_PAPER_STEP, answer, expect))


def _step(grounds: Term, sentence: Term) -> Term:
    return Regex(r"S[1-9][0-9]*\. ") + grounds + String(": ") + sentence + Regex(r"\n")


def _hinted(draft: Draft) -> Term:
    grounds = "Open" if draft.open else f"From {', '.join(draft.cited)}"
    return _step(String(grounds), Regex(any_of([draft.text])) if draft.text else _SENTENCE)


def _answer(ledger: Ledger, free: Term, barred: Collection[str] = ()) -> Term:
    if ledger.quantity:
        return _VALUE
    values = [value for value in answer_values(ledger) if value not in barred]
    return either(*values) if values else free


def _reply(step: Term, answer: Term, expect: Expect) -> Term:
    steps = {Expect.STEP: step.one_or_more(), Expect.STEP_OR_ANSWER: zero_or_more(step)}
    return steps[expect] + answer if expect in steps else answer


def _regex(reply: Term) -> str:
    # Outlines escapes spaces, and xgrammar logs a warning for each.
    return to_regex(reply).replace("\\ ", " ")
