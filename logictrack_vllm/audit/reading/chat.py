"""Telling a reasoning problem from ordinary chat, when nobody asked for an audit."""

from collections.abc import Sequence

from logictrack_vllm.audit.reading.words import CONDITION, QUANTIFIER, pattern, stems

_RULE = pattern(
    rf"""^(?:{QUANTIFIER}|an?|never|always|do\snot|don't)\s | ^(?:[\w-]+\s)?\w+[^\Wsiu]s\s(?!(?:is|was|has)\b)(?<!\bhas\s)(?<!does\s)
    | \b(?:{CONDITION}|only|must|may|cannot|every|either|neither|who|than|requires?|at\s(?:least|most)
        |(?:left|right)\sof|(?:any|every|no)(?:one|body))\b"""
)
_PERSONAL = pattern(r"\b(?:i|my|me|you)\b")
_POLICY = pattern(rf"^(?:{QUANTIFIER}|if|only)\b|\bmust\b")
_LOGIC_TALK = pattern(
    r"\b(?:follows?|conclude|infer|deduce|valid|logically|true,?\s(?:or\s)?false|must\sbe\strue)\b"
)
_WANTS_ADVICE = pattern(r"\b(?:why|how\s(?!many|much|old|long)|should\s(?:i|we)|wrong|best|better)")
_SHORT_PROBLEM = 40
_TERSE_SENTENCE = 60


def is_reasoning(premises: Sequence[str], asked: str, *, is_open: bool) -> bool:
    """Whether the premises look meant to settle what is asked. An open question must show more."""
    rules = [premise for premise in premises if _is_rule(premise)]
    if _is_document(premises, rules):
        return False
    if _LOGIC_TALK.search(asked) and rules:
        return True
    topic = stems(asked)
    vocabularies = [stems(premise) for premise in premises]
    related = set[str]().union(*(words for words in vocabularies if words & topic))
    has_related_rule = any(stems(rule) & related for rule in rules)
    if is_open:
        mostly_known = 2 * len(topic & related) >= len(topic)
        return (
            has_related_rule
            and mostly_known
            and len(premises) > 1
            and not _WANTS_ADVICE.search(asked)
        )
    return has_related_rule or (
        bool(topic) and topic <= related and not _WANTS_ADVICE.search(asked)
    )


def _is_rule(premise: str) -> bool:
    """ "It crashes if I run it twice" is a story, and "If I am late, I pay" is a rule."""
    return bool((_POLICY if _PERSONAL.search(premise) else _RULE).search(premise))


def _is_document(premises: Sequence[str], rules: Sequence[str]) -> bool:
    """A long problem is mostly rules or terse facts, and an essay is neither."""
    terse = sum(map(len, premises)) <= _TERSE_SENTENCE * len(premises)
    return len(premises) > _SHORT_PROBLEM and not terse and 2 * len(rules) < len(premises)
