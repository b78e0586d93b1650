"""Who a sentence mentions, as far as capitals and word endings can show."""

import re
from collections.abc import Set

from logictrack_vllm.english.words import CONDITION, FUNCTION_WORD, TITLE, pattern, stems

UNNAMED = "someone unnamed"
SINGULAR_VERB = r"(?:(?:is|was|has|does)(?:n't)?|\w+[^\Wsu]s)\b"
EITHER_NUMBER = r"(?:can|cannot|could|may|might|must|should|will|would|did|had|and|or|\w+ed)\b"
_CAPITALISED = r"[A-Z][^\W\dA-Z]+"
NAME = rf"\b(?:(?i:{TITLE})\.?\s)?{_CAPITALISED}(?:[\s-]?(?!(?i:{TITLE})\b){_CAPITALISED})*\b"

_NAME = re.compile(NAME)
_LOWER_CASE_SUBJECT = re.compile(rf"(?:(?:{CONDITION}) )?([a-z]*[a-rt-z]) {SINGULAR_VERB}")
_BEFORE_SINGULAR = re.compile(rf"'s\b| {SINGULAR_VERB}")
_BEFORE_EITHER = re.compile(rf" {EITHER_NUMBER}")
_NO_PERSON = pattern(
    r"""\w+day|january|february|march|july|september|october|november|december
    |never|always|actually|however|yes|sec|section|people|children|staff|most|many"""
)
PLURAL_SUBJECT = re.compile(
    r"""[A-Z][\w-]* (?:\s(?!said|told|thought|knew|and\b|or\b)[a-z-]+(?<!s)(?<!ed))?
    \s[a-z]+[^\Wsu]s
    \s(?:are|aren't|have|do|don't|can|cannot|must|may|should|need|get|who)\b""",
    re.VERBOSE,
)
"""As in "Site engineers have", where the capital is no name."""
_BEFORE_PLACE = pattern(r"\b(?:in|at|on|an?|is)\s$")
# Nobody new comes in with "is either a pilot or a nurse".
_ROLES = pattern(
    r"""\b(?:is|was|becomes?)\s(?:(?:not|also|either|neither|both)\s)* an?\s
    (?:(?:[\w-]+\s){1,2}(?:and|n?or)\san?\s(?=(?:[\w-]+\s)?[\w-]+(?<!s)(?:[,.]|\s\(|\sthen\b)))?"""
)
_DESCRIPTION = pattern(
    r"""(?<!\bis\s)(?<!\bwas\s) (?:\b(?:an?|the|my|our|his|her|their)|'s)\s (?:\w+\s)?
    (?!(?:after|over|under|per|for|order|number|\w+ment|colou?r|behaviou?r|humou?r|career|power
        |water|paper|letter|matter|answer|offer|error|door|floor|talent|event|patent|plant|list
        |computer|server|consent|degree|fee|tree|reason|season|lesson|grant|temper|filter|scent|content
        |current|recent|ancient|different|excellent|brilliant|radiant|vibrant|important|significant)\b)
    (?:\w{2,}(?:er|or|ist|ian|ant|ent|ee)|\w*(?:man|son|child|friend)|wife|husband|aunt|uncle|niece
    |nephew|cousin|baby|boy|girl|kid|m[ou]m|dad|spouse|boss|colleague|nurse|guest|pilot|cat|dog)\b"""
)


def people(text: str, common_stems: Set[str], *, is_rule: bool = False) -> set[str]:
    """Those whom "he" or "she" could mean, with `UNNAMED` for any that we cannot name.

    `common_stems` are of the words that the problem has in lower case somewhere.
    """
    found = {UNNAMED} if _DESCRIPTION.search(_ROLES.sub("is ", text)) and not is_rule else set()
    if (subject := _LOWER_CASE_SUBJECT.match(text)) and may_be_name(subject[1]):
        found.add(subject[1].capitalize())
    opening = PLURAL_SUBJECT.match(text)
    for match in _NAME.finditer(text, opening.end() if opening else 0):
        first, _, rest = match[0].partition(" ")
        name = match[0] if may_be_name(first) else rest
        if not name or _BEFORE_PLACE.search(text[max(0, match.start() - 4) : match.start()]):
            continue
        if match.start() > 0 or not name.endswith("s") or _BEFORE_SINGULAR.match(text, match.end()):
            found.add(UNNAMED if first == "The" else name)
        elif _BEFORE_EITHER.match(text, match.end()) and not stems(name) <= common_stems:
            found.add(UNNAMED)  # "James can vote" has the shape of "Admins can vote".
    return found


def may_be_name(word: str) -> bool:
    return word in ("Will", "May") or not (
        FUNCTION_WORD.fullmatch(word) or _NO_PERSON.fullmatch(word)
    )
