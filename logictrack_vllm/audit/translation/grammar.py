"""A regular expression for one sentence's formula. Whatever matches it parses.

It offers only the sentence's own words and the logic that they can express, which spares a small
model most of its mistakes. The guards do not rely on it: a remote model may ignore it.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.words import Word, Words, opens_class, stem

_SYMBOL = re.compile(r"(?!(?:forall|exists|not|and|or|xor|true|false)$)[^\W\d]\w*")
_EXISTENTIAL = lexicon.SOMEONE | {"some", "there"}
_QUANTIFIERS = lexicon.UNIVERSAL | lexicon.EVERYONE | _EXISTENTIAL | {"nobody", "nothing"}
_LONGEST_PART = 3
"""The most words that an atom can take from a phrase without running to the phrase's end."""

Span = list[int]


def grammar(words: Words) -> str | None:
    """None if the sentence has no words to build a formula from."""
    little = {word.text for word in words if not word.content}
    first = words[0].text if words else ""
    quantified = bool(little & _QUANTIFIERS) or first in ("no", "only")
    choices = []
    if not quantified and (atom := _atom(words, variable=False)):
        choices.append(_ground(atom, little))
    if (quantified or _may_be_general(words)) and (atom := _atom(words, variable=True)):
        choices += _general(atom, little, first)
    return _any(choices) if choices else None


def _may_be_general(words: Words) -> bool:
    openings = [words, *(words[at + 1 :] for at, word in enumerate(words) if word.text == "if")]
    return opens_class(words) or any(
        word.text in lexicon.INDEFINITE for opening in openings for word in opening[:1]
    )


def _ground(atom: str, little: set[str]) -> str:
    side = _side(atom, little)
    if {"if", "and", "only"} <= little:
        return f"{side} <?-> {side}"
    return f"{side} -> {side}" if little & {"if", "unless"} else side


def _general(atom: str, little: set[str], first: str) -> Iterator[str]:
    conditions, result = _side(atom, little | {"and"}), _side(atom, little)
    if {"if", "and", "only"} <= little:
        result = rf"(?:{result}|\({result} <-> {result}\))"
    if first in _EXISTENTIAL and not little & {"if", "unless"}:
        yield rf"exists x\. {conditions}"
    if first not in ("some", "there"):
        optional = "?" if first in lexicon.EVERYONE | {"nobody", "nothing"} else ""
        yield rf"{'not ' * (first == 'not')}forall x\. (?:{conditions} -> ){optional}{result}"


def _side(atom: str, little: set[str]) -> str:
    """What can stand on one side of an arrow."""
    if not little & {"and", "but", "or", "nor", "who", "that"}:
        return atom
    joiners = [" and ", " or "] if little & {"and", "or"} else [" and "]
    if {"or", "not", "both"} <= little:
        joiners.append(" xor ")
    unit = rf"(?:{atom}|\({atom} or {atom}\))" if "or" in little else atom
    return f"(?:{unit}{_any(joiners)})*{unit}"


def _atom(words: Words, *, variable: bool) -> str | None:
    """Any stretch of a phrase as an atom, with the names and the number that lie in it."""
    subjects = ["x"] * variable + [
        word.text
        for at, word in enumerate(words)
        if word.name and _SYMBOL.fullmatch(word.text) and not (at and words[at - 1].content)
    ]
    atoms = [
        _denial(words, span) + atom
        for span in _spans(words, variable)
        for atom in _readings([words[at] for at in span], subjects)
    ]
    atoms += [
        _denial(words, [at]) + word.text
        for at, word in enumerate(words)
        if word.stem in lexicon.WEATHER and any(w.text == "it" for w in words[:at])
    ]
    return _any(atoms) if atoms else None


def _spans(words: Words, variable: bool) -> Iterator[Span]:
    for start, first in enumerate(words):
        # A capital at the start may be a class ("Adults vote") as well as a name.
        is_common = not first.name or (variable and start == 0 and first.capital)
        for span in _stretches(words, start):
            if is_common:
                yield span
            if (verb := _shared_verb(words, start)) is not None:
                yield [verb, *span]


def _stretches(words: Words, start: int) -> Iterator[Span]:
    if not (words[start].content or words[start].text in lexicon.SIGNS):
        return
    end = start + 1
    while end < len(words) and _continues(words[end - 1], words[end]):
        if end - start <= _LONGEST_PART and _can_part(words[end - 1], words[end]):
            yield list(range(start, end))
        end += 1
    if words[end - 1].content:
        yield list(range(start, end))


def _continues(previous: Word, word: Word) -> bool:
    if word.text in lexicon.FINITE:
        return previous.text in lexicon.MODALS | {"not"}
    return word.content or word.text in lexicon.WITHIN_PHRASE


def _can_part(last: Word, following: Word) -> bool:
    leans = last.leans or last.text in lexicon.FINITE | lexicon.PREPOSITIONS
    completes = following.name or following.text in lexicon.INDEFINITE
    return last.content and not (leans or completes or following.number is not None)


def _shared_verb(words: Words, start: int) -> int | None:
    """Where "can" is for the "dive" of "can swim and dive"."""
    if (
        start < 3
        or words[start - 1].text not in ("and", "or")
        or words[start].text in lexicon.FINITE
    ):
        return None
    for at in reversed(range(start - 2)):
        if words[at].verb:
            return at
        if not _continues(words[at], words[at + 1]):
            break
    return None


def _readings(span: list[Word], subjects: list[str]) -> Iterator[str]:
    objects = [word for word in span[1:] if word.name]
    if not subjects or not all(_SYMBOL.fullmatch(word.text) for word in objects):
        return
    arguments = rf"\({_any(subjects)}{''.join(f', {word.text}' for word in objects)}\)"
    spelled = [word for word in span if word.content and word not in objects]
    signs = [word.text for word in span if word.text in lexicon.SIGNS]
    numbers = [word for word in spelled if word.number is not None]
    if len(numbers) == 1 and not objects:
        measure = [word for word in spelled if word.number is None]
        if name := _name(measure) if measure else "age":
            yield f"{name}{arguments} {(signs or ['='])[0]} {re.escape(numbers[0].text)}"
    # After a noun, a number is a label: "has level 3 clearance".
    counts = any(a.verb and b.number is not None for a, b in pairwise(span))
    if not signs and not counts and (name := _name(spelled)):
        yield name + arguments


def _denial(words: Words, span: Span) -> str:
    """Where a plain "not" touches the words it must appear, and where none is near it cannot."""
    little = {word.text for word in words if not word.content}
    movable = little & (lexicon.NEGATIONS - {"not", "never"}) or {"not", "or"} <= little
    if movable or {"not", "both"} <= little or [w.text for w in words[:2]] == ["it", "is"]:
        return "(?:not )?"
    denials = [
        at for at, w in enumerate(words) if at and w.text in ("not", "never") and not w.content
    ]
    if any(span[0] - 1 <= at <= span[-1] for at in denials):
        return "not "
    return "(?:not )?" if any(at < span[0] for at in denials) else ""


def _name(words: list[Word]) -> str | None:
    forms = [_forms(word) for word in words]
    if not forms or not all(re.fullmatch(r"\w+", word.text) for word in words):
        return None
    heads = [form for form in forms[0] if _SYMBOL.fullmatch(form)]
    return "_".join(map(_any, [heads, *forms[1:]])) if heads else None


def _forms(word: Word) -> list[str]:
    """The word, and its likely singular."""
    text = word.text
    guesses = [text[:-1], text[:-2], text[:-3] + "y", word.stem] if word.plural else []
    singular = [guess for guess in guesses if stem(guess) == word.stem]
    return [text, *singular, *(["has"] if text in ("have", "with") else [])]


def _any(choices: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(choices))
    return f"(?:{'|'.join(distinct)})" if len(distinct) > 1 else distinct[0]
