"""Which sentences may stand under a supposition, as in a proof by contradiction or by cases.

Prose does not mark where one ends. So it is taken to last until something clearly ends it, and is
never used in a proof: it only keeps what may rest on it from being called wrong.
"""

from collections.abc import Callable, Iterator, Sequence

from logictrack_vllm.audit.prose.phrases import GOAL, phrase

_SUPPOSES = phrase(
    r"""(?<!can )(?<!not )(?<!n't )(?<!safe to )
    \b(?:suppos(?:e|ing)|assum(?:e|ing)|imagine|pretend)\b
    |\b(?:(?:case|scenario|possibility) (?:\d|[A-D]\b|i+\b|one|two)
    |(?:first|second|third|other|former|latter) (?:case|scenario|possibility)
    |(?:case|scenario) (?:where|that|in which)(?<!not the case that)|let(?:'s| us) say|what if
    |hypothetically|for the sake of|(?:by|for|towards?) (?:a )?contradiction)
    |^(?:otherwise|if not|if so|say|(?:assumption|supposition|hypothesis)(?=:))\b"""
)
_CONDITIONAL = phrase(r"(?:^|, |\b(?:but|now|and|so) )(?:if|were)\b")
_CARRIES_ON = phrase(r"^(?:(?:and|but|so) )?then\b|\bwould\b|\bin (?:that|this|which) case\b")
_ABSURD = phrase(
    rf"""(?<!by )(?<!for )(?<!for a )(?<!of )(?<!towards a )(?<!toward a )(?<!no )
    \b(?:contradict(?:ion|s|ing)\b(?! (?:with |to )?{GOAL})|absurd|impossible(?! to))"""
)
_EITHER_WAY = phrase(r"\b(?:(?:either|both|all|each|every) cases?|either way)\b")


def supposed(sentences: Sequence[str], is_premise: Callable[[str], object]) -> Iterator[bool]:
    """For each sentence. A contradiction ends a supposition only if no other is open."""
    absurd = [bool(_ABSURD.search(each)) for each in sentences]
    last_absurd = max((place for place, each in enumerate(absurd) if each), default=-1)
    depth = 0
    for place, sentence in enumerate(sentences):
        following = " ".join(sentences[place + 1 : place + 2])
        is_pursued = place <= last_absurd or _CARRIES_ON.search(following)
        if _SUPPOSES.search(sentence):
            depth += 1
        elif not depth and is_pursued and _CONDITIONAL.search(sentence):
            depth += not is_premise(sentence)
        yield depth > 0
        if (depth == 1 and absurd[place]) or (depth <= 2 and _EITHER_WAY.search(sentence)):
            depth = 0
