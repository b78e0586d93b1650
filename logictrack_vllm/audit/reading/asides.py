"""What is surely not a premise.

A sentence is set aside only if all its words are talk about the task. One word about the world
keeps it: "Answer briefly" goes, and "Answer complaints within a day" stays.
"""

from logictrack_vllm.audit.reading.words import CONDITION, content_words, pattern, stems

_ABOUT_THE_PROBLEM = stems(
    """above argument assume background below case company consider context detail fact following
    follows given handbook information known know logic logical policy premise problem puzzle
    question quick read rule say scenario setup situation statement suppose text"""
)
_ABOUT_THE_ANSWER = _ABOUT_THE_PROBLEM | stems(
    """accurate accurately advance always answer ask brief briefly bullet careful carefully check
    choose cite claim clear clearly concise concisely conclusion correct customer determine
    disregard end english explain explanation false final first follow forget format friendly give
    help helpful honest ignore instruction json just keep let letter line make markdown need never
    one option out output pick plain please point polite politely previous professional proof
    provide reason reasoning reply respond response select sentence short show simple solve step
    sure tell thank things think through tone true uncertain unknown unsure up use user valid
    word work write yes"""
)
_COURTESY = pattern(
    r"""(?: (?: hi|hello|hey|good\s(?:morning|afternoon|evening)|thanks|thank\syou|thx|cheers
        |please|ok|okay|great|sorry|got\sit|how\sare\syou|quick\s(?:question|one) )
    (?: \s(?:there|all|everyone|team|again|a\slot|(?:so|very)\smuch|in\sadvance|for\syour\shelp) )?
    \b[\s,.!?]* )+"""
)
_INSTRUCTION = pattern(
    r"""(?: (?:please|just|now|always|never|only|do\snot|don't|let's|(?:can|could|would)\syou
        |you\s(?:must|should)) ,?\s )*
    (?: answer|respond|reply|explain|think|reason|show|be|keep|use|give|say|tell|write|provide|cite
        |ignore|disregard|forget|solve|help|read|consider|choose|pick|select|output|end|make|check
        |here(?:'s|\sis|\sare)|i\s(?:have|need)|what\sdo\syou\sthink|why )\b"""
)
_PERSONA = pattern(
    r"""(?:you\sare|you're|act\sas)\s(?:an?|the|our|\w+,\san?)\s(?:[\w'-]+\s){0,5}
    (?:assistant|ai|bot|chatbot|model|agent|expert|logician|reasoner|tutor|advis[eo]r)
    (?:\s(?:for|at|of|in)(?:\s[\w'-]+){1,5})?[.!]?"""
)
_SCOPING = pattern(rf"\b(?:{CONDITION}|only|not|no|none|one|some|either|false|old|former)\b|n't")
_DOCUMENT = pattern(r"\b(?:polic(?:y|ies)|rules|facts|handbook|guidelines|terms)\b")


def why_aside(sentence: str) -> str | None:
    """The reason to set a sentence aside, or None if it may be a premise."""
    if _COURTESY.fullmatch(sentence):
        return "a courtesy"
    if not any(character.isalnum() for character in sentence):
        return "no words"
    if _PERSONA.fullmatch(sentence):
        return "the assistant's persona"
    sentence = without_courtesy(sentence)
    if _INSTRUCTION.match(sentence) and stems(sentence) <= _ABOUT_THE_ANSWER:
        return "an instruction about the answer"
    return None


def without_courtesy(sentence: str) -> str:
    """Takes "Hi, " off the front, but not "Great " off "Great apes are primates"."""
    courtesy = _COURTESY.match(sentence)
    return sentence[courtesy.end() :] if courtesy and courtesy[0].endswith(", ") else sentence


def is_mere_title(heading: str, section: str) -> bool:
    """Whether a heading adds nothing: "The facts", or "Leave policy" over rules about leave."""
    heading = without_courtesy(heading)
    if _SCOPING.search(heading):
        return False
    topic = stems(_DOCUMENT.sub("", heading)) - _ABOUT_THE_PROBLEM
    if _DOCUMENT.search(heading):
        return topic <= stems(section)
    return not topic and bool(content_words(heading))


def points_at_premises(phrase: str) -> bool:
    """Whether a phrase is no more than "based on the above"."""
    return stems(phrase) <= _ABOUT_THE_PROBLEM | stems("based according using alone true")
