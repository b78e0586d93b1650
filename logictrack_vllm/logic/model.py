"""Values read out of a Z3 model."""

from fractions import Fraction

import z3

from logictrack_vllm.logic.formula import Atom, Comparison, Date, Function, Node, Number
from logictrack_vllm.logic.scenario import Topic
from logictrack_vllm.logic.smtlib import SORT_NAMES, symbol_names
from logictrack_vllm.logic.sorts import Signature, Sort, Symbol

_TRUTHS = {z3.Z3_L_TRUE: True, z3.Z3_L_FALSE: False}


class Model:
    """Borrows the context and the model: it must not outlive them, nor leave their thread."""

    def __init__(self, context: z3.ContextObj, model: z3.ModelObj, signature: Signature) -> None:
        self._context = context
        self._model = model
        self._declarations = signature.symbols
        self._names = symbol_names(signature)
        self._built: dict[Node, z3.Ast] = {}
        thing = z3.Z3_mk_string_symbol(context, SORT_NAMES[Sort.THING])
        self._sorts = {
            Sort.THING: z3.Z3_mk_uninterpreted_sort(context, thing),
            Sort.NUMBER: z3.Z3_mk_real_sort(context),
            Sort.DATE: z3.Z3_mk_int_sort(context),
            Sort.TRUTH: z3.Z3_mk_bool_sort(context),
        }

    def evaluate(self, topic: Topic) -> bool | Fraction | None:
        value = (z3.Ast * 1)()
        if not z3.Z3_model_eval(self._context, self._model, self._ast(topic), True, value):
            return None
        if not isinstance(topic, Function):
            return _TRUTHS.get(z3.Z3_get_bool_value(self._context, value[0]))
        if z3.Z3_is_numeral_ast(self._context, value[0]):
            return Fraction(z3.Z3_get_numeral_string(self._context, value[0]))
        return None

    def _ast(self, node: Node) -> z3.Ast:
        if node not in self._built:
            self._built[node] = self._build(node)
        return self._built[node]

    def _build(self, node: Node) -> z3.Ast:
        match node:
            case Number(value):
                sort = Sort.DATE if isinstance(node, Date) else Sort.NUMBER
                return z3.Z3_mk_numeral(self._context, str(value), self._sorts[sort])
            case Comparison(_, left, right):
                return z3.Z3_mk_eq(self._context, self._ast(left), self._ast(right))
            case Atom() | Function():
                args = (z3.Ast * len(node.args))(*map(self._ast, node.args))
                return z3.Z3_mk_app(self._context, self._declare(Symbol.of(node)), len(args), args)
        raise TypeError(f"{node} is not a ground term")

    def _declare(self, symbol: Symbol) -> z3.FuncDecl:
        """Z3 shares equal declarations, so this is the very one that the script made."""
        places, result = self._declarations[symbol]
        name = z3.Z3_mk_string_symbol(self._context, self._names[symbol])
        domain = (z3.Sort * symbol.arity)(*(self._sorts[sort] for sort in places))
        return z3.Z3_mk_func_decl(self._context, name, symbol.arity, domain, self._sorts[result])
