"""An answer as a person would want it told: what it is, whether it is proved, and from what."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Label, Status, Trace
from logictrack_vllm.logic.formula import Comparison, FormulaError, Relation
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.shape import opposite
from logictrack_vllm.reading.case import NOT_A_FACT
from logictrack_vllm.reading.problem import ReadBy

_WORDS = {Label.TRUE.value: "Yes.", Label.FALSE.value: "No."}
_STANDING = {
    Status.VERIFIED: "This is proved.",
    Status.CONDITIONAL: "This follows from what is below, but it is not confirmed.",
    Status.REFUTED: "This is wrong: the solver finds otherwise.",
    Status.INCONSISTENT: "This is not proved, since what is below cannot all be true.",
}


def conclusion(ledger: Ledger, answer: str | None) -> str | None:
    """The answer as a sentence. Only a rule set's vocabulary makes that read well."""
    if not (ledger.policy and ledger.phrasebook and answer) or answer == Label.UNKNOWN:
        return None
    back = ledger.phrasebook.back
    if ledger.claim and (claim := ledger.claim.formula):
        return back.sentence(claim if answer == Label.TRUE else opposite(claim))
    if ledger.quantity and isinstance(sought := ledger.quantity.formula, Comparison):
        try:
            return back.sentence(Comparison(Relation.EQUAL, sought.left, parse_term(answer)))
        except FormulaError:
            return None
    return next((each.text for each in ledger.options if each.id == answer), None)


def account(trace: Trace) -> list[str]:
    """Paragraphs of Markdown. No line of them looks like a step or like the `Answer:` line."""
    is_open = trace.solver_answer == Label.UNKNOWN
    deciding = {
        *trace.clash,
        *(trace.missing_for if is_open else trace.closure or trace.solver_uses),
    }
    rules = [each for each in trace.premises if each.read_by is ReadBy.REVIEW or each.section]
    own = [each for each in trace.premises if each not in rules]
    # Under a rule set, an answer is open or doubted because of the facts, so all of them show.
    if trace.rules and (is_open or trace.status is not Status.VERIFIED):
        deciding |= {str(each.id) for each in own if each.formula}
    cited = {name for step in trace.steps for name in step.grounds} - deciding
    sections = {each.section for each in rules if each.id in deciding}
    unruled = [
        f"({each.section}) {_quoted(each.text)}"
        for each in trace.set_aside
        if each.section and (each.section in sections or not sections)
    ]
    is_decided = not is_open and trace.status in (Status.VERIFIED, Status.CONDITIONAL)
    lists = {
        f"The rules that {'decide' if is_decided else 'bear on'} it:": _rules(
            each for each in rules if each.id in deciding
        ),
        "The policy also says this, beyond its rules:": unruled,
        "What you wrote, as it was read:": _facts(each for each in own if each.id in deciding),
        "The steps also cite:": [
            *_rules(each for each in rules if each.id in cited),
            *_facts(each for each in own if each.id in cited),
        ],
        "Not used, since a message can give facts, but no rule or conclusion:": [
            _quoted(each.text) for each in trace.set_aside if each.reason == NOT_A_FACT
        ],
    }
    paragraphs = [_listed(heading, items) for heading, items in lists.items() if items]
    return [_headline(trace), *paragraphs, *filter(None, [questions(trace.missing)])]


def questions(missing: Sequence[str]) -> str | None:
    return _listed("To settle it, please tell me:", missing) if missing else None


def _headline(trace: Trace) -> str:
    if trace.answer_text is None:
        return (
            f"There is no answer. {_STANDING[Status.INCONSISTENT] if trace.clash else ''}".rstrip()
        )
    if trace.answer == Label.UNKNOWN and trace.solver_answer in (None, Label.UNKNOWN):
        if trace.missing:
            return "It depends on more than you have said."
        if trace.solver_answer:
            return f"The {'policy' if trace.rules else 'text'}, as it was read, does not settle it."
    said = filter(None, (_WORDS.get(trace.answer or ""), trace.conclusion))
    answer = " ".join(said) or f"{' '.join(trace.answer_text.split()).rstrip('.')}."
    if trace.status in (Status.VERIFIED, Status.CONDITIONAL):
        return f"{answer} {_STANDING[trace.status]}"
    if trace.is_disputed and trace.solver_answer != Label.UNKNOWN:
        found = _WORDS.get(str(trace.solver_answer), f"{trace.solver_answer}.")
        return f"This is not settled. What is below gives: {found} But the model says: {answer}"
    standing = _STANDING.get(trace.status, "This is not proved.")
    return f"The model says: {answer} {standing}"


def _rules(rules: Iterable[Given]) -> list[str]:
    """One passage often gives several rules, and is quoted once."""
    ids: defaultdict[tuple[str | None, str], list[str]] = defaultdict(list)
    for each in rules:
        ids[each.section, each.source or each.text].append(str(each.id))
    return [
        f"{', '.join(names)}{f' ({section})' if section else ''}: {_quoted(source)}"
        for (section, source), names in ids.items()
    ]


def _facts(premises: Iterable[Given]) -> list[str]:
    """So does one sentence often give several facts."""
    read: defaultdict[str, list[str]] = defaultdict(list)
    for each in premises:
        origin = f"from {_quoted(each.typed)}" if each.typed else ""
        text = each.text
        if each.read_by is ReadBy.CLIENT:
            origin, text = "sent as a formula", each.text if each.typed else str(each.english)
        read["assumed" if each.assumed else origin].append(f"{each.id}: {text}")
    return [" ".join([*facts, f"({origin})" if origin else ""]) for origin, facts in read.items()]


def _quoted(text: str) -> str:
    return f'"{text}"'


def _listed(heading: str, items: Iterable[str]) -> str:
    return "\n".join([heading, *(f"- {' '.join(each.split())}" for each in items)])
