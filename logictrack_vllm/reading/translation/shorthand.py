"""How a trained translator is asked, and how it writes.

Both sides use the words that the guards see, with spaces between them and a capital for a name. A
symbol is then a copy of the prompt's own tokens, which is shorter and easier to learn:

    if Mara has a licence , she is not grounded
    has licence( Mara) -> ~ grounded( Mara)
"""

import re

from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.shape import is_constant, rename
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.fragments import SYMBOL, any_of, forms
from logictrack_vllm.reading.translation.words import Word, Words, parts

VERSION = 1
"""An adapter records it, since it understands only the shorthand that it was trained on."""
SIGNS = {"forall": "@", "exists": "?", "not": "~", "and": "&", "or": "|", "xor": "^"}
_KEYWORDS = {sign: keyword for keyword, sign in SIGNS.items()}
_CONNECTIVE = r"(?:&|\||\^|->|<->)"
_WORD = re.compile(r"[^\W_]+")


def prompt(words: Words) -> list[Message]:
    """The empty system message keeps a chat template from adding a long one of its own."""
    task = " ".join(_titled(word.text) if word.name else word.text for word in words)
    return [Message(role="system", content=""), Message(role="user", content=task)]


def grammar(words: Words) -> str | None:
    """Any logic, over the sentence's own words, names and numbers. Whatever matches it parses."""
    # A capital at the start may be a class ("Adults vote") as well as a name.
    plain = [w for w in words if (w.content or w.text in lexicon.OBJECTS) and not w.name]
    plain += [Word(part, content=True) for w in words[:1] if w.name for part in parts(w.text)]
    spellings = [form for word in plain if _WORD.fullmatch(word.text) for form in forms(word)]
    numbers = any_of(re.escape(word.text) for word in words if word.number is not None)
    implied = ["age"] * bool(numbers) + ["has"] * any(word.text == "without" for word in words)
    if not (heads := list(filter(SYMBOL.fullmatch, spellings + implied))):
        return None
    names = (_titled(w.text) for w in words if w.name and SYMBOL.fullmatch(w.text))
    term = any_of(["x", *names])
    atom = rf"{any_of(heads)}(?: {any_of(spellings + implied)})*\( {term}(?:, {term})*\)"
    amount = f"(?: (?:[<>]=?|=) {numbers})?" if numbers else ""
    weather = (word.text for word in words if word.stem in lexicon.WEATHER)
    literal = f"(?:~ )?{any_of([atom + amount, *weather])}"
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


def _titled(name: str) -> str:
    return " ".join(part.capitalize() for part in name.split("_"))
