"""Symbols that only one sentence mentions, which is just how a synonym looks to the solver."""

from collections import Counter
from collections.abc import Sequence

from logictrack_vllm.audit.citations import is_rule
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.formula import constants, predicates


def loose_end(premises: Sequence[Given], claim: Given) -> str | None:
    """Why an open claim may only look open. Reviewed formulas mean what they say."""
    if claim.formula is None or all(each.reviewed for each in (*premises, claim)):
        return None
    formulas = [each.formula for each in premises if each.formula]
    known = {name for formula in formulas for name in predicates(formula) | constants(formula)}
    if unknown := (predicates(claim.formula) | constants(claim.formula)) - known:
        return f"no premise mentions {min(unknown)}, which may be another word for something"

    mentions = Counter(name for each in (*formulas, claim.formula) for name in predicates(each))
    in_rules = {name for each in filter(is_rule, formulas) for name in predicates(each)}
    lone = {name for name, count in mentions.items() if count == 1}
    if (fact := lone - in_rules) and (rule := lone & in_rules):
        return f"{min(fact)} and {min(rule)} are each mentioned once, and may be related"
    return None
