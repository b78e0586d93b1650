"""How a trained translator is asked, and how it writes.

Both sides use the sentence's tokens, with spaces between them and a capital for a name. A symbol
is then a copy of the prompt's own tokens, which is shorter and easier to learn:

    if Mara has a licence , she is not grounded
    has licence( Mara) -> ~ grounded( Mara)
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from logictrack_vllm.english.inflection import has_s, is_past, is_plural, singular
from logictrack_vllm.english.phrasebook import any_of
from logictrack_vllm.english.phrases import COPULAS, GENERIC, name_length
from logictrack_vllm.english.tokens import ARTICLES, Tokens, is_content, is_number, is_spelt, tokens
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.shape import is_constant, rename
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import Message

VERSION = 1
"""An adapter records it, since it understands only the shorthand that it was trained on."""
SIGNS = {"forall": "@", "exists": "?", "not": "~", "and": "&", "or": "|", "xor": "^"}
_KEYWORDS = {sign: keyword for keyword, sign in SIGNS.items()}
_CONNECTIVE = r"(?:&|\||\^|->|<->)"
_WORD = re.compile(
    r"(?!(?i:forall|exists|not|and|or|xor|x|true|false)$)[^\W\d_][^\W_]*(?: [^\W_]+)*"
)
_DESCRIBING = (*ARTICLES, *COPULAS, "every", "each", "all", "some", "no")
POSSESSIVES = ("his", "her", "its", "their")
_SPELLINGS = {
    r"^(all|some|each) of the\b": r"\1",
    r"^none of the\b": "no",
    r"\b(?:provided that|as long as|whenever|(?<=only )when)\b": "if",
    r"[,(] (but not both|or both)(?: \))?": r"\1",
}
"""Adapters of this version were trained on these spellings only."""


def prompt(sentence: str) -> list[Message]:
    """The empty system message keeps a chat template from adding a long one of its own."""
    task = " ".join(_words(sentence))
    return [Message(role="system", content=""), Message(role="user", content=task)]


def grammar(sentence: str) -> str | None:
    """Any logic, over the sentence's own words, names and numbers. Whatever matches it parses."""
    words = list(_words(sentence))
    # A capital at the start may be a class ("Adults vote") as well as a name.
    first = " ".join(words[:1])
    names = [_titled(first)] * is_content(first) + [each for each in words if each[0].isupper()]
    plain = [*first.lower().split(), *(each for each in words if each.islower())]
    said = [each for each in plain if is_spelt(each) or each in POSSESSIVES]
    numbers = [each for each in words if is_number(each)]
    said += [*map(singular, said), *["age"] * bool(numbers)]
    said += ["has"] * any(each in ("have", "with", "without", "whose") for each in words)
    said = list(filter(_WORD.fullmatch, said))
    if not said:
        return None
    word = any_of(dict.fromkeys(said))
    term = any_of(dict.fromkeys(["x", *filter(_WORD.fullmatch, names)]))
    labels = filter(str.isdecimal, numbers)
    later = any_of(dict.fromkeys([*said, *labels, *["not"] * ("not" in words)]))
    amount = f"(?: (?:[<>]=?|=) {any_of(numbers)})?" if numbers else ""
    atom = rf"{word}(?: {later})*\( {term}(?:, {term})*\){amount}"
    literal = f"(?:~ )?(?:{atom}|{word})" if "it" in words else f"(?:~ )?{atom}"
    unit = rf"(?:{literal}|(?:~ )?\( {literal}(?: {_CONNECTIVE} {literal})+\))"
    return rf" ?(?:(?:~ )?[@?] x\. )?{unit}(?: (?:{_CONNECTIVE}|-> @ x\.) {unit})*"


def write(formula: Formula) -> str:
    text = to_text(rename(formula, lambda s: _titled(s.name) if is_constant(s) else s.name))
    text = re.sub(rf"\b({'|'.join(SIGNS)})\b", lambda keyword: SIGNS[keyword[0]], text)
    return " " + text.replace("_", " ").replace("(", "( ")


def read(reply: str) -> Formula:
    """Raises `FormulaError`."""
    joined = re.sub(r"(?<=\w) (?=\w)", "_", reply.lower())
    return parse("".join(_KEYWORDS.get(character, character) for character in joined))


def _words(sentence: str) -> Iterator[str]:
    """A name comes as one word, without its "the"."""
    text = " ".join(tokens(sentence.rstrip("? "))).replace("~", "")
    for old, new in _SPELLINGS.items():
        text = re.sub(old, new, text)
    rest, last = tuple(text.split()), ""
    while rest:
        # After "the" and its noun, what looks like a verb is taken for one.
        verbs = (at for at, word in enumerate(rest) if at > 1 and (has_s(word) or is_past(word)))
        length = name_length(rest[: next(verbs, None)] if rest[0] == "the" else rest)
        if length and last not in _DESCRIBING and (last or not _opens_with_class(rest)):
            yield _titled("_".join(word for word in rest[:length] if word != "the"))
        else:
            length = 1
            word = "if and only if" if rest[0] == "iff" else rest[0].lower()
            yield from re.split(r"(?<=\w)-| ", word)
        last, rest = rest[length - 1], rest[length:]


def _opens_with_class(words: Tokens) -> bool:
    """Whether the first capital is no name: "Pilots fly", "Big things", "Old boats are"."""
    first, *more = list(takewhile(lambda word: word == "," or is_content(word), words)) or [""]
    following = words[len(more) + 1 : len(more) + 2]
    if (more[:1] and (more[0][0].isupper() or is_past(more[0]))) or words[1:2] == ("is",):
        return False
    head = next((word for word in more if is_plural(word) or word in GENERIC), None)
    is_subject = following in (("are",), ("have",), ("do",)) and head in more[-1:]
    return is_plural(first.lower()) or head in GENERIC or is_subject


def _titled(name: str) -> str:
    return " ".join(part.capitalize() for part in re.split("[_-]", name.replace("'s", "")))
