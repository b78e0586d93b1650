"""The sentences that assert nothing: headings, courtesies, plans and the question again."""

from enum import StrEnum

from logictrack_vllm.audit.prose.phrases import GOAL, NAME, SOURCE, phrase
from logictrack_vllm.english.words import words
from logictrack_vllm.reading.problem import Problem


class Idle(StrEnum):
    HEADING = "a heading"
    ANSWER_HEADING = "the answer's heading"
    COURTESY = "a courtesy"
    PLAN = "a plan"
    OPTION = "an option"
    QUESTION = "the question"
    ANOTHER_QUESTION = "another question"


_ASSENT = "sure(?: thing)?|certainly|of course|absolutely"
_TOPIC = rf"""(?:(?:the|a|an|my|our) )?
    (?:(?:step[- ]by[- ]step|logical|logic|final|key|relevant|given|known|brief|detailed) )*
    (?:{SOURCE}|{GOAL}|reasoning|solution|explanation|analysis|proof|conclusions?|deductions?
    |inferences?|summary|breakdown|evaluation|verification|problem|question|goal|setup|options
    |chain|logic|answer|result|approach|implications?|what (?:we know|is given|we are given))"""
_AIMS = """think|evaluat|determin|(?:(?<=need to )|(?<=want to ))know|check|decid|see|find(?: out)?
    |figur|verify|analy[sz]|examin|observ|look|break|go|reason|solv|work|identify|list|review|start
    |begin|consider|apply|us|combin|draw|understand|restat|summari[sz]|walk|tackl|approach|follow
    |trac|take|put|gather|proceed|answer|recall|connect|extract|writ|lay"""

_OPENING = phrase(rf"(?:{_ASSENT})[.!]*")
_COURTESY = phrase(
    r"""(?:ok(?:ay)?|alright|hmm+|wait|(?:(?:that's|that is) an? )?(?:great|good) question
    |(?:(?:sure|of course), )?(?:I'd be|I would be|I'm|I am) (?:happy|glad) to help(?: with th\w+)?
    |(?:I )?hope (?:this|that) helps
    |(?:please )?(?:let me know|feel free to ask) if you (?:have|need|would like|'d like)
    (?: (?:any|more|other|further))* (?:questions|help|clarification|details?|explanation))[.!]*"""
)
_ANSWER_HEADING = phrase(
    r"""(?:(?:so|therefore|thus|hence),? )?(?:(?:the|my) )?(?:final |correct )?
    (?:answer|option)(?: is(?=:))?[.:]*"""
)
_HEADING = phrase(
    rf"""(?:(?:(?:{_ASSENT}), )?here(?:'s| is| are) )?{_TOPIC}(?: (?:and|&|of) {_TOPIC})?
    (?: about {NAME})?[.:!]*
    |(?:given|step[- ]by[- ]step|here(?:'s| is) (?:why|how)|putting it (?:all )?together
    |what do we know(?: about {NAME})?\?)[.:!]*
    |(?:(?:from|based on) {SOURCE}, )?we (?:know|have|are given|are told)
    (?: that| the following(?: {SOURCE})?)?:"""
)
_PLAN = phrase(
    rf"""(?:(?:first(?:ly)?|next|now|so|then|ok(?:ay)?|alright|finally|(?:{_ASSENT})(?=,)),? )*
    (?:(?:let's|let (?:us|me)|(?:we|I)(?: (?:want|need|have|are asked) to| will|'ll| must| should)
    |(?:we|I) can(?= (?:use|follow|break|analy|reason)))(?: (?:first|now|carefully|try to))* )?
    (?:(?:{_AIMS})(?:e|ing)?\b|the question (?:is|asks))(?P<what>.*?)[.:!?]*"""
)
_PURPOSE = phrase(r"(?:in order )?to (?P<aim>[^,]+), (?P<plan>.+)")
_HOW = phrase(
    rf"""(?>,? (?:(?:this |it )?(?:one )?step(?:[- ]by[- ]step| at a time)|{_TOPIC}|one by one
    |(?:about|to|for|at|with) (?!{_TOPIC}|this\b){NAME}(?=$| step)
    |this|it|about|through|down|out|at|with|to
    |together|carefully|logically|systematically|and|each|a (?:closer )?look|using|from
    |by (?:listing|looking|identifying|examining|reviewing))\b)*+"""
)
_WHETHER = phrase(" (?:if|whether) (.+?)(?: or not|, false,? or (?:uncertain|unknown))?")
_MAY_SAY_MORE = phrase(r"[,;:(—–]| - |\b(?:because|since|as|so|given|which|who|that|but|and)\b")
_RESTATED = phrase(
    rf"""(?:(?:however|but|now),? )?(?:{GOAL}(?:, however,)? (?:states|says)(?: that)?|question:)
    [ ](.+)"""
)
_IS_IT_TRUE = phrase(rf"{GOAL} (?:is true|follows|holds)")


def idle(sentence: str, problem: Problem, *, is_first: bool) -> Idle | None:
    """A plan may ask, but may not say more. Past the first sentence, "certainly" may mean yes."""
    if _COURTESY.fullmatch(sentence) or (is_first and _OPENING.fullmatch(sentence)):
        return Idle.COURTESY
    if _ANSWER_HEADING.fullmatch(sentence):
        return Idle.ANSWER_HEADING
    if _HEADING.fullmatch(sentence):
        return Idle.HEADING
    if purpose := _PURPOSE.fullmatch(sentence):
        aim, plan = (_planned(each, problem) for each in purpose.groups())
        return aim and plan and (aim if aim is Idle.ANOTHER_QUESTION else plan)
    if restated := _RESTATED.fullmatch(sentence):
        return Idle.QUESTION if _is_claim(restated[1], problem) else None
    if sentence.endswith("?") and problem.claim:
        # Asking only moves a word.
        asked, claim = words(sentence), words(problem.claim.text)
        if asked[1:] and any([*asked[1:n], asked[0], *asked[n:]] == claim for n in (2, 3, 4)):
            return Idle.QUESTION
    return _planned(sentence, problem)


def _planned(sentence: str, problem: Problem) -> Idle | None:
    if not (plan := _PLAN.fullmatch(sentence)):
        return None
    if _HOW.fullmatch(plan["what"]):
        return Idle.PLAN
    if not (asked := _WHETHER.fullmatch(plan["what"])):
        return None
    if _is_claim(asked[1], problem) or _IS_IT_TRUE.fullmatch(asked[1]):
        return Idle.QUESTION
    return None if _MAY_SAY_MORE.search(asked[1]) else Idle.ANOTHER_QUESTION


def _is_claim(text: str, problem: Problem) -> bool:
    return problem.claim is not None and words(text) == words(problem.claim.text)
