"""From a chain's lines to its sentences, and which of those assert nothing."""

import re
from collections.abc import Iterator

from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.audit.prose.phrases import GOAL, SOURCE, phrase
from logictrack_vllm.audit.reading.sentences import split_sentences
from logictrack_vllm.audit.reading.words import plain, words

ANOTHER_QUESTION = "another question"

_MARKUP = re.compile(r"\*\*|__|`|</?(?:think|reasoning)>|\$(?=\\boxed)|(?<=\})\$")
_MARKER = phrase(r"^(?:[-*•>] |#+ |(?:step |S)\d{1,3}[.:)](?: |$)|\d{1,3}[.)] |\(\d{1,3}\) )+")
_RULING = " -=_*#~.$[]\\"
"""A line of only these is a divider or a fence."""
_BOXED = re.compile(r"(?:\\\[ ?)?\\boxed ?\{(?:\\\w+\{)?([^{}]*)\}+(?: ?\\\])?")
_TAGGED = phrase("<answer>([^<]*)</answer>")

_HEADING = phrase(
    rf"""(?:{SOURCE}|reasoning|solution|explanation|analysis|proof|conclusion|(?:final )?answer
    |given|we know(?: that)?|ok(?:ay)?|sure|alright|hmm+|wait|here(?:'s| is) (?:why|how)
    |what do we know(?: about (?:the )?\w+)?\?)[.:!]*"""
)
_PLAN = phrase(
    r"""(?:(?:first(?:ly)?|next|now|so|ok(?:ay)?|finally),? )*
    (?:let's|let (?:us|me)|(?:we|I)(?: (?:want|need|have|are asked) to| will|'ll)|the question is)?
    [ ]?(?:think|evaluate|determine|(?<=to )know|check|decide|see|find out|verify|analy[sz]e
    |examine|observe|look at|break|go through|reason|solve|work|identify|list|review|start with
    |consider|(?<=question is))
    (?P<what>.*?)[.:!?]*"""
)
_HOW = phrase(
    rf"""(?> (?:step[- ]by[- ]step|{SOURCE}|{GOAL}|the (?:problem|question)|this|it|about
    |what we know(?: about (?:the )?\w+)?|through|down|out|one by one|carefully|logically|and
    |each)\b)*+"""
)
_WHETHER = phrase(" (?:if|whether) (.+?)(?: or not|, false,? or (?:uncertain|unknown))?")
_MAY_SAY_MORE = phrase(r"[,;:(—–]| - |\b(?:because|since|as|so|given|which|who|that|but|and)\b")
_RESTATED = phrase(
    rf"(?:(?:however|but|now),? )?{GOAL}(?:, however,)? (?:states|says)(?: that)? (.+)"
)


def sentences(reasoning: str) -> Iterator[tuple[int, str]]:
    """Each with the number of its line, and without list markers or Markdown."""
    for number, line in enumerate(plain(reasoning).splitlines(), 1):
        line = _TAGGED.sub(r"Answer: \1", _MARKUP.sub("", line))
        line = _MARKER.sub("", " ".join(line.split()))
        line = _BOXED.sub(r"Answer: \1" if _BOXED.match(line) else r"\1", line)
        for sentence in split_sentences(line):
            if sentence.strip(_RULING):
                yield number, sentence


def idle(sentence: str, problem: Problem) -> str | None:
    """What the sentence is, if it asserts nothing. A plan may ask, but may not say more."""
    if _HEADING.fullmatch(sentence):
        return "a heading"
    plan = _PLAN.fullmatch(sentence)
    if plan and _HOW.fullmatch(plan["what"]):
        return "a plan"
    asked = _WHETHER.fullmatch(plan["what"]) if plan else _RESTATED.fullmatch(sentence)
    if asked and problem.claim and words(asked[1]) == words(problem.claim.text):
        return "the question"
    return ANOTHER_QUESTION if plan and asked and not _MAY_SAY_MORE.search(asked[1]) else None
