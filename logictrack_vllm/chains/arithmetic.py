"""Sums that a sentence writes out in figures, such as `57 + 18 = 75`. No model is involved."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from logictrack_vllm.english.tokens import CURRENCIES, PREPOSITION, THOUSANDS
from logictrack_vllm.logic.formula import FormulaError, fixed_value
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.text import number_text

_ORDERS: dict[str, Callable[[Fraction, Fraction], bool]] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    "≤": operator.le,
    ">=": operator.ge,
    "≥": operator.ge,
    "!=": operator.ne,
    "≠": operator.ne,
}
_NUMBER = rf"[$£€]?(?:{THOUSANDS}(?!\d)|\d+)(?:\.\d+)?+%?"
_OPERAND = rf"(?:-?\( ?)*+-?{_NUMBER}(?:\^\d\d?)?+(?: ?\))*+"
_SIDE = rf"{_OPERAND}(?:(?: ?[-–+×·/÷] ?|(?<=%) of ){_OPERAND})*+"
_RELATION = re.compile(r" ?([<>!]=|[=<>≤≥≠≈]) ?")
_SUM = re.compile(rf"{_SIDE}(?:{_RELATION.pattern}{_SIDE})*+")
# With these beside it, a sum is only the end of a longer one: "x + 2 = 5", "7 ÷ 2 = 3 r 1".
_GOES_BACK = re.compile(
    r"(?:[-–+×·*/÷^√] ?|\w|\d[:.,]|\d[%)]* (?:\w+ )?|\b(?:half|twice|(?:half|third|root) of) )$"
)
_GOES_ON = re.compile(
    r"[\w^!²³]|[:.,]\d| ?[-+×·*/÷^]"
    rf"|(?! (?:{PREPOSITION}) ) ?(?:\(?[^\W\d]+\.? )?(?:[-–+×·*/÷(] ?)?[$£€]?\d"
)
_SCALED = re.compile(r" ?(?:hundred|thousand|[mb]illion|percent|dozen)\b")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}")
_PER_CENT_OFF = re.compile(r"\d ?[-–+] ?[\d.]+%(?! ?[×·]| of )")
"""In "$100 - 20% = $80" the share is of what stands before it."""
_DIVISOR = re.compile(r"(÷ ?|/ )(-?[\d.]+/[\d.]+(?![\d.%^])|[\d.]+% of [\d.]+(?![\d.%^]))")
"""In "6 ÷ 2/3" the fraction is one number, and so is a share of something."""
_NEAR = 24
_ROUGHLY = Fraction(1, 20)


@dataclass(frozen=True)
class Sum:
    """`fault` says what is wrong with it. `span` is its place in the sentence."""

    text: str
    span: tuple[int, int]
    fault: str | None

    @property
    def values(self) -> set[Fraction]:
        """Of its sides."""
        return set(map(_value, _RELATION.split(self.text)[::2]))


def sums(sentence: str) -> Iterator[Sum]:
    """One that may be part of something longer is left out, for a model to read."""
    found = [each for each in _SUM.finditer(sentence) if _RELATION.search(each[0])]
    found = [each for each in found if not (_DATE.search(each[0]) or _PER_CENT_OFF.search(each[0]))]
    rest = without(sentence, [each.span() for each in found])
    for each in found:
        start, end = each.span()
        is_part = (
            _GOES_BACK.search(rest[max(start - _NEAR, 0) : start])
            or _GOES_ON.match(rest, end)
            or _SCALED.match(rest, end)
        )
        if is_part or len(CURRENCIES.keys() & each[0]) > 1:
            continue
        text = _balanced(each[0])
        try:
            fault = _fault(text)
        except (FormulaError, ZeroDivisionError):
            continue
        yield Sum(text, (start, end), fault)


def without(sentence: str, spans: list[tuple[int, int]]) -> str:
    """The rest of the sentence, with each character in its place."""
    for start, end in spans:
        sentence = f"{sentence[:start]}{'…' * (end - start)}{sentence[end:]}"
    return sentence


def _balanced(text: str) -> str:
    """Without the sentence's own brackets."""
    if text.count("(") > text.count(")"):
        return text.removeprefix("(").strip()
    if text.count(")") > text.count("("):
        return text.removesuffix(")").strip()
    opens_before = "(" in (first := _RELATION.split(text)[0]) and ")" not in first
    return text[1:-1].strip() if opens_before else text


def _fault(text: str) -> str | None:
    parts = _RELATION.split(text)
    values = {side: _value(side) for side in parts[::2]}
    for (left, right), relation in zip(pairwise(parts[::2]), parts[1::2], strict=True):
        if relation in _ORDERS:
            if not _ORDERS[relation](values[left], values[right]):
                return f"{left} {relation} {right} is false"
        elif not _is_equal(left, right, roughly=relation == "≈"):
            if re.fullmatch(_NUMBER, left) and re.fullmatch(_NUMBER, right):
                raise FormulaError("two bare numbers may be a label and a value, or in two units")
            worked = right if re.fullmatch(_NUMBER, left) else left
            exact = number_text(values[worked])
            return (
                f"{worked} is {f'about {float(values[worked]):.4g}' if exact == worked else exact}"
            )
    return None


def _is_equal(left: str, right: str, *, roughly: bool) -> bool:
    """A result may be rounded, though not far off, and `0.25 × 100 = 25%` is how people write."""
    exact = _value(left)
    for said in {right, right.removesuffix("%") if re.search(r"[×·] ?100\b", left) else right}:
        error = abs(exact - _value(said))
        if decimals := re.fullmatch(r"-?[$£€]?[\d,]+(?:\.(\d+))?(%?)", said):
            unit = Fraction(1, 10 ** (len(decimals[1] or "") + 2 * len(decimals[2])))
            is_near = (decimals[1] or decimals[2]) and error <= _ROUGHLY * abs(exact)
            if (is_near or roughly) and error <= unit / 2:
                return True
        if error <= _ROUGHLY * abs(exact) * roughly:
            return True
    return False


def _value(side: str) -> Fraction:
    text = re.sub(r"[$£€,]", "", side).replace("·", "×").replace("–", "-")
    text = _DIVISOR.sub(r"\1(\2)", text).replace(" of ", " × ")
    text = re.sub(r"([\d.]+)%", r"(\1 / 100)", text)
    text = re.sub(r"([\d.]+)\^(\d+)", lambda m: f"({' × '.join(['1', *[m[1]] * int(m[2])])})", text)
    value = fixed_value(parse_term(re.sub(r"(?<=[\d)])([-+×/÷])", r" \1 ", text)))
    if value is None:
        raise ZeroDivisionError
    return value
