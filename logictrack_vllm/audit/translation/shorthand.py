"""How a trained translator is asked, and how it writes.

Both sides use the words that the guards see, with spaces between them and a capital for a name. A
symbol is then a copy of the prompt's own tokens, which is shorter and easier to learn:

    if Mara has a licence , she is not grounded
    has licence( Mara) -> ~ grounded( Mara)
"""

import re

from logictrack_vllm.audit.model import Message
from logictrack_vllm.audit.translation.shape import is_constant, rename
from logictrack_vllm.audit.translation.words import Word, Words
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.text import to_text

VERSION = 1
"""An adapter records it, since it understands only the shorthand that it was trained on."""
SIGNS = {"forall": "@", "exists": "?", "not": "~", "and": "&", "or": "|", "xor": "^"}
_KEYWORDS = {sign: keyword for keyword, sign in SIGNS.items()}


def prompt(words: Words) -> list[Message]:
    """The empty system message keeps a chat template from adding a long one of its own."""
    task = " ".join(map(shown, words))
    return [Message(role="system", content=""), Message(role="user", content=task)]


def shown(word: Word) -> str:
    return _titled(word.text) if word.name else word.text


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
