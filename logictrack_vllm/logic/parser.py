"""Text to formula, in the ASCII spelling or the Unicode one of FOLIO and ProverQA.

The bounds keep every recursive walk of a tree, ours and Z3's, far from the end of the stack.
They hold for the formula as we print it too, or a trace could not be read again.
"""

import datetime
import re
import unicodedata
from fractions import Fraction
from typing import cast

from lark import Lark, ParseTree, Token, Tree, UnexpectedCharacters, UnexpectedToken

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    FormulaError,
    Function,
    Node,
    Not,
    Number,
    Operator,
    Quantified,
    Quantifier,
    Relation,
    Term,
    Variable,
    Whole,
    constants,
    has_decimal_form,
    require_linear,
    walk,
)
from logictrack_vllm.logic.text import term_text, to_text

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


MAX_LENGTH = 20_000
MAX_NODES = 1_000
MAX_DEPTH = 100
MAX_QUANTIFIERS = 12
MAX_DIGITS = 30

_GRAMMAR = Lark.open("formula.lark", rel_to=__file__, parser="lalr", start="iff")
_MINUS_ONE = _GRAMMAR.parse("-1")

Scope = tuple[str, ...]


def parse(text: str) -> Formula:
    """Read one formula, or raise a `FormulaError` that names the cause and the place."""
    tree = _tree(text)
    formula = _formula(tree, ())
    _require_clear_scopes(tree, formula)
    _require_short(to_text(formula))
    return formula


def parse_typed(text: str) -> Formula:
    """`parse` for what a person or a model has just written: it also refuses likely slips.

    Stored formulas go to `parse`, so that a new refusal never makes an old file unreadable.
    """
    _require_short(text)
    refuse_misspellings(text)
    formula = parse(text)
    refuse_free_variables(formula)
    return formula


def parse_term(text: str) -> Term:
    """Read a thing, a number or a date, with the refusals of `parse_typed`."""
    _require_short(text)
    refuse_misspellings(text)
    term = _term(_tree(text), ())
    refuse_free_variables(term)
    _require_short(term_text(term))
    return term


def _tree(text: str) -> ParseTree:
    _require_short(text)
    if not text.strip():
        raise FormulaError("the formula is empty")
    # An accented name is one symbol however the keyboard composed it.
    text = unicodedata.normalize("NFC", text)
    try:
        tree = _GRAMMAR.parse(text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise FormulaError(_syntax_message(text, error)) from None
    _require_small(tree)
    return tree


def _require_short(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"the formula is longer than {MAX_LENGTH:,} characters")


def _syntax_message(text: str, error: UnexpectedCharacters | UnexpectedToken) -> str:
    position = error.pos_in_stream or 0
    if isinstance(error, UnexpectedCharacters):
        return f"unexpected {text[position]!r} {_place(position)}"
    if error.token.type != "$END":
        return f"unexpected {error.token.value!r} {_place(position)}"
    if text.count("(") > text.count(")"):
        return "a ')' is missing at the end of the formula"
    return f"the formula ends too early, after {text[position:].strip()!r}"


def _place(position: int) -> str:
    return f"at character {position + 1}"


def _refusal(cause: str, token: Token) -> FormulaError:
    return FormulaError(f"{cause}, {_place(token.start_pos or 0)}")


def _require_small(tree: ParseTree) -> None:
    pending, nodes = [(tree, 1)], 0
    while pending:
        tree, depth = pending.pop()
        # `forall x, y.` becomes one node and one level for each variable.
        size = len(_variables(tree)) if tree.data in ("quantified", "dotless") else 1
        nodes += size
        if depth > MAX_DEPTH:
            raise FormulaError(f"the formula nests or chains more than {MAX_DEPTH} operators")
        if nodes > MAX_NODES:
            raise FormulaError(f"the formula has more than {MAX_NODES:,} parts")
        pending += [(branch, depth + size) for branch in _branches(tree)]
        # `-a` becomes `-1 * a`.
        if tree.data == "negative" and _branches(tree)[0].data != "number":
            pending.append((_MINUS_ONE, depth + 1))


def _require_clear_scopes(tree: ParseTree, formula: Formula) -> None:
    """Whoever writes `∀x A(x) → B(x)` does not mean the second x to be somebody's name."""
    names = constants(formula)
    for dotless in tree.find_data("dotless"):
        for name in filter(names.__contains__, _variables(dotless)):
            cause = f"{name!r} is used outside its quantifier: put a dot or brackets after it"
            raise _refusal(cause, _token(dotless))


def _token(tree: ParseTree) -> Token:
    """Each rule of the grammar keeps one token: its operator, name or numeral."""
    return next(child for child in tree.children if isinstance(child, Token))


def _branches(tree: ParseTree) -> list[ParseTree]:
    return [c for c in tree.children if isinstance(c, Tree) and c.data != "variables"]


def _variables(quantified: ParseTree) -> Scope:
    return tuple(map(str, cast(ParseTree, quantified.children[1]).children))


def _formula(tree: ParseTree, scope: Scope) -> Formula:
    token, branches = _token(tree), _branches(tree)
    match tree.data:
        case "compound":
            left, right = branches
            return Compound(Connective[token.type], _formula(left, scope), _formula(right, scope))
        case "negation":
            return Not(_formula(branches[0], scope))
        case "quantified" | "dotless":
            return _quantified(token, _variables(tree), branches[0], scope)
        case "compared":
            return Comparison(Relation[token.type], *_terms(branches, scope))
        case "whole":
            return Whole(_term(branches[0], scope))
        case "application":
            return _atom(token, _terms(branches, scope), scope)
    raise _refusal(f"expected a statement, but {token.value!r} gives a number", token)


def _quantified(token: Token, variables: Scope, body: ParseTree, scope: Scope) -> Formula:
    if len(scope + variables) > MAX_QUANTIFIERS:
        raise _refusal(f"more than {MAX_QUANTIFIERS} quantifiers are nested", token)
    formula = _formula(body, scope + variables)
    for variable in reversed(variables):
        formula = Quantified(Quantifier[token.type], variable, formula)
    return formula


def _atom(name: Token, args: tuple[Term, ...], scope: Scope) -> Atom:
    if not args and name in scope:
        raise _refusal(f"expected a statement, but {name.value!r} is a variable", name)
    # Read as an ordinary proposition, `false` could be true.
    if not args and name.lower() in ("true", "false"):
        raise _refusal(f"{name.value!r} is not a statement: write 0 = 0 or 0 = 1", name)
    return Atom(name.value, args)


def _terms(trees: list[ParseTree], scope: Scope) -> tuple[Term, ...]:
    return tuple(_term(tree, scope) for tree in trees)


def _term(tree: ParseTree, scope: Scope) -> Term:
    token, branches = _token(tree), _branches(tree)
    match tree.data:
        case "application" if not branches and token in scope:
            return Variable(token.value)
        case "application":
            return Function(token.value, _terms(branches, scope))
        case "number":
            return _numeral(token)
        case "date":
            return _date(token)
        case "negative":
            return _negative(_term(branches[0], scope))
        case "arithmetic":
            return _arithmetic(token, *_terms(branches, scope))
    raise _refusal(f"expected a thing or a number, but {token.value!r} gives a statement", token)


def _numeral(token: Token) -> Number:
    if len(token.replace(".", "")) > MAX_DIGITS:
        raise _refusal(f"a number has more than {MAX_DIGITS} digits", token)
    return Number(Fraction(token))


def _date(token: Token) -> Date:
    try:
        return Date.of(datetime.date.fromisoformat(token.value))
    except ValueError:
        cause = f"the calendar has no {token.value} (year-month-day; to subtract, add spaces)"
        raise _refusal(cause, token) from None


def _negative(term: Term) -> Term:
    if isinstance(term, Number) and not isinstance(term, Date):
        return Number(-term.value)
    return Arithmetic(Operator.TIMES, Number(Fraction(-1)), term)


def _arithmetic(token: Token, left: Term, right: Term) -> Term:
    term = Arithmetic(Operator[token.type], left, right)
    try:
        require_linear(term)
    except FormulaError as error:
        raise _refusal(str(error), token) from None
    match term:
        # Folded into a number, a divided date would escape its refusal.
        case Arithmetic(left=Date()) | Arithmetic(right=Date()):
            return term
        # A number that has no decimal form is printed as `1/3`, and must read back as itself.
        case Arithmetic(Operator.DIVIDE, Number(top), Number(bottom)) if _is_fraction(top, bottom):
            return Number(top / bottom)
    return term


def _is_fraction(top: Fraction, bottom: Fraction) -> bool:
    value = top / bottom
    return bottom == value.denominator and not has_decimal_form(value)
