"""From a policy to a rule set that is ready for review."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace

from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.policies.rule_set import Rule, RuleSet
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.plainly import read_plainly
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.reading.translator import OUTAGE, Models, Translator


async def compile_rules(
    policy: Problem,
    start_models: Callable[[], AbstractAsyncContextManager[Models]],
    earlier: RuleSet | None = None,
) -> RuleSet:
    """What an `earlier` set has for an unchanged sentence is kept, and so are its cases.

    No model is started if every sentence is plain.
    """
    kept = {rule.text: rule for rule in earlier.rules if rule.formula} if earlier else {}
    given = (
        Statement(e.text, kept[e.text].formula) if e.text in kept else e for e in policy.premises
    )
    read, vocabulary = read_plainly(policy.restated(given), literal=True)
    rules = {
        text: _rule(text, each.formula, each.note, each.reviewed) for text, each in kept.items()
    }
    for each in read.premises:
        if each.formula and each.text not in rules:
            rules[each.text] = _rule(each.text, each.formula, vocabulary.liberty(each.text))

    if left := {each.text: str(each.reason) for each in read.premises if not each.formula}:
        async with start_models() as models:
            faults = []
            for text, cause in left.items():
                translator = Translator(read, models, vocabulary=vocabulary)
                found = await translator.ask(text, cause, doubtful=True)
                faults += [found.reason] * str(found.reason).startswith(OUTAGE)
                note = found.reason
                if found.formula:
                    note = "; ".join(filter(None, ("a model wrote this formula", note)))
                    vocabulary.learn(text, found.formula)
                    read = replace(read, premises=(*read.premises, Statement(text, found.formula)))
                rules[text] = _rule(text, found.formula, note)
        if len(faults) == len(left):
            raise ModelError(faults[0])
    return RuleSet(
        version=2,
        doubts=policy.doubts,
        set_aside=policy.set_aside,
        rules=tuple(rules[each.text] for each in policy.premises),
        cases=earlier.cases if earlier else (),
    )


def _rule(text: str, formula: Formula | None, note: str | None, reviewed: bool = False) -> Rule:
    english = formula and to_english(formula, text)
    return Rule(text=text, formula=formula, english=english, note=note, reviewed=reviewed)
