"""A predicate's name as a verb phrase: `on_probation` becomes "is on probation".

The word lists guess at grammar only. A wrong guess reads clumsily and keeps the meaning.
"""

import re

DENIAL = "it is false that"

_WORD_BREAK = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_AUXILIARY = re.compile(
    "is|was|has|does|did|can|cannot|could|may|might|must|shall|should|will|would"
)
_NEGATIVE = re.compile("not|no|never")
_PREPOSITION = re.compile(
    "about|above|after|against|as|at|before|behind|below|between|by|for|from|in|inside|near|of|on"
    "|over|than|to|under|with|within|without"
)
_VERB = re.compile(
    "attend|belong|break|buy|come|contain|drink|drive|earn|eat|enjoy|fly|get|give|go|hold|keep"
    "|know|like|live|love|make|manage|meet|need|owe|own|pass|pay|play|qualify|receive|require|see|speak"
    "|take|teach|use|visit|want|wear|work|write"
)
_THIRD_PERSON = re.compile(r"[a-z]+[^aisu]s")
_PARTICIPLE = re.compile(r".{2,}[^e]ed|.{3,}ing")
_FINITE = {"be": "is", "are": "is", "have": "has", "do": "does"}
# "Must not" would forbid where the formula only says that there is no duty, and "may not" and
# "should not" are as treacherous, so a verb that is not listed is denied by "it is false that".
_DENIALS = {
    "is": "is not",
    "was": "was not",
    "has": "does not have",
    "can": "cannot",
    "will": "will not",
    "must": "does not have to",
}


def words(name: str) -> list[str]:
    """The words of a snake_case or CamelCase name, in lower case unless they are acronyms."""
    parts = [part for part in _WORD_BREAK.split(name) if part] or [name]
    return [part if part.isupper() and len(part) > 1 else part.lower() for part in parts]


def sentence(subject: str, name: str, objects: str, *, holds: bool) -> str:
    """The predicate `name` said of its subject and objects, or denied of them."""
    verb, *rest = _verb_phrase(words(name), has_object=bool(objects))
    tail = " ".join([*rest, objects]).strip()
    if holds:
        return f"{subject} {verb} {tail}".rstrip()
    if (denied := _denied(verb)) and not any(map(_NEGATIVE.fullmatch, rest)):
        return f"{subject} {denied} {tail}".rstrip()
    return f"{DENIAL} {subject} {verb} {tail}".rstrip()


def _verb_phrase(phrase: list[str], has_object: bool) -> list[str]:
    first, *rest = phrase
    if first in _FINITE:
        return [_FINITE[first], *rest]
    if _AUXILIARY.fullmatch(first) or _THIRD_PERSON.fullmatch(first):
        return phrase
    if _VERB.fullmatch(first):
        return [_inflected(first), *rest]
    if has_object and not any(map(_PREPOSITION.fullmatch, phrase)):
        return phrase if _PARTICIPLE.fullmatch(first) else [_inflected(first), *rest]
    return ["is", *phrase]


def _denied(verb: str) -> str | None:
    stem = verb.removesuffix("s")
    return f"does not {stem}" if _VERB.fullmatch(stem) else _DENIALS.get(verb)


def _inflected(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("s", "sh", "ch", "x", "o")) else f"{verb}s"
