"""Making a clause a plain sentence. A word that the problem itself uses is never touched."""

import re

from logictrack_vllm.audit.prose.claims import Kind
from logictrack_vllm.audit.prose.phrases import GOAL, NAME, SOURCE, THING, phrase
from logictrack_vllm.audit.prose.topics import QUALITIES
from logictrack_vllm.english.words import (
    AUXILIARY,
    FUNCTION_WORD,
    QUANTIFIER,
    as_sentence,
    words,
)
from logictrack_vllm.reading.problem import Problem

_QUALITIES = r"\w+(?: and \w+)?"
_MEANS = "(?:means|implies)(?: that)?"
_SPELLINGS = [
    (phrase(r",? nor (do|does|can) (we|it|the premises) "), r"; \2 \1 not "),
    (phrase(r",? nor (is|are) there (?:any|an?) "), r"; there \1 no "),
    (phrase(r"\bcan(?:'t| not)\b"), "cannot"),
    (phrase(r"\bwon't\b"), "will not"),
    (phrase(r"n't\b"), " not"),
    (phrase(r"\b(it|there)'s\b(?! been)"), r"\1 is"),
    (phrase(r"(?<= )'([^']+ [^']+)'(?!\w)"), r'"\1"'),
    (
        phrase(rf"(^|, )({NAME}) being ({_QUALITIES}) {_MEANS} (?!being)"),
        r"\1since \2 is \3, ",
    ),
    (
        phrase(rf"(^|, )being ({_QUALITIES}) {_MEANS} ({NAME})(?= is | must )"),
        r"\1since \3 is \2, \3",
    ),
    (
        phrase(
            rf"\b(?:this|which) makes ({NAME})(?<!statement)(?<!conclusion)(?<!claim) (\w+)(?=\.?$)"
        ),
        r"this means \1 is \2",
    ),
    (phrase(r"\bher (?=(?:not )?being )"), "she "),
    (phrase(r"\bhim (?=(?:not )?being )"), "he "),
    (
        phrase(rf'\b(we cannot \w+) (from {SOURCE},? "[^"]+") (that|whether) '),
        r"\2, \1 \3 ",
    ),
    (
        phrase(r"\bjust because (.+?),? (?:(?:it|that|this) )?(?=does not (?:\w+ly )?mean )"),
        r"\1, but this ",
    ),
    (
        phrase(rf"^((?:\w+, )?({NAME}|he|she) is (?:an? )?\w+),? but (?=not necessarily )"),
        r"\1, but \2 is ",
    ),
    (phrase(r'\bthe (?:condition|conditional|implication)(?=[,:]? "if )'), "the premise"),
    (phrase(r"\bis not not\b"), "is"),
    (phrase(r'(?<=\w)\.?" and "(?=\w)'), " and that "),
    (phrase(r"\bwould have to\b"), "must"),
    (phrase(r"\bwithout knowing\b"), "since we do not know"),
    (phrase(r", which we (?:already )?(?:know|knew|established)(?=[,.]|$)"), ""),
]
_QUOTATION = phrase(
    rf"""(?P<before>(?:{SOURCE}|{GOAL}|\b(?:states?|says?|stating|saying|from))(?: that)?[,:]? )
    [("]+(?P<inside>[^"]+ [^"]+?)(?P<stop>[.,]?)"\)?(?P<then> (?:so|that) )?"""
)
_RULE_IMPLIES = phrase(
    r"^(\w+, )?(the (?:premise|rule) that [^,]+(?:, \w[^,]+)??),? (?:implies|means) that "
)
_ABOUT_ITSELF = frozenset(
    """we us our i me let premise premises statement statements conclusion claim answer option
    information evidence know known conclude infer determine suppose assume assuming assumption
    contradiction contradicts condition conditions rule rules apply applies uncertain unknown true
    false whether possible possibly necessarily probably likely perhaps maybe could might may will
    would should were this these which being relation relationship relationships doubt deny
    way because must mean means imply implies guarantee guarantees automatically definitely
    certainly""".split()  # noqa: SIM905
)
_MODALS = {"must", "should", "would", "will", "can", "cannot", "may", "could", "might"}
_ADVERB = phrase(
    r"\b(?:also|therefore|thus|hence|indeed|actually|in fact|itself(?= is)) | (?:too|as well)$"
)
_SURE = phrase(r" (?:necessarily|definitely|certainly|automatically)\b")
_NEGATION = phrase(r"\b(?:not|no|none|nobody|nothing|never|neither|cannot)\b")
_BOTH = phrase(r"(?<!not )(?<!or )\bboth (?=.* and )")
_NO_THEN = phrase(r"^(?!.* then )(if [^,]+), (?!and |or |but |which )([^,]+)$")
_NO_VERB = phrase(r"never|always|still|often|sometimes|\w{3,}ly")
_THEN = phrase(r",? then,? ")
_MUST = phrase(
    r"""\b(?P<subject>\w+) (?:must|does(?= (?!not )\w+ the )
    |should(?! have)|(?:would|cannot)(?=(?: not)? be ))(?P<no> not)? (?P<verb>\w+)"""
)
_ITSELF = phrase(
    rf"(?P<subject>(?:the \w+(?: (?!{AUXILIARY})\w+)??|\w+))( does not)? (\w+) (?:it|him|her)self"
)
_WERE = phrase(rf"^(if {NAME}) (?:were|was)\b")
_A_THING = phrase(r"(?<=\bis )an? (\w+) (?:person|thing)$")
_PASSIVE = phrase(rf"^(?P<object>{THING}) is (?P<no>not )?(?P<verb>\w+) by (?P<subject>{THING})$")
_MAY = "(?:could|might|may)"
_HEDGES = {
    Kind.OPEN: rf"{_MAY} or {_MAY} not",
    Kind.UNPROVABLE: r"""(?:might|may|need) not(?: necessarily)?|does not (?:necessarily )?have to
        |(?:does|do|would|will|(?P<is>is|are)) not
        [ ](?:necessarily|automatically|definitely|certainly)""",
    Kind.POSSIBLE: rf"{_MAY}(?: (?:possibly|potentially|also|still|well))?",
}
_HEDGED = {
    kind: phrase(rf"(?P<subject>{NAME}|he|she|it) (?:{hedge}) (?P<rest>(?!not\b).+)")
    for kind, hedge in _HEDGES.items()
}
_SEVERAL = phrase(r"\b(?:or|but|if|unless)\b")
_GERUND = phrase(r"(?P<subject>.+?) (?P<no>not )?(?P<verb>\w+ing) (?P<rest>.+)")


def spelt_out(sentence: str) -> str:
    """With no contractions, and with "the premise that …" for a quotation."""
    for short, full in _SPELLINGS:
        sentence = short.sub(full, sentence)
    if sentence.startswith('"') and not sentence.rstrip(".").endswith('"'):
        sentence = f"The statement {sentence}"
    sentence = _QUOTATION.sub(_reported, sentence).rstrip(".! ")
    return _RULE_IMPLIES.sub(r"\1By \2, this means that ", sentence)


def _reported(match: re.Match[str]) -> str:
    before = match["before"].rstrip(",: ").removesuffix(" that")
    before += " the premise" if before.lower() == "from" else ""
    after = ", so " if match["then"] else match["stop"].strip(".")
    return f"{before} that {match['inside']}{after}"


class Wording:
    def __init__(self, problem: Problem) -> None:
        given = [each.text for each in (*problem.premises, *problem.goals)]
        self._words = set(words(" ".join(given)))
        self._given = {_key(text): text for text in given}
        self._given |= {_key(each.typed): each.text for each in problem.premises if each.typed}

    def given(self, text: str) -> str | None:
        """The problem's own sentence, if this is one."""
        return self._given.get(_key(text))

    def plain(self, clause: str) -> str:
        if given := self.given(clause):
            return given
        clause = self._without(_ADVERB, clause)
        clause = self._without(_BOTH, clause)
        # "Surely not" is "not", but "not surely" is less.
        cut = negation.start() if (negation := _NEGATION.search(clause)) else len(clause)
        clause = self._without(_SURE, clause[:cut]) + clause[cut:]
        if not self._words & _MODALS:
            clause = _MUST.sub(self._indicative, clause)
        if not self._words & {"was", "were"}:
            clause = _WERE.sub(r"\1 is", clause)
        if not self._words & {"person", "thing"}:
            clause = _A_THING.sub(r"\1", clause)
        clause = _PASSIVE.sub(self._active, clause)
        if reflexive := _ITSELF.fullmatch(clause):
            clause = f"{clause.rpartition(' ')[0]} {re.sub('^The ', 'the ', reflexive['subject'])}"
        clause = _NO_THEN.sub(r"\1 then \2", _THEN.sub(" then ", clause))
        return self.given(clause) or as_sentence(clause)

    def finite(self, clause: str) -> str:
        """From "no information about the cow chasing the cat", "the cow chases the cat"."""
        match = _GERUND.fullmatch(clause)
        if not match or {"is", "are", "does", "do"} & set(words(clause)):
            return clause
        if verb := "be" if match["verb"] == "being" else self._verb(match["verb"]):
            return f"{_conjugated(match['subject'], verb, bool(match['no']))} {match['rest']}"
        return clause

    def quality(self, topic: str) -> tuple[Kind, str]:
        """To know nothing of "Bo's kindness" is not to know whether Bo is kind."""
        owner, _, noun = topic.partition("'s ")
        adjective = re.sub("i$", "y", noun.removesuffix("ness"))
        if noun.endswith("ness") and adjective in self._words:
            return Kind.OPEN, f"{owner} is {adjective}"
        is_known = noun in QUALITIES and noun not in self._words
        return Kind.SILENT if is_known else Kind.UNREAD, topic

    def hedged(self, clause: str) -> tuple[Kind, str]:
        """ "Bo could be red" and "Bo need not be red" each say something of "Bo is red"."""
        for kind, form in () if self._words & _MODALS else _HEDGED.items():
            if (match := form.fullmatch(clause)) and not _SEVERAL.search(match["rest"]):
                said = f"be {match['rest']}" if match.groupdict().get("is") else match["rest"]
                verb, _, rest = said.partition(" ")
                if self._is_verb(verb):
                    return kind, f"{_conjugated(match['subject'], verb, False)} {rest}".strip()
        return Kind.HOLDS, clause

    def is_about_itself(self, sentence: str) -> bool:
        """Whether it speaks of the argument, or hedges. A formula would only misread it."""
        return bool(_ABOUT_ITSELF.intersection(words(sentence)) - self._words)

    def _indicative(self, match: re.Match[str]) -> str:
        """Where the problem has no duties, "must" only marks a conclusion."""
        if not self._is_verb(match["verb"]):
            return match[0]
        denied = bool(match["no"]) or "cannot" in match[0]
        return _conjugated(match["subject"], match["verb"], denied)

    def _is_verb(self, word: str) -> bool:
        """The word after a modal may be anything: "may or may not", "must never"."""
        is_own = bool({word, _third(word)} & self._words) and not FUNCTION_WORD.fullmatch(word)
        return word in ("be", "have") or (is_own and not _NO_VERB.fullmatch(word))

    def _verb(self, participle: str) -> str | None:
        """Its plain form, if the problem uses that verb."""
        stem = re.sub("(?:ing|ed|en)$", "", participle)
        forms = (f"{stem}e", f"{stem}ee", stem, stem[:-1])
        return next((each for each in forms if _third(each) in self._words), None)

    def _active(self, passive: re.Match[str]) -> str:
        verb = None if passive["verb"] in self._words else self._verb(passive["verb"])
        if not verb or re.search(rf"\b(?:{QUANTIFIER})\b", passive[0], re.IGNORECASE):
            return passive[0]
        done = _conjugated(passive["subject"], verb, bool(passive["no"]))
        return f"{done} {re.sub('^The ', 'the ', passive['object'])}"

    def _without(self, idle: re.Pattern[str], text: str) -> str:
        return idle.sub(lambda m: m[0] if set(words(m[0])) <= self._words else "", text)


def _key(text: str) -> str:
    """Neither a comma nor the "then" of a rule tells two sentences apart."""
    return re.sub(",? then,? |, ", " ", spelt_out(text).lower()).strip('" ')


def _conjugated(subject: str, verb: str, denied: bool) -> str:
    plural = subject.lower() in ("they", "people", "things")
    if verb == "be":
        return f"{subject} {'are' if plural else 'is'}{' not' * denied}"
    if denied:
        return f"{subject} {'do' if plural else 'does'} not {verb}"
    return f"{subject} {verb if plural else _third(verb)}"


def _third(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return (
        "has" if verb == "have" else verb + ("es" if re.search("(?:[sxzo]|[cs]h)$", verb) else "s")
    )
