"""Who a clause is about, where it only says "he" or "it", or has no subject."""

import re

from logictrack_vllm.audit.prose.phrases import phrase
from logictrack_vllm.english.words import FUNCTION_WORD, QUANTIFIER
from logictrack_vllm.reading.problem import Problem

_HE_OR_SHE = phrase(r"\b(?:he|she)\b")
_ANYONE = phrase(rf"\b(?:{QUANTIFIER}|a|an|the|who)\b")
_DESCRIBED = re.compile(
    r"(?P<subject>The \w+(?: \w+)?|[A-Z]\w+) is (?:not )?\w+(?:(?:,| and|, and) \w+)*\."
)
_IT = phrase(r"it (?!is (?:true|false)\b)")
_NO_SUBJECT = phrase(r"(?P<verb>(?:is|must be) )?(?:not )?\w+")


class Referents:
    """Give it the sentences of one chain, in order."""

    def __init__(self, problem: Problem) -> None:
        premises = [each.text for each in problem.premises]
        said = set(re.findall(r"\w+", " ".join(premises)))
        capitals = {word for word in said if word.istitle() and word.lower() not in said}
        self._names = {word for word in capitals if not FUNCTION_WORD.fullmatch(word)}
        self._named: set[str] = set()
        self._subject: str | None = None

    def completed(self, clause: str) -> str:
        """After "the cat is big, so", both "red" and "it is red" can only be about the cat."""
        if not self._subject:
            return clause
        if bare := _NO_SUBJECT.fullmatch(clause):
            return f"{self._subject} {'' if bare['verb'] else 'is '}{clause}"
        return f"{self._subject} {clause[3:]}" if _IT.match(clause) else clause

    def owned(self, topic: str) -> str:
        """ "His colour" is that of the one person whom the chain has named."""
        if len(self._named) != 1:
            return topic
        return re.sub("^(?:his|her)'s", f"{next(iter(self._named))}'s", topic)

    def resolved(self, sentence: str) -> str:
        """With the name for "he" or "she", where the chain has named one person only."""
        self._named |= self._names.intersection(re.findall(r"\w+", sentence))
        *before, _ = _HE_OR_SHE.split(sentence)
        if len(self._named) == 1 and not _ANYONE.search(" ".join(before)):
            sentence = _HE_OR_SHE.sub(next(iter(self._named)), sentence)
        described = _DESCRIBED.fullmatch(sentence)
        self._subject = described and described["subject"]
        return sentence

    def end_sentence(self) -> None:
        self._subject = None
