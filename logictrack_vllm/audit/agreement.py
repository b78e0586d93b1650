"""Whether a saved trace's words agree with its formulas, as far as that needs no model."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum

from logictrack_vllm.audit.account import conclusion
from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Sentence, Status, Trace
from logictrack_vllm.english.grammar import NotPlain
from logictrack_vllm.english.questions import asks_which_holds, is_pointer, statement_of
from logictrack_vllm.english.vocabulary import Vocabulary
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.shape import normal
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.case import confined, own_part, why_no_fact
from logictrack_vllm.reading.problem import Policy, ReadBy, Statement
from logictrack_vllm.reading.translator import PlainReader, read_plainly

_REPEATABLE = ReadBy.GRAMMAR, ReadBy.REVIEW


class Unchecked(StrEnum):
    WORDING = "that its words mean its formulas, where the grammar cannot read them again"
    CHAIN = "the chain's own text, and those of its claims that are not steps"
    RULES = "that the rules are those of the rule set. Give it with --rules"
    ANSWER = "that answer_text says the answer and nothing more"
    OPINION = "that a model gave its second opinion, or passed calibration"
    PAPER = "the answer, or what a step quotes, which method paper takes on trust"


@dataclass
class Agreement:
    faults: list[str] = field(default_factory=list)
    unchecked: set[Unchecked] = field(default_factory=set)


def agreement(trace: Trace, policies: Collection[Policy] = ()) -> Agreement:
    """If any `policies` are given, a trace's rule set has to be among them."""
    found = Agreement()
    claims = {trace.status, trace.answer_status} - {Status.UNVERIFIED, Status.NOT_AUDITED}
    if not (claims or any(step.status.proved for step in trace.steps)):
        return found
    if trace.method == "paper":
        return Agreement(unchecked={Unchecked.PAPER, Unchecked.WORDING})
    _check_answer(trace, found)
    policy = next((each for each in policies if _is_of(trace, each)), None)
    if policy:
        _check_rules(trace, policy, found)
    elif trace.rules and policies:
        found.faults.append(f"its rule set, {trace.rules.name}, has a hash that no given one has")
    elif trace.rules:
        found.unchecked.add(Unchecked.RULES)
    if trace.version == 1:  # It does not say where a formula came from.
        found.unchecked.add(Unchecked.WORDING)
    else:
        _check_origins(trace, found)
        if trace.status is Status.VERIFIED and trace.second_opinion:
            found.unchecked.add(Unchecked.OPINION)
        if policy or not trace.rules:
            _check_wording(trace, policy, found)
        else:
            found.unchecked.add(Unchecked.WORDING)
    return found


def _is_of(trace: Trace, policy: Policy) -> bool:
    return trace.rules is not None and trace.rules.sha256 == policy.rules.sha256


def _check_answer(trace: Trace, found: Agreement) -> None:
    if trace.answer is None or trace.answer_text == trace.answer:
        return
    reader = AnswerReader.of(Ledger.of(trace))
    said = reader.leading(trace.answer_text or "")
    if said is None and trace.version == 1:
        found.unchecked.add(Unchecked.ANSWER)
    elif said is None or said.value != trace.answer:
        found.faults.append(f"its answer is {trace.answer}, and answer_text says otherwise")
    elif not reader.value(trace.answer_text or ""):
        found.unchecked.add(Unchecked.ANSWER)


def _check_origins(trace: Trace, found: Agreement) -> None:
    premises, ids = [e.text for e in trace.premises], {e.id for e in trace.premises}
    for each in Ledger.of(trace).statements:
        is_rule = each.read_by is ReadBy.REVIEW and trace.rules and each.id in ids
        if each.source not in (None, each.typed or each.text):
            found.faults.append(f"the text of {_name(each)} is not that of its source")
        if each.read_by and (each.reviewed or each.read_by is ReadBy.REVIEW) and not is_rule:
            found.faults.append(f"{_name(each)} is marked as reviewed, and is in no rule set")
        if each.typed and not is_rule and statement_of(each.typed, premises) != each.text:
            found.unchecked.add(Unchecked.WORDING)
    asked = trace.claim or trace.quantity
    if question := trace.question:
        is_read = asked and question in (asked.typed, asked.text)
        if not (is_read or is_pointer(question) or asks_which_holds(question)):
            found.unchecked.add(Unchecked.WORDING)
    if trace.conclusion and not trace.rules:
        found.faults.append("it has a conclusion, which only a rule set gives")


def _check_rules(trace: Trace, policy: Policy, found: Agreement) -> None:
    count = len(policy.premises)
    if len(trace.premises) < count:
        found.faults.append(f"it has fewer premises than its rule set's {count} rules")
    for saved, rule in zip(trace.premises, policy.premises, strict=False):
        # Version 1 had a model read a rule that lacked its formula.
        is_same = rule.read_by is not ReadBy.REVIEW and trace.version == 1
        is_quoted = trace.version == 1 or saved.typed == rule.typed
        if saved.text != rule.text or not (
            is_quoted and (is_same or saved.formula == rule.formula)
        ):
            found.faults.append(f"{saved.id} is not the rule set's rule")
    if trace.version == 1:
        return
    for each in trace.premises[count:]:
        is_reviewed = each.reviewed or each.read_by is ReadBy.REVIEW
        if is_reviewed or (each.formula and why_no_fact(each.formula, policy)):
            found.faults.append(f"{each.id} is neither one of the rules nor a fact of the case")
    if not set(policy.doubts) <= set(trace.doubts):
        found.faults.append("it leaves out the rule set's doubts")


def _check_wording(trace: Trace, policy: Policy | None, found: Agreement) -> None:
    """The grammar reads its sentences again. Under a rule set, formulas are read back again."""
    problem = trace.as_problem(policy)
    saved = Ledger.of(trace)
    vocabulary: Vocabulary | None = None
    if policy:
        again = Ledger.read(confined(own_part(problem), policy))
        pairs = zip(saved.statements, again.statements, strict=False)
        found.faults += [
            f"the text of {_name(was)} is not its formula's"
            for was, now in pairs
            if was.text != now.text
        ]
    else:
        unread = (
            Statement(each.text) if each.read_by is ReadBy.GRAMMAR else each
            for each in problem.statements
        )
        read, vocabulary = read_plainly(problem.restated(unread), literal=saved.literal)
        for was, now in zip(saved.statements, Ledger.read(read).statements, strict=False):
            if was.read_by is ReadBy.GRAMMAR:
                _compare(was, now.formula, found)
    if any(each.formula and each.read_by not in _REPEATABLE for each in saved.statements):
        found.unchecked.add(Unchecked.WORDING)
    is_whole = saved.is_read_by_model
    reader = PlainReader(problem, saved.literal, None if is_whole else vocabulary)
    for step in (each for each in trace.steps if each.status.proved):
        formula = None
        if step.read_by in _REPEATABLE:
            with suppress(NotPlain):
                formula = reader.read(step.text, known_only=is_whole).formula
        _compare(step, formula, found)
    said = conclusion(replace(saved, policy=policy, phrasebook=reader.phrasebook), trace.answer)
    if policy and trace.conclusion not in (None, said):
        found.faults.append("its conclusion is not its answer")


def _compare(saved: Sentence, formula: Formula | None, found: Agreement) -> None:
    if formula is None or saved.formula is None:
        found.unchecked.add(Unchecked.WORDING)
    elif normal(formula) != normal(saved.formula):
        found.faults.append(
            f"the text of {_name(saved)} says `{to_text(formula)}`, "
            f"and its formula is `{to_text(saved.formula)}`"
        )


def _name(each: Sentence) -> str:
    return each.id or "the question"
