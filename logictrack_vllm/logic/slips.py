"""Slips that the grammar would read as something else: `yo-yo` is a subtraction, and makes 0."""

import re

from logictrack_vllm.logic.formula import FormulaError, Function, Node, walk

_LETTER = r"[\w\u0300-\u036f\u0900-\u0eff]"
_START = rf"(?<!{_LETTER})"

_DATE = re.compile(rf"{_START}\d{{4}}-\d\d-\d\d(?!\.?\d)")
_SLOPPY_DATE = re.compile(
    rf"""{_START}(?<!\d\.)(
        \d{{4}} ([-/.]) \d\d? \2 \d\d?
        | \d\d? ([-/.]) \d\d? \3 \d{{4}}
        | \d\d? / \d\d? / \d\d
        | (19|20)\d\d - (0[1-9]|1[0-2])
    )(?!\.?\d)""",
    re.VERBOSE,
)
# Groups of two are the Indian way: 1,00,000.
_THOUSANDS = re.compile(rf"{_START}(?<!\d\.)\d{{1,3}}(,\d\d){{0,9}}(,\d{{3}})+(?!\d)")
_HYPHENATED = re.compile(rf"{_START}{_LETTER}+(-{_LETTER}+)+")
_BINDER = re.compile(rf"(?:\b(?:forall|exists)\b|[∀∃])\s*({_LETTER}+(?:\s*,\s*{_LETTER}+)*)")
# With more digits it is a name: FOLIO spells years as y1984.
_VARIABLE = re.compile(r"[u-z](_?\d\d?)?")


def refuse_misspellings(text: str) -> None:
    """Looks at the text, since spaces tell the readings apart and the tree keeps none."""
    text = _DATE.sub(" ", text)
    if found := _SLOPPY_DATE.search(text):
        raise FormulaError(
            f"{found[0]!r} is not read as a date: write the year, month and day, as in "
            "2027-02-15, or put spaces around the signs if it is arithmetic"
        )
    if found := _THOUSANDS.search(text):
        raise FormulaError(
            f"the comma in {found[0]!r} would split the number: write "
            f"{found[0].replace(',', '')}, or put a space after the comma between two numbers"
        )
    bound = {name.strip() for names in _BINDER.findall(text) for name in names.split(",")}
    for found in _HYPHENATED.finditer(text):
        if _is_name(found[0].split("-"), bound, applied=text.startswith("(", found.end())):
            raise FormulaError(
                f"the hyphen in {found[0]!r} is a minus sign: write a name with '_' and a letter "
                f"first, as in {_as_name(found[0])}, or put spaces around '-' to subtract"
            )


def refuse_free_variables(node: Node) -> None:
    """`dog(x) -> animal(x)` is meant as a rule, but would be about someone called x."""
    for part in walk(node):
        if isinstance(part, Function) and not part.args and _VARIABLE.fullmatch(part.name):
            raise FormulaError(
                f"no quantifier binds {part.name!r}: put 'forall {part.name}.' or "
                f"'exists {part.name}.' before it, or use a longer name if it is one thing"
            )


def _is_name(parts: list[str], bound: set[str], applied: bool) -> bool:
    # `100-discount(x)` is a subtraction, where `5-star` and `non-member(x)` are names.
    if applied and parts[0].isdigit():
        parts = parts[:-1]
    return not all(part.isdigit() or part in bound for part in parts)


def _as_name(hyphenated: str) -> str:
    name = hyphenated.replace("-", "_")
    return f"n{name}" if name[0].isdigit() else name
