"""The ways in which a chain, or a file's `gold`, words an answer."""

from collections.abc import Sequence

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.prose.phrases import phrase
from logictrack_vllm.audit.steps import Answer, read_answer
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.english.words import words

_LETTERED = phrase(r"(?:option )?\(?(?P<letter>[A-Z])(?:\)[.:]?|[.:]) (?P<text>.+)")
_CHOICE = phrase(r"(?:option )?\(?(?P<value>\w+)\)?(?:(?:[,:.]|(?<=\))) (?P<more>.+))?")
_CANNOT_TELL = r"""(?:(?:(?:it|this) )?can(?:not|'t) be (?:determined|known|decided|concluded)
    |(?:we )?can(?:not|'t) (?:tell|say|determine|know)|undetermined|indeterminate|unclear
    |(?:not enough|insufficient) information(?: to (?:tell|say|determine))?
    |impossible to (?:tell|say|determine))
    (?: (?:from|based on|with) the (?:given )?(?:information|premises)(?: given| provided)?)?"""
_UNKNOWN = phrase(rf"^(?:{_CANNOT_TELL}|(?:unknown|uncertain) \({_CANNOT_TELL}\))")


def worded_answer(text: str, ledger: Ledger) -> tuple[Answer, str | None] | None:
    """The answer, and what follows it. In "A) True" the letter only numbers the label."""
    text = text.strip('". ')
    if ledger.claim:
        lettered = _LETTERED.fullmatch(text)
        text = _UNKNOWN.sub(Label.UNKNOWN, lettered["text"] if lettered else text)
    if not ledger.claim and not ledger.options:
        answer = read_answer(text, ledger)
        return (answer, None) if answer else None
    choice = _CHOICE.fullmatch(text)
    answer = read_answer(choice["value"], ledger) if choice else None
    return (answer, choice["more"]) if choice and answer else None


def letter_of(sentence: str, ledger: Ledger) -> str | None:
    """Of a sentence that is an option and no more, such as "A) True" or "(B) Bo is red"."""
    if not (lettered := _LETTERED.fullmatch(sentence)):
        return None
    letter = lettered["letter"].upper()
    if ledger.claim:
        found = worded_answer(sentence, ledger)
        return letter if found and not found[1] else None
    said = words(lettered["text"])
    return letter if any((o.id, words(o.text)) == (letter, said) for o in ledger.options) else None


def is_listed(letters: Sequence[str | None], place: int) -> bool:
    """Options side by side are the question's own list, and choose nothing."""
    letter = letters[place]
    if letter is None:
        return False
    before, after = chr(ord(letter) - 1), chr(ord(letter) + 1)
    return before in letters[max(place - 1, 0) : place] or after in letters[place + 1 : place + 2]
