"""A clause that states several facts, as one plain sentence for each."""

import re

from logictrack_vllm.audit.prose.phrases import NAME, THING, phrase

_ADJECTIVE = r"(?:not )?(?-i:[a-z]+)"
_LISTED = phrase(
    rf"""(?P<who>{NAME}|he|she) is (?P<list>(?!not )(?=.*(?:,| but ))\w+
    (?:(?:,|,? and|,? but) {_ADJECTIVE})*,? (?:and|but) {_ADJECTIVE})"""
)
_PAIR = phrase(
    rf"""(?P<first>both )?(?P<one>{NAME}) and (?P<other>{NAME}) (?P<both>both )?(?P<verb>\w+)
    [ ](?:(?P<rest>the \w+(?: \w+)?)|each other)"""
)
_ASIDE = phrase(
    rf"""(?P<subject>{THING})(?:, | \()
    (?:(?:who|which) (?P<aside>[^,()]+)|being (?P<being>[^,()]+))[,)] (?P<rest>.+)"""
)
_LAST_ASIDE = phrase(
    rf"""(?P<main>{THING} \w+s (?P<object>the \w+(?: \w+)?)), which (?P<aside>is \w+)"""
)
_OBJECT = r"the \w+(?: (?!and |but )\w+)?"
_PREDICATE = rf"(?:is (?:not )?\w+|(?:does not \w+|(?!is )(?-i:[a-z]+s)) {_OBJECT})"
_PREDICATES = phrase(
    rf"(?P<who>{NAME}) (?P<one>{_PREDICATE}),? (?:and|but) (?:also )?(?P<other>{_PREDICATE})"
)
_OBJECTS = phrase(
    rf"""(?P<start>{NAME} (?!is )(?-i:[a-z]+s)) (?:both )?(?P<one>{_OBJECT})
    [ ]and (?P<other>the \w+(?: \w*[^\Ws])?)"""
)


def conjuncts(text: str) -> tuple[str, ...]:
    """ "Dave, who is red, is nice" says two things. Of "all dogs, which bark," we cannot tell."""
    if listed := _LISTED.fullmatch(text):
        return tuple(
            f"{listed['who']} is {each}" for each in re.split(",? (?:and|but) |, ", listed["list"])
        )
    if both := _PREDICATES.fullmatch(text):
        return f"{both['who']} {both['one']}", f"{both['who']} {both['other']}"
    if both := _OBJECTS.fullmatch(text):
        return f"{both['start']} {both['one']}", f"{both['start']} {both['other']}"
    if pair := _PAIR.fullmatch(text):
        one, other, verb = pair["one"], pair["other"], pair["verb"]
        if pair["rest"] and not (pair["first"] or pair["both"]):
            return (text,)  # They may only do it together.
        if pair["rest"]:
            return f"{one} does {verb} {pair['rest']}", f"{other} does {verb} {pair['rest']}"
        return f"{one} does {verb} {other}", f"{other} does {verb} {re.sub('^The', 'the', one)}"
    if last := _LAST_ASIDE.fullmatch(text):
        return last["main"], f"{last['object']} {last['aside']}"
    match = _ASIDE.fullmatch(text)
    if not match or not re.fullmatch(r"[Tt]he .*[^s]|[A-Z]\w*[^s]", match["subject"]):
        return (text,)
    aside = match["aside"] or f"is {match['being']}"
    return f"{match['subject']} {aside}", *conjuncts(f"{match['subject']} {match['rest']}")
