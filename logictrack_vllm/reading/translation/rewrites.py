"""One spelling for what English spells in several ways: contractions, numbers, comparisons."""

import re
from collections.abc import Callable
from decimal import Decimal

from logictrack_vllm.reading.translation import lexicon

_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds"}
_SPELT_OUT = {"re": "are", "m": "am", "ve": "have", "ll": "will"}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SIGNS = {
    ">=": "at least|not? (?:less|fewer) than|(?:greater|more) than or equal to|a minimum of|≥",
    "<=": "at most|not? (?:more|greater) than|less than or equal to|≤",
    ">": "(?:more|greater|higher|older) than|over|above",
    "<": "(?:less|fewer|lower|younger) than|under|below",
    "=": "exactly|equal to",
}
_NAME = r"((?-i:[A-Z])[\w.]*(?: (?-i:[A-Z])[\w.]*)*)"
_AUXILIARY = "|".join(sorted(lexicon.MODALS | {"is", "does", "was", "has"}))
_CLOSED = lexicon.LITTLE | lexicon.LEANING | lexicon.PREPOSITIONS | set(lexicon.NUMERALS)
_NO_NOUN = "|".join(sorted(_CLOSED))
_NO_VERB = _NO_NOUN + r"|my|y?our|so|well|\w+(?:[^s]s|..ing|..[^p]ly|work|time)"
"""What follows the "did" of "did the training", unlike that of "did pay"."""
_SO = "true|known|certain|the case|a (?:known )?fact"
_ONCE = "born|built|founded|hired|manufactured"
"""What happens to a thing only once, so that its year is a measure."""
_THE_TWO = r"(?:they|(?:these|the)(?: two)?(?: \w+)?)"
_MEASURE_IS = rf"((?:(?!(?:{_NO_NOUN})\b)[a-z]+ ){{1,3}})is (?=[<=> ]*-?\d++(?! age))"
_NUMBER = r"(?<![\w.])([0-9]+(?:\.[0-9]+)?)"


def _past(verb: str) -> str:
    regular = re.sub(r"(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"
    return lexicon.PAST.get(verb, regular)


def _impersonal(rule: re.Match[str]) -> str:
    """The "you" of a rule is anyone."""
    text = re.sub(r"(?i)^(if )?you\b", lambda m: "if someone" if m[1] else "anyone", rule[0])
    return re.sub(r"\byou(r?)\b", lambda m: "their" if m[1] else "they", text)


def _all_are(match: re.Match[str]) -> str:
    """ "There are no cats that are not pets" denies twice."""
    number, kind, verb = match.groups()
    return f"{'every' if number.lower() == 'is' else 'all'} {kind} {verb} "


def _dated(match: re.Match[str]) -> str:
    was, denial, verb, preposition, year = match.groups("")
    sign = {"in": "=", "before": "<", "after": ">"}[preposition.lower()]
    return f"{'is' if was else 'who is'} {denial}{verb} {sign} {year} year"


def _scaled(match: re.Match[str]) -> str:
    return f"{(Decimal(match[1]) * _SCALES[match[2].lower()]).normalize():f}"


_RULES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"[‘’]", "'"),
    # A yes-or-no question becomes its statement.
    (rf"^did {_NAME} (\w+)(?=.*\?$)", lambda m: f"{m[1]} {_past(m[2])}"),
    (rf"^({_AUXILIARY}) {_NAME}(?= .*\?$)", lambda m: f"{m[2]} {m[1].lower()}"),
    (r"^(?:is|are|does|do) (?=.*\?$)", ""),
    (r"[\"“”*]|[.?! ]+$", ""),
    (r"^(?:(?:therefore|thus|hence|so|consequently|it follows that)[, ]+)+", ""),
    (r"(?<=\b[a-z])\.|(?<=\b(?:dr|mr|ms|st|jr|ph))\.|(?<=\b(?:mrs|inc|ltd))\.|(?<=\bprof)\.", ""),
    (r"\bcan(?:not|'t)\b", "can not"),
    (r"(?<=\w)'(re|m|ve|ll)\b", lambda m: " " + _SPELT_OUT[m[1].lower()]),
    (r"(?<=\w)'s (?=been |had |got )", " has "),
    # Before a participle, 's may be "is" or "has".
    (r"\b(it|that|who|he|she)'s (?!\w+e[dn]\b)", r"\1 is "),
    (r"\b(is|are) non-(?=\w+(?:[,.]|$| (?:and|or|if|unless)\b))", r"\1 not "),
    (r"\b(an?) (\d+)-year-old (\w+)\b", r"\1 \3 who is \2"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"\bdid not (\w+)", lambda m: f"not {_past(m[1])}"),
    (rf"\bdid (?!(?:{_NO_VERB})\b)((?-i:[a-z]+))\b", lambda m: _past(m[1])),
    (r"\b((?:not|never) \w+|without) any\b", r"\1 a"),
    (rf"^it is (?:also )?(?:{_SO}) that\b,? ", ""),
    (r"\bno[ -]one\b", "nobody"),
    (r"\bwhoever\b", "anyone who"),
    (r"\bhis or her\b", "their"),
    (r"\b(?:he(?: or |/)she|s/he)\b", "they"),
    (r"^(?=if you\b|you\b.* (?:if|unless) you\b)(?!.*\b(?:they|their|s?he)\b).*", _impersonal),
    (r"\bthere(?:'s| exists)\b", "there is"),
    (r"\bthere exist\b", "there are"),
    (r"\b(?:each and every|every single)\b", "every"),
    (r"(?:^|(?<=there is ))not (?:a single|one)\b", "no"),
    (r"^none of (?:the|our)\b", "no"),
    (r"^(all|some|each) of (?:the|our)\b|^(all) (?:the|our)\b", r"\1\2"),
    (r"^([^,]+ and \w+(?: \w+)?) both (?=\w)(?!.*\b(?:and|or)\b)", r"\1 "),
    (r"(?:^|(?<=there are ))a (?:certain )?(?:number|portion|subset) of(?: the)?\b", "some"),
    (r"^at least (?=some\b)|^absolutely (?=no)", ""),
    (r", in fact,", ""),
    (
        r"^there (is|are) no ([\w -]+?) (?:that|who|which) (is|are|do|does) not "
        r"(?!.*\b(?:and|or)\b)",
        _all_are,
    ),
    (r"\b(is|are|not) (?:a )?(?:type|kind)s? of (?!an?\b)", r"\1 a "),
    (
        rf"\bbut {_THE_TWO} are not mutually exclusive\b|\b(?:and|or) (?:possibly|perhaps) both\b",
        "or both",
    ),
    (rf"\bbut {_THE_TWO} are mutually exclusive\b", "but not both"),
    (r"\bbut (?:(?:s?he|they|it) can not (?:do|be|have)|never) both\b", "but not both"),
    (rf"^((?:if |either )?{_NAME} .*)but \2 can not (?:do|be|have) both\b", r"\1but not both"),
    (r",? \(?(but not both|or both)\b\)?", r" \1"),
    (r",? \(?but (?:it(?:'s| is) )?not necessarily both\b\)?", ""),
    (r"\b(can|will|must) either\b", r"either \1"),
    (rf"^for {_NAME}, (?=.*\b\1\b)", ""),
    (r"^for (?=(?:all|each|every|any)(?:one|body|thing)?\b[^,]*,)", ""),
    (r"\balso |(?:(?<=\bis )|(?<=\bare ))(?:therefore|thus|indeed) ", ""),
    (r"\b(?:whenever|provided that|as long as)\b|(?:^|(?<=only ))when\b", "if"),
    (r"^(there (?:is|are) )?at least one\b", r"\1some"),
    (
        rf"(?<![\w-])({'|'.join(lexicon.NUMERALS)})(?![\w-])",
        lambda m: lexicon.NUMERALS[m[0].lower()],
    ),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"(?<=[$€£])(\d+)k\b", r"\1 thousand"),
    (r"(?<=\d) ?° ?([CF])\b", lambda m: " celsius" if m[1] in "Cc" else " fahrenheit"),
    (rf"{_NUMBER} ({'|'.join(_SCALES)})\b", _scaled),
    (rf"([$€£]) ?{_NUMBER}\b", lambda m: f"{m[2]} {_CURRENCIES[m[1]]}"),
    (r"(?<=\d) ?%", " percent"),
    (r"(?<=\d) years? (?:old|of age)\b", " age"),
    (r"(?<=\d) and (over|older|above|under|younger)\b(?! than| \d)", r" or \1"),
    (rf"({_NUMBER}(?: \w+)?) or (?:more|older|over|above|higher)\b(?! than)", r">= \1"),
    (rf"({_NUMBER}(?: \w+)?) or (?:less|fewer|younger|under|below|lower)\b(?! than)", r"<= \1"),
    # "Covers up to 500" gives a limit, and does not follow from "covers up to 100".
    (r"(^\w+|\b(?:is|are|of)) (?:up to|a maximum of) (?=-?\d)", r"\1 <= "),
    *((rf"(?<!\w)(?:{words}) (?=-?\d)", f"{sign} ") for sign, words in _SIGNS.items()),
    (rf"\b(?:(was|were) (not )?)?({_ONCE}) (in|before|after) (1[5-9]\d\d|20\d\d)\b", _dated),
    (r"\bexceeds (?=-?\d)", "is > "),
    # The ways to give a measure all become "is 34" or "has a score of 80".
    (r"(?<=\w)'s age (?=is [<=> ]*\d)", " "),
    (r"\btheir age is (?=[<=> ]*\d)", "they are "),
    (r"\bwhose age (?=is [<=> ]*\d)", "who "),
    (rf"\bwhose {_MEASURE_IS}", r"who has a \1of "),
    (rf"(?<=\w)'s {_MEASURE_IS}", r" has a \1of "),
    (rf"\btheir {_MEASURE_IS}", r"they have a \1of "),
    (r"\bnot exceed (?=-?\d)", "not > "),
]
# ASCII, or "ſix" would match "six" without being in the table.
_COMPILED = [(re.compile(pattern, re.IGNORECASE | re.ASCII), new) for pattern, new in _RULES]


def rewritten(sentence: str) -> str:
    text = " ".join(sentence.split())
    for pattern, new in _COMPILED:
        text = pattern.sub(new, text)
    return text
