"""Where a phrase runs on, judged by the looks of its words."""

from itertools import takewhile

from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.words import Word, Words


def continues(previous: Word, word: Word) -> bool:
    """Whether one symbol can span both. A word of logic ends it, and an auxiliary starts anew."""
    if word.text in lexicon.FINITE:
        return previous.text in lexicon.MODALS | {"not"}
    return word.content or word.text in lexicon.WITHIN_PHRASE


def shared_verb(words: Words, start: int) -> list[int]:
    """The positions of what an item of a list may share: "can" swim and dive, "lives in" A or B."""
    joiner = start - 1 - (start > 0 and words[start - 1].text in lexicon.INDEFINITE)
    if joiner < 2 or words[joiner].text not in ("and", "or") or words[start].text in lexicon.FINITE:
        return []
    for at in reversed(range(joiner - 1)):
        if words[at].verb or words[at - 1].text == "not":
            after = range(at + 1, joiner - 1)
            return [at, *takewhile(lambda p: _is_shared(words[p]), after)]
        if not continues(words[at], words[at + 1]):
            break
    return []


def _is_shared(word: Word) -> bool:
    return word.text in lexicon.PREPOSITIONS or (word.content and word.text in lexicon.NEGATIONS)
