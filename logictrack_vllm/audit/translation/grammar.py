"""A regular expression for one sentence's formula. Whatever matches it parses.

It offers only the sentence's own words and the logic that they can express, which spares a small
model most of its mistakes. The guards do not rely on it: a remote model may ignore it.
"""

import re
from collections.abc import Iterable, Sequence

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.words import Word, Words, is_definite, phrases, stem

_NAME = re.compile(r"(?!(?:forall|exists|not|and|or|xor|true|false)$)[a-z][a-z0-9_]*")
_LONGEST_NAME = 6


def grammar(words: Words, symbols: Iterable[str] = ()) -> str:
    """`symbols` are names that may be used although the sentence does not spell them."""
    texts = {word.text for word in words if not word.content}
    literal = _literal(words, symbols)
    if texts & lexicon.NEGATIONS:
        literal = f"(?:not )?{literal}"
    joiners = ["and", *(["or"] if texts & {"or", "and", "nor"} else [])]
    joiner = f" {_any(joiners)} "
    unit = literal
    if texts & {"or", "nor", "both"}:
        unit = rf"(?:{literal}|(?:not )?\((?:{literal}{joiner})+{literal}\))"
    side = f"(?:{unit}{joiner})*{unit}"
    arrow = " <-> | -> " if {"if", "and", "only"} <= texts else " -> "
    starts = ["forall x\\. ", *(["exists x\\. "] if texts & _EXISTENTIAL else [])]
    denial = "(?:not )?" if words[0].text == "not" else ""
    return f"{denial}{_any(starts)}?{side}(?:(?:{arrow}){side})?"


_EXISTENTIAL = lexicon.SOMEONE | {"some", "there"}


def _literal(words: Words, symbols: Iterable[str]) -> str:
    things = _names(
        words, [p for p in phrases(words) for p in _suffixes(p) if is_definite(words, p[0])]
    )
    term = _any(["x", *things, *symbols])
    kinds = _names(words, [s for p in phrases(words) for s in _suffixes(p)])
    predicate = _any([*kinds, *symbols])
    atom = rf"{predicate}\({term}(?:, {term})?\)"
    numbers = [re.escape(word.text) for word in words if word.number is not None]
    if not numbers:
        return atom
    signs = [word.text for word in words if word.text in ("<", "<=", ">", ">=")]
    return f"{atom}(?: {_any(['=', *signs])} {_any(numbers)})?"


def _suffixes(phrase: list[int]) -> list[list[int]]:
    return [phrase[start : start + _LONGEST_NAME] for start in range(len(phrase))]


def _names(words: Words, spans: Iterable[Sequence[int]]) -> list[str]:
    """For each span, an expression for its first word and as many more as the model likes."""
    names = []
    for span in spans:
        first, *rest = (words[at] for at in span)
        tail = ""
        for word in reversed(rest):
            tail = (
                f"(?:_{_any(_forms(word))}{tail})?" if re.fullmatch("[a-z0-9]+", word.text) else ""
            )
        if heads := [form for form in _forms(first) if _NAME.fullmatch(form)]:
            names.append(_any(heads) + tail)
    return names


def _forms(word: Word) -> list[str]:
    """The word, and what may be its singular."""
    text = word.text
    guesses = [text[:-1], text[:-2], text[:-3] + "y"] if re.search("[^su]s$", text) else []
    return [text, *(guess for guess in guesses if stem(guess) == word.stem)]


def _any(choices: Iterable[str]) -> str:
    return f"(?:{'|'.join(dict.fromkeys(choices))})"
