"""From a policy to a rule set that is ready for review."""

from dataclasses import replace

from logictrack_vllm.audit.rules.rule_set import Rule, RuleSet
from logictrack_vllm.logic.english import to_english
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.translation.translator import Translation, Translator


async def compile_rules(
    policy: Problem, translator: Translator, earlier: RuleSet | None = None
) -> RuleSet:
    """What an `earlier` set has for an unchanged sentence is kept, and so are its cases."""
    kept = {rule.text: rule for rule in earlier.rules if rule.formula} if earlier else {}
    statements = [
        replace(each, formula=kept[each.text].formula) if each.text in kept else each
        for each in policy.premises
    ]
    translations, _ = await translator.premises(statements)
    asked = [each for each in translations if each.text not in kept]
    if asked and all(each.fault for each in asked):
        raise ModelError(asked[0].reason)
    return RuleSet(
        version=1,
        doubts=policy.doubts,
        set_aside=policy.set_aside,
        rules=tuple(_rule(each, kept.get(each.text)) for each in translations),
        cases=earlier.cases if earlier else (),
    )


def _rule(translation: Translation, kept: Rule | None) -> Rule:
    rule = kept or Rule(text=translation.text, formula=translation.formula, note=translation.reason)
    return rule.model_copy(update={"english": rule.formula and to_english(rule.formula)})
