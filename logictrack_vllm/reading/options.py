"""The options of a multiple-choice question: which lines they are, and what each one states."""

from collections.abc import Sequence

from logictrack_vllm.english.words import AUXILIARY, as_sentence, pattern
from logictrack_vllm.reading.asides import why_aside
from logictrack_vllm.reading.pieces import Kind, Piece
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.reading.questions import asks, is_pointer, may_ask

_VERDICT = pattern(
    r"""(?:true|false|unknown|uncertain|yes|no|maybe|(?:in)?valid|not\senough\sinformation
    |can(?:not|'t)\s(?:be\sdetermined|tell|say)) (?:[.!]?$|,)"""
)
_WHICH = pattern(r"\bwhich\b")
_ASKS_FOR_TRUTH = pattern(
    r"\b(?:true|correct|follows?|holds?|concluded?|infer(?:red)?)\b(?:\sfrom\s[\w\s]+)?\W*$"
)
_ASKS_FOR_SUBJECT = pattern(
    r"(?:who|which\sof\s\w+)\s(?P<predicate>(?!does)\w+s\s(?-i:[a-z]).*?)(?<!\sto)(?<!\sof)\?"
)
_IS_SENTENCE = pattern(rf"\s(?:{AUXILIARY})\b|\S\s\S+\s.*\.$")
_NOT_ENTAILMENT = pattern(
    r"""\b(?:false|incorrect|not|cannot|except|could|might|may|possibl[ey]|can\sbe\strue|if\strue
    |likely|best|weakens?|strengthens?|assum\w+)\b | n't"""
)
_ABOUT_OTHER_OPTIONS = pattern(
    r"\b(?:of\s(?:the\sabove|these|them)|^both|^neither$|(?-i:[A-Z])\s(?:and|n?or)\s(?-i:[A-Z])\b)"
)


def find_options(pieces: Sequence[Piece]) -> list[Piece]:
    """The pieces of a labelled list, or of a list that answers the question above it."""
    options = []
    question, has_premises = "", False
    for piece in pieces:
        listed = piece.line.item and question and not asks(piece.text)
        if piece.kind is Kind.OPTION or (listed and _answers(piece, question, has_premises)):
            options.append(piece)
        elif asks(piece.text) or may_ask(piece.text) or piece.kind is Kind.QUESTION:
            question = piece.text
        elif not why_aside(piece.text) and not is_pointer(question):
            question, has_premises = "", True
    return options


def _answers(item: Piece, question: str, has_premises: bool) -> bool:
    """A list under a question may also hold its premises."""
    if is_verdict(item.line.text):
        return True
    if item.line.letter:
        return bool(_WHICH.search(question)) or (has_premises and not is_pointer(question))
    return has_premises and bool(_WHICH.search(question))


def is_verdict(option: str) -> bool:
    return _VERDICT.match(option) is not None


def state_option(option: str, question: str) -> Statement:
    """An option that is a mere phrase, such as "Tom", states nothing without its question."""
    stands_alone = _IS_SENTENCE.search(option) or _ABOUT_OTHER_OPTIONS.search(option)
    if stands_alone or not question or _ASKS_FOR_TRUTH.search(question):
        return Statement(option)
    if match := _ASKS_FOR_SUBJECT.fullmatch(question):
        return Statement(as_sentence(f"{option.rstrip('.')} {match['predicate']}"), typed=option)
    return Statement(f"{question} {option}", typed=option)


def option_doubts(options: Sequence[str], question: str) -> list[str]:
    """The audit looks for the one option that follows, which is not what every question asks."""
    doubts = [
        f'The option "{option}" is about the other options.'
        for option in options
        if is_verdict(option) or _ABOUT_OTHER_OPTIONS.search(option)
    ]
    if _NOT_ENTAILMENT.search(question):
        doubts.append(f'"{question}" may not be asking for the option that follows.')
    return doubts
