import pytest

from logictrack_vllm.logic.formula import Atom, Variable
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.sorts import Sort, SortError, Symbol, infer_sorts


def infer(*texts):
    return infer_sorts(map(parse, texts))


def test_being_a_number_spreads_between_formulas():
    signature = infer("forall x, n. age(x) = n -> aged(x, n)", "aged(mara, limit)", "limit > 3")
    assert signature.variables == (Sort.THING, Sort.NUMBER)
    assert signature.symbols[Symbol("age", 1)] == ((Sort.THING,), Sort.NUMBER)
    assert signature.symbols[Symbol("mara", 0)].result is Sort.THING


def test_a_name_with_another_arity_is_another_symbol():
    signature = infer("manager(manager)", "manager(a, b)")
    assert {s.arity for s in signature.symbols if s.name == "manager"} == {0, 1, 2}


def test_a_symbol_cannot_be_both_predicate_and_function():
    with pytest.raises(SortError, match="'age'"):
        infer("age(mara)", "age(mara) > 3")


def test_an_unbound_variable_is_refused():
    with pytest.raises(SortError, match="'x'"):
        infer_sorts([Atom("p", (Variable("x"),))])
