"""How a trained translator is asked, and how it writes.

Both sides use the sentence's tokens, with spaces between them and a capital for a name. A symbol
is then a copy of the prompt's own tokens, which is shorter and easier to learn:

    if Mara has a licence , she is not grounded
    has licence( Mara) -> ~ grounded( Mara)
"""

import re
from collections.abc import Iterator

from logictrack_vllm.english.inflection import has_s, is_past, is_plural, singular
from logictrack_vllm.english.phrasebook import any_of
from logictrack_vllm.english.phrases import COPULAS, GENERIC, name_length
from logictrack_vllm.english.tokens import ARTICLES, is_number, is_spelt, tokens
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
_WORD = re.compile(r"(?!(?i:forall|exists|xor|true|false)\b)[^\W\d_][^\W_]*(?: [^\W_]+)*")
_DESCRIBING = (*ARTICLES, *COPULAS, "every", "each", "all", "some", "no")


def prompt(sentence: str) -> list[Message]:
    """The empty system message keeps a chat template from adding a long one of its own."""
    task = " ".join(_words(sentence))
    return [Message(role="system", content=""), Message(role="user", content=task)]


def grammar(sentence: str) -> str | None:
    """Any logic, over the sentence's own words, names and numbers. Whatever matches it parses."""
    words = list(_words(sentence))
    names = [each for each in words if each[0].isupper() and _WORD.fullmatch(each)]
    # A capital at the start may be a class ("Adults vote") as well as a name.
    plain = [*" ".join(words[:1]).lower().split(), *(each for each in words if each.islower())]
    said = [each for each in plain if is_spelt(each) and _WORD.fullmatch(each)]
    numbers = [each for each in words if is_number(each)]
    said += [*map(singular, said), *["age"] * bool(numbers)]
    said += ["has"] * any(each in ("have", "with", "without") for each in words)
    if not said:
        return None
    word, term = any_of(dict.fromkeys(said)), any_of(["x", *names])
    later = any_of(dict.fromkeys([*said, *numbers, *["not"] * ("not" in words)]))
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
    rest, last = tokens(sentence.rstrip("? ")), ""
    while rest:
        # After "the" and its noun, what looks like a verb is taken for one.
        verbs = (at for at, word in enumerate(rest) if at > 1 and (has_s(word) or is_past(word)))
        length = name_length(rest[: next(verbs, None)] if rest[0] == "the" else rest)
        is_class = not last and (is_plural(rest[0].lower()) or not {*GENERIC}.isdisjoint(rest[:4]))
        if length and last not in _DESCRIBING and not (is_class and rest[1:2] != ("is",)):
            yield _titled("_".join(word for word in rest[:length] if word != "the"))
        else:
            length = 1
            word = "if and only if" if rest[0] == "iff" else rest[0].lower()
            yield from re.split(r"(?<=\w)-| ", word)
        last, rest = rest[length - 1], rest[length:]


def _titled(name: str) -> str:
    return " ".join(part.capitalize() for part in re.split("[_-]", name.replace("'s", "")))
