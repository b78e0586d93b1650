"""Symbols that only one sentence mentions, which is just how a synonym looks to the solver.

Each check says why an open claim may only look open. Reviewed formulas mean what they say.
"""

from collections import Counter
from collections.abc import Sequence

from logictrack_vllm.audit.citations import is_rule
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.formula import Formula, constants, predicates


def unmentioned(premises: Sequence[Given], claim: Given) -> str | None:
    if claim.formula is None or _all_reviewed(premises, claim):
        return None
    known = {name for each in premises if each.formula for name in _names(each.formula)}
    if unknown := _names(claim.formula) - known:
        return f"no premise mentions {min(unknown)}, which may be another word for something"
    return None


def lone_pair(premises: Sequence[Given], claim: Given) -> str | None:
    if claim.formula is None or _all_reviewed(premises, claim):
        return None
    formulas = [each.formula for each in premises if each.formula]
    mentions = Counter(name for each in (*formulas, claim.formula) for name in predicates(each))
    in_rules = {name for each in filter(is_rule, formulas) for name in predicates(each)}
    lone = {name for name, count in mentions.items() if count == 1} - predicates(claim.formula)
    if (fact := lone - in_rules) and (rule := lone & in_rules):
        return f"{min(fact)} and {min(rule)} are each mentioned once, and may be related"
    return None


def _all_reviewed(premises: Sequence[Given], claim: Given) -> bool:
    return all(each.reviewed for each in (*premises, claim))


def _names(formula: Formula) -> set[str]:
    return {*predicates(formula), *constants(formula)}
