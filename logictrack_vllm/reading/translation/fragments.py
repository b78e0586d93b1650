"""The atoms that a sentence's words can spell, as fragments of a regular expression."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.phrases import continues, shared_verb
from logictrack_vllm.reading.translation.words import Word, Words, stem

SYMBOL = re.compile(r"(?!(?:forall|exists|not|and|or|xor|true|false)$)[^\W\d]\w*")
_LONGEST_PART = 6
"""The most words that an atom can take from a phrase without running to the phrase's end."""

Span = list[int]


def any_of(choices: Iterable[str]) -> str:
    """Empty if there are no choices."""
    distinct = list(dict.fromkeys(filter(None, choices)))
    return f"(?:{'|'.join(distinct)})" if len(distinct) > 1 else "".join(distinct)


def atoms(words: Words, starts: range, *, variable: bool) -> str:
    """Any stretch of a phrase as a literal, with the names and the number that lie in it."""
    spelled = [
        _denial(words, span) + atom
        for start in starts
        for span in _spans(words, start, variable)
        for atom in _readings(words, span, _subjects(words[: span[0]], variable))
    ]
    weather = [
        _denial(words, [at]) + words[at].text
        for at in starts
        if words[at].stem in lexicon.WEATHER and any(word.text == "it" for word in words[:at])
    ]
    return any_of(spelled + weather)


def _subjects(earlier: Words, variable: bool) -> list[str]:
    """Whom a phrase can be about: the last subject before it, or the last list of them."""
    names = [
        at
        for at, word in enumerate(earlier)
        if word.name and SYMBOL.fullmatch(word.text) and not (at and earlier[at - 1].content)
    ]
    if not names or (variable and names == [0]):
        return ["x"] * variable
    listed = takewhile(
        lambda at: at in names or earlier[at].text in ("and", "or", ","), range(names[-1], -1, -1)
    )
    unnamed = earlier[names[-1] :]
    # "The guest" may be the variable again, if the sentence began with "a guest".
    again = any(w.stem == earlier[names[-1]].stem for w in earlier[: names[-1]] if not w.name)
    anonymous = again or any(w.text in lexicon.PRONOUNS | lexicon.SOMEONE for w in unnamed)
    return ["x"] * (variable and anonymous) + [earlier[at].text for at in listed if at in names]


def _spans(words: Words, start: int, variable: bool) -> Iterator[Span]:
    first = words[start]
    # A capital at the start may be a class ("Adults vote") as well as a name.
    is_common = not first.name or (variable and start == 0 and first.capital)
    if not first.content or (start and _is_attached(words, start)):
        return
    shared = shared_verb(words, start)
    for span in _stretches(words, start):
        if is_common:
            yield span
        if shared:
            yield shared + span


def _is_attached(words: Words, at: int) -> bool:
    """Whether the word makes no sense without the one before: "5 years", "years of service"."""
    previous, word = words[at - 1], words[at]
    counted = previous.number is not None and word.plural and words[at - 2].counts
    return counted or (previous.content and "of" in (previous.text, word.text))


def _stretches(words: Words, start: int) -> Iterator[Span]:
    end = start + 1
    while end < len(words) and continues(words[end - 1], words[end]):
        if end - start <= _LONGEST_PART and _can_part(words[end - 1], words[end]):
            yield list(range(start, end))
        end += 1
    if words[end - 1].content:
        yield list(range(start, end))


def _can_part(last: Word, following: Word) -> bool:
    leans = last.leans or last.text in lexicon.FINITE | lexicon.PREPOSITIONS
    completes = following.name or following.text in lexicon.INDEFINITE
    return last.content and not (leans or completes or following.number is not None)


def _readings(words: Words, span: Span, subjects: list[str]) -> Iterator[str]:
    objects = [words[at].text for at in span[1:] if words[at].name]
    if not subjects or not all(map(SYMBOL.fullmatch, objects)):
        return
    arguments = rf"\({', '.join([any_of(subjects), *objects])}\)"
    amounts = [at for at in span if words[at].number is not None and words[at - 1].counts]
    spelled = [
        words[at]
        for at in span
        if words[at].content and at not in amounts and words[at].text not in objects
    ]
    if not amounts and (name := _name(spelled)):
        yield name + arguments
    if len(amounts) == 1 and not objects and (name := _name(spelled) if spelled else "age"):
        before, number = words[amounts[0] - 1].text, words[amounts[0]].text
        sign = before if before in lexicon.SIGNS else "="
        yield f"{name}{arguments} {sign} {re.escape(number)}"


def _denial(words: Words, span: Span) -> str:
    """Where a plain "not" touches the words it must appear, and where none is near it cannot."""
    little = {word.text for word in words if not word.content}
    movable = little & (lexicon.NEGATIONS - {"not", "never"}) or {"not", "or"} <= little
    if movable or {"not", "both"} <= little or [w.text for w in words[:2]] == ["it", "is"]:
        return "(?:not )?"
    denials = [
        at for at, w in enumerate(words) if at and w.text in ("not", "never") and not w.content
    ]
    start = span[0] - (words[span[0] - 1].text in lexicon.INDEFINITE)
    if any(start - 1 <= at <= span[-1] for at in denials):
        return "not "
    return "(?:not )?" if any(at < span[0] for at in denials) else ""


def _name(words: list[Word]) -> str | None:
    spellings = [forms(word) for word in words]
    if not spellings or not all(re.fullmatch(r"\w+", word.text) for word in words):
        return None
    heads = [form for form in spellings[0] if SYMBOL.fullmatch(form)]
    return "_".join(map(any_of, [heads, *spellings[1:]])) if heads else None


def forms(word: Word) -> list[str]:
    """The word, and its likely singular."""
    text = word.text
    guesses = [text[:-1], text[:-2], text[:-3] + "y", word.stem] if word.plural else []
    singular = [guess for guess in guesses if stem(guess) == word.stem]
    return [text, *singular, *(["has"] if text in ("have", "with") else [])]
