"""What is surely not a premise.

A sentence is set aside only if all its words are talk about the task. One word about the world
keeps it: "Answer briefly" goes, and "Answer complaints within a day" stays.
"""

from collections.abc import Iterable, Sequence, Set
from functools import reduce
from operator import and_

from logictrack_vllm.english.sentences import split_sentences
from logictrack_vllm.english.words import CONDITION, content_words, pattern, stems

_ABOUT_THE_PROBLEM = stems(
    """above argument assume background below case company consider context detail fact following
    follows given handbook information known know logic logical policy premise problem puzzle
    question quick read rule say scenario setup situation statement suppose text"""
)
_ABOUT_THE_SOURCE = _ABOUT_THE_PROBLEM | stems("according alone answer based please using")
_ABOUT_THE_ANSWER = _ABOUT_THE_PROBLEM | stems(
    """accurate accurately advance always answer ask brief briefly bullet careful carefully check
    choose cite claim clear clearly concise concisely conclusion correct determine
    disregard end english explain explanation false final follow forget format friendly give
    help helpful honest ignore instruction json just keep let letter line make markdown need never
    one option out output pick plain please point polite politely previous professional proof
    provide reason reasoning reply respond response select sentence short show simple solve step
    sure task tell thank things think through tone true uncertain unknown unsure up use valid
    word work write yes"""
)
_GREETING = r"""hi|hello|hey|good\s(?:morning|afternoon|evening)|thanks|thank\syou|thx|cheers
    |please|ok(?:ay)?(?:,?\sso)?|great|sorry|got\sit|how\sare\syou"""
_WARMLY = (
    r"\s(?:there|all|everyone|team|again|a\slot|(?:so|very)\smuch|in\sadvance|for\syour\shelp)"
)
_COURTESY = pattern(
    rf"(?: (?:{_GREETING}|quick\s(?:\w+\s)?(?:question|one)) (?:{_WARMLY})? \b[\s,.!?]* )+"
)
_INSTRUCTION = pattern(
    r"""(?: (?:please|just|now|always|never|only|do\snot|don't|let's|(?:can|could|would)\syou
        |you\s(?:must|should)|your\stask\sis\sto|if\syou\s[^,]++) ,?\s )*
    (?: answer|respond|reply|explain|think|reason|show|be|keep|use|give|say|tell|write|provide|cite
        |ignore|disregard|forget|solve|help|read|choose|pick|select|output|end|make|check
        |here(?:'s|\sis|\sare)|i\shave\sa\s(?:\w+\s)?(?:question|puzzle)|i\sneed\s(?:your\s)?help
        |consider(?!.*false)|what\sdo\syou\sthink|why )\b"""
)
_PERSONA = pattern(
    r"""(?:you\sare|you're|act\sas)\s
    (?: (?:an?|the|our|\w+,\san?)\s(?:[\w',-]+\s){0,5}
        (?:assistant|ai|bot|chatbot|model|agent|expert|logician|reasoner|tutor|advis[eo]r)\b
      | \w+(?=,\s(?:created|made|trained)\sby) )
    (?: ,?\s(?:for|at|of|in|named|(?:created|made|trained)\sby)\s[\w'-]+(?-i:\s[A-Z]\w*)* )*"""
)
_THE_USERS = pattern(r"\busers?'s?\s")
_SUPPOSE = pattern(r"^(?:(?:suppose|assume|given|we\sknow)\sthat|suppose|assume)\s(?=\w)")
_SCOPING = pattern(
    rf"""\b(?:{CONDITION}|not|no|none|one|some|either|false|old|former|for|without|before|after)\b
    | n't | ^only\b | \bonly$"""
)
_KIND_OF_EXERCISE = r"(?:puzzle|riddle|quiz|exercise|homework|syllogism|question)s?"
_EXERCISE = pattern(rf"\b{_KIND_OF_EXERCISE}\W*\d*\W*$")
_MENTIONS_EXERCISE = pattern(rf"\b(?:{_KIND_OF_EXERCISE}|quick\s\w+\sone)\b")
_NO_TOPIC = pattern(
    rf"""\b(?: (?:{_GREETING})(?:{_WARMLY})? | {_KIND_OF_EXERCISE} | \d+
    |another|next|last|first|second|little|easy|hard|tricky|fun|classic|practice )\b"""
)
_ABOUT_ANYONE = pattern(r"\b(?:(?:every|any|some|no)\s?(?:one|body)|people|you)\b")
_DOCUMENT = pattern(r"\b(?:polic(?:y|ies)|rules|facts|handbook|guidelines|terms)\b")


def why_aside(sentence: str) -> str | None:
    """The reason to set a sentence aside, or None if it may be a premise."""
    if _COURTESY.fullmatch(sentence):
        return "a courtesy"
    if not any(character.isalnum() for character in sentence):
        return "no words"
    persona = _PERSONA.match(sentence)
    if persona and _is_about_the_answer(sentence[persona.end() :]):
        return "the assistant's persona"
    sentence = without_courtesy(sentence)
    if _INSTRUCTION.match(sentence) and _is_about_the_answer(sentence):
        return "an instruction"
    return None


def _is_about_the_answer(text: str) -> bool:
    return stems(_THE_USERS.sub("", text)) <= _ABOUT_THE_ANSWER


def without_preamble(sentence: str) -> str:
    """A premise without an opening such as "Hi, here is our policy:" or "Suppose that"."""
    sentence = without_courtesy(sentence)
    title, colon, rest = sentence.partition(": ")
    return _SUPPOSE.sub("", rest if colon and is_mere_title(title, rest) else sentence)


def without_courtesy(sentence: str) -> str:
    """Takes "Hi, " off the front, but not "Great " off "Great apes are primates"."""
    courtesy = _COURTESY.match(sentence)
    return (
        sentence[courtesy.end() :]
        if courtesy and courtesy[0].endswith((", ", " so "))
        else sentence
    )


def is_mere_title(heading: str, section: str) -> bool:
    """Whether a heading adds nothing: "The facts", or "Leave policy" over rules about leave."""
    heading = without_courtesy(heading)
    if sets_a_scope(heading):
        return False
    if why_aside(heading) or _EXERCISE.search(heading):
        return True
    topic = _topic(heading)
    if _DOCUMENT.search(heading):
        sweeping = topics_about_anyone(split_sentences(section))
        return topic <= stems(section) and not document_doubts(heading, sweeping)
    return not topic and bool(content_words(heading))


def topics_about_anyone(sentences: Iterable[str]) -> Set[str] | None:
    """What all the sentences about everyone have in common, if there are any."""
    topics = [stems(text) for text in sentences if _ABOUT_ANYONE.search(text)]
    return reduce(and_, topics) if topics else None


def document_doubts(dropped: str, sweeping: Set[str] | None) -> list[str]:
    """Under "Intern rules", "everyone" may be every intern."""
    if sweeping is None or not _DOCUMENT.search(dropped):
        return []
    return [] if _topic(without_courtesy(dropped)) <= sweeping else [_may_limit(dropped)]


def _topic(heading: str) -> Set[str]:
    return stems(_DOCUMENT.sub("", heading)) - _ABOUT_THE_PROBLEM


def _may_limit(dropped: str) -> str:
    return f'"{dropped.strip()}" may limit what the rules cover.'


def names_a_document(heading: str) -> bool:
    """As "Store policy" and "Clinic rules" do."""
    return not sets_a_scope(heading) and bool(_DOCUMENT.fullmatch(heading.rpartition(" ")[2]))


def sets_a_scope(heading: str) -> bool:
    return _SCOPING.search(heading) is not None


def title_doubt(title: str, body: Sequence[str]) -> str | None:
    """A title limits nothing if the text opens on its topic, as "Pilots" and "Every pilot" do."""
    topic = stems(title) - _ABOUT_THE_PROBLEM
    opens_on_it = not sets_a_scope(title) and topic <= stems(" ".join(body[:1]))
    opens_on_it &= not any(map(_ABOUT_ANYONE.search, body))
    if opens_on_it or is_mere_title(title, " ".join(body)):
        return None
    return f'The title "{title}" may limit what the rules cover.'


def topic_doubts(dropped: str) -> list[str]:
    """Under "Intern question:", unlike "Logic question:", "everyone" may be every intern."""
    if not _MENTIONS_EXERCISE.search(dropped) or _is_about_the_answer(_NO_TOPIC.sub("", dropped)):
        return []
    return [_may_limit(dropped)]


def points_at_premises(phrase: str) -> bool:
    """Whether a phrase is no more than "based on the above"."""
    topic = stems(phrase)
    return bool(topic) and topic <= _ABOUT_THE_SOURCE and not _SCOPING.search(phrase)
