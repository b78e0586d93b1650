"""Telling a reasoning problem from ordinary chat, when nobody asked for an audit."""

from collections.abc import Sequence

from logictrack_vllm.english.words import CONDITION, QUANTIFIER, pattern, stems

_RULE = pattern(
    rf"""^(?:{QUANTIFIER}|an?|never|always|do\snot|don't)\s
    # A plural subject, as in "Night pilots fly".
    | ^(?:[\w-]+\s)?(?!(?:was|has|does)\b)\w+[^\Wsiu]s\s(?!(?:is|was|has|an?|the)\b)
    | \b(?:{CONDITION}|only|must|may|cannot|every|either|neither|who|than|requires?|limit
        |at\s(?:least|most)|(?:left|right)\sof|(?:any|every|no)(?:one|body))\b"""
)
_PERSONAL = pattern(r"\b(?:i|my|me|you)\b")
_POLICY = pattern(rf"^(?:{QUANTIFIER}|if|only)\b|\bmust\b")
_LOGIC_TALK = pattern(r"\b(?:follows?|conclude|infer|deduce|valid|logically|true)\b")
_WANTS_ADVICE = pattern(r"\b(?:why|how\s(?!many|much|old|long)|should\s(?:i|we)|wrong|best|better)")
_MOSTLY = 0.4
_SHORT_PROBLEM = 40
_TERSE_SENTENCE = 60


def is_reasoning(premises: Sequence[str], question: str, checked: Sequence[str]) -> bool:
    """Whether the premises look meant to settle what is `checked`: the claim, or the options.

    With nothing to check the question is open, and must show more.
    """
    rules = [premise for premise in premises if _is_rule(premise)]
    if _is_document(premises, rules):
        return False
    topic = stems(" ".join(checked) or question)
    related = set[str]().union(*(words for words in map(stems, premises) if words & topic))
    related_rules = sum(bool(stems(rule) & related) for rule in rules)
    share_known = len(topic & related) / max(len(topic), 1)
    if checked and _LOGIC_TALK.search(question):
        facts = sum(not _PERSONAL.search(premise) for premise in premises)
        return len(rules) > 1 or bool(related and (rules or facts > 1))
    if not checked:
        has_enough = len(premises) > 1 and related_rules > 0 and share_known >= _MOSTLY
        return has_enough and not _WANTS_ADVICE.search(question)
    return share_known == 1 or related_rules > (0 if share_known >= _MOSTLY else 1)


def _is_rule(premise: str) -> bool:
    """What people say about themselves is mostly a story: "It crashes if I run it twice"."""
    return bool((_POLICY if _PERSONAL.search(premise) else _RULE).search(premise))


def _is_document(premises: Sequence[str], rules: Sequence[str]) -> bool:
    """A long problem is mostly rules or terse facts, and an essay is neither."""
    terse = sum(map(len, premises)) <= _TERSE_SENTENCE * len(premises)
    return len(premises) > _SHORT_PROBLEM and not terse and 2 * len(rules) < len(premises)
