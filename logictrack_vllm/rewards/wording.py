"""What a step asserts, without the words and markup that only say that it is a step."""

import re
from collections.abc import Collection

from logictrack_vllm.audit.answer_reader import plain
from logictrack_vllm.rewards.similarity import same_words

_SO = r"(?:therefore|thus|hence|so),?\ "
_INFERRING = re.compile(
    rf"""^(?:{_SO})?(?:(?:then|consequently|as\ a\ result),?\ |(?=since|because)
    |(?:it\ follows|(?:this|that)\ (?:means|implies|shows)|we\ (?:can\ )?(?:conclude|infer|know))
    (?:\ that)?\ )
    |\ \((?:(?:by|from|and|modus\ (?:ponens|tollens)|[PS]\d+),?\ ?)+\)(?=\.?$)""",
    re.IGNORECASE | re.VERBOSE,
)
_NECESSARILY = re.compile(r"\b(?:must be|(cannot be))\b")
_MODAL = re.compile(r"\b(?:must|can|cannot|may|should)\b", re.IGNORECASE)
_REASONED = re.compile(
    rf"""(?:since|because)\ (?P<before>.+),\ (?P<then>.+)
    |(?P<claim>.+?),?\ (?:because|since)\ (?P<after>.+)
    |(?P<first>.+)[,;]\ {_SO}(?P<so>.+)""",
    re.IGNORECASE | re.VERBOSE,
)
# Beside these, an "and" might reach further than the "because" that it stands for, or need a model.
_SCOPED = re.compile(
    r"\b(?:if|or|unless|who|that|all|no|(?:every|any|some)\w*|s?he|it|they)\b", re.IGNORECASE
)
_LONGEST = 500


def asserted(text: str, known: Collection[str], problem: str) -> str:
    """A reason is dropped only if it is a `known` line. Any other is asserted too, and checked."""
    if len(text) > _LONGEST or _is_among(text, known):
        return text
    said = _INFERRING.sub("", plain(text))
    if not _MODAL.search(problem):
        # With no duty or ability in the problem, these can only mean that it follows.
        said = _NECESSARILY.sub(lambda found: "is not" if found[1] else "is", said)
    if parts := _REASONED.fullmatch(said.rstrip(".")):
        reason = parts["before"] or parts["after"] or parts["first"]
        conclusion = parts["then"] or parts["claim"] or parts["so"]
        if _is_among(reason, known) or all(_is_among(e, known) for e in reason.split(" and ")):
            said = f"{conclusion}."
        elif not _SCOPED.search(said):
            said = f"{' and '.join(filter(None, parts.groups()))}."
    return said[:1].upper() + said[1:] if said and said != text else text


def _is_among(text: str, known: Collection[str]) -> bool:
    return any(same_words(text, each) for each in known)
