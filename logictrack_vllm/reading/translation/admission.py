"""From the formula that a model wrote to one that the problem may use, or to an objection."""

from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.shape import symbols
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.translation.glossary import Glossary
from logictrack_vllm.reading.translation.guards import is_checkable, objection
from logictrack_vllm.reading.translation.spelling import respell
from logictrack_vllm.reading.translation.words import split


def checked(formula: Formula, text: str, glossary: Glossary, *, guarded: bool = True) -> Formula:
    """The formula in the glossary's symbols, or a `FormulaError` with the objection.

    `guarded` is off only to measure what the phrasing guard buys.
    """
    words = split(text)
    if not is_checkable(words, formula):
        raise FormulaError("it is too long, or a name in it is blank")
    formula = glossary.spelled_out(formula, text)
    refusal = objection(words, formula)
    needs_respelling = refusal or any(not symbol.name.islower() for symbol in symbols(formula))
    if needs_respelling and (respelled := respell(words, formula)) != formula:
        formula, refusal = respelled, objection(words, respelled)
    if guarded and refusal:
        raise FormulaError(refusal)
    return admitted(formula, text, glossary)


def admitted(formula: Formula, text: str, glossary: Glossary) -> Formula:
    """The part of `checked` that depends on the other sentences."""
    formula = glossary.adopt(formula)
    if homonym := glossary.homonym(formula, text):
        raise FormulaError(f'"{homonym}" would mean both what someone is and what they do')
    # What is shown must read back as what is proved, even if a constant is called `x`.
    if parse(to_text(formula)) != formula:
        raise FormulaError("a name in it is also a variable")
    glossary.check_sorts(formula)
    return formula
