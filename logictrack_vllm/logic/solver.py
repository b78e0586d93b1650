"""One thread's Z3: a kept context, and a new solver for each check.

This uses Z3's C functions, because its Python objects free themselves on whichever thread collects
them. It never uses push and pop or `Z3_interrupt`: each has given wrong answers after a cancel.
"""

import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction

import z3

from logictrack_vllm.logic.check import (
    Outcome,
    Satisfiable,
    SolverError,
    Undecided,
    Unsatisfiable,
)
from logictrack_vllm.logic.dates import dating
from logictrack_vllm.logic.formula import Atom, Comparison, Date, Formula, Function, Node, Number
from logictrack_vllm.logic.grounding import MAX_GROUND_SIZE, few_things, ground_size, is_finite
from logictrack_vllm.logic.relevance import are_all_needed, are_separable, relevant
from logictrack_vllm.logic.scenario import Topic, describe, name_witnesses
from logictrack_vllm.logic.smtlib import SORT_NAMES, line_index, symbol_names, to_smtlib
from logictrack_vllm.logic.sorts import Signature, Sort, Symbol, has_amounts, infer_sorts

Parameters = Mapping[str, bool | int | float]

# Z3 can lose a short time-out, but never its count of steps. The rate is above a usual search's,
# so that the clock is the limit that normally ends one.
_STEPS_PER_SECOND = 20_000_000
_SETTLED_SECONDS = 0.002
_MAX_UINT = 2**32 - 1

# By default Z3 stops matching rules about 20 steps from the facts, and then times out.
_MATCH_DEEPLY: Parameters = {"qi.eager_threshold": 1e5, "qi.lazy_threshold": 1e5}
# Each instance takes about 4 KB.
_MATCH_SOME: Parameters = {**_MATCH_DEEPLY, "qi.max_instances": 20_000}
_BUILD_MODELS: Parameters = {"ematching": False}


def _limits(seconds: float) -> Parameters:
    return {
        "ctrl_c": False,
        "timeout": min(int(seconds * 1000) + 1, _MAX_UINT),
        "rlimit": min(int(seconds * _STEPS_PER_SECOND) + 1, _MAX_UINT),
    }


def _strategies(*, finite: bool) -> tuple[Parameters, ...]:
    """Deep matching is the fastest where it must end, and elsewhere fills memory.

    On "every person has a parent" it would list ancestors for ever, while building a model finds
    at once that one person will do. Capped matching then catches the proofs that this misses.
    """
    return (_MATCH_DEEPLY,) if finite else (_BUILD_MODELS, _MATCH_SOME)


_TRUTHS = {z3.Z3_L_TRUE: True, z3.Z3_L_FALSE: False}


class _Z3Model:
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


_CHECKS_PER_CONTEXT = 500
_SETTERS = {
    bool: z3.Z3_params_set_bool,
    int: z3.Z3_params_set_uint,
    float: z3.Z3_params_set_double,
}


def gave_up(timeout: float) -> Undecided:
    return Undecided(f"the solver found no answer within its time limit of {timeout:g} s")


def _too_large(size: int) -> Undecided:
    return Undecided(
        f"the problem is too large: its rules, applied to everything it names, "
        f"make {size:,} statements, and the limit is {MAX_GROUND_SIZE:,}"
    )


class CpuClock:
    """The time for which the thread that made it has worked since. Any thread may read it."""

    def __init__(self) -> None:
        # By the wall clock, a busy machine makes every check look slow. macOS has no other.
        self._clock = time.CLOCK_MONOTONIC
        if sys.platform == "linux":
            self._clock = time.pthread_getcpuclockid(threading.get_ident())
        self._start = time.clock_gettime(self._clock)

    @property
    def seconds(self) -> float:
        return time.clock_gettime(self._clock) - self._start


class Solver:
    """Only `interrupt` may be called from another thread."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._context: z3.ContextObj = None
        self._checks = 0
        self._lock = threading.Lock()
        self._searching: tuple[z3.SolverObj, CpuClock] | None = None
        self._interrupted = False

    def check(self, lines: Mapping[str, Formula], scenario: bool) -> Outcome:
        # A scenario has to fit every line.
        asserted = lines if scenario else relevant(lines)
        if len(asserted) < len(lines) and are_separable(lines.values()):
            lines = asserted
        formulas = name_witnesses(list(lines.values()))
        signature = infer_sorts(formulas)
        outcome = self._check(list(lines), asserted, formulas, signature, scenario)
        if isinstance(outcome, Unsatisfiable) and signature.has_dates:
            return self._standing_alone(lines, outcome)
        return outcome

    @property
    def interrupted(self) -> bool:
        """Whether the last search was cut short by `interrupt`."""
        return self._interrupted

    def interrupt(self) -> None:
        """Stop the search in progress. One that has only just begun is left alone, so repeat.

        Z3 would lose that interrupt, and then ignore every later one.
        """
        with self._lock, suppress(z3.Z3Exception):
            if self._searching and self._searching[1].seconds > _SETTLED_SECONDS:
                self._interrupted = True
                z3.Z3_solver_interrupt(self._context, self._searching[0])

    def close(self) -> None:
        """Free the context. A later check makes another."""
        if self._context is not None:
            z3.Z3_del_context(self._context)
        self._context, self._checks, self._interrupted = None, 0, False

    def _standing_alone(self, lines: Mapping[str, Formula], clash: Unsatisfiable) -> Unsatisfiable:
        """Z3 takes dates to be whole without a word, so its core may lack the lines that date them.

        `a > b` and `a < b + 1` clash only beside something like `b = 2027-02-15`.
        """
        if not any(has_amounts(lines[line]) for line in clash.core):
            return clash
        with_dates = dating(lines, clash.core)
        if with_dates == clash.core:
            return clash
        formulas = name_witnesses([lines[line] for line in clash.core])
        alone = self._check(clash.core, lines, formulas, infer_sorts(formulas), scenario=False)
        return clash if isinstance(alone, Unsatisfiable) else Unsatisfiable(with_dates)

    def _check(
        self,
        ids: Sequence[str],
        asserted: Mapping[str, Formula],
        formulas: Sequence[Formula],
        signature: Signature,
        scenario: bool,
    ) -> Outcome:
        """The lines that are not `asserted` only have their say in the sorts."""
        if (size := ground_size(formulas, signature)) > MAX_GROUND_SIZE:
            return _too_large(size)
        finite = is_finite(formulas, signature)
        left_out = {index for index, name in enumerate(ids) if name not in asserted}
        script = to_smtlib(
            formulas, signature, left_out, few_things(signature, size) if finite else ()
        )
        strategies = _strategies(finite=finite)
        seconds = self._timeout / len(strategies)
        with self._usable_context():
            for strategy in strategies:
                with self._solver(script, {**_limits(seconds), **strategy}) as solver:
                    answer = self._search(solver, seconds)
                    if answer == z3.Z3_L_FALSE:
                        return Unsatisfiable(self._minimal_core(solver, ids, asserted))
                    if answer == z3.Z3_L_TRUE:
                        facts = self._scenario(solver, formulas, signature) if scenario else ()
                        return Satisfiable(facts)
                if self._interrupted:
                    break
        return gave_up(self._timeout)

    @contextmanager
    def _usable_context(self) -> Iterator[None]:
        """A context keeps every term it has returned, and is not trusted after a mishap."""
        if self._interrupted or self._checks >= _CHECKS_PER_CONTEXT:
            self.close()
        if self._context is None:
            config = z3.Z3_mk_config()
            self._context = z3.Z3_mk_context(config)
            z3.Z3_del_config(config)
            # Z3's own handler exits the process. This one lives as long as we hold it.
            self._error_handler = z3.Z3_set_error_handler(self._context, z3.z3_error_handler)
        self._checks += 1
        try:
            yield
        except z3.Z3Exception as error:
            self.close()
            raise SolverError(f"Z3 failed: {error}") from None

    @contextmanager
    def _solver(self, script: str, parameters: Parameters) -> Iterator[z3.SolverObj]:
        solver = z3.Z3_mk_simple_solver(self._context)
        z3.Z3_solver_inc_ref(self._context, solver)
        try:
            self._configure(solver, parameters)
            z3.Z3_solver_from_string(self._context, solver, script)
            yield solver
        finally:
            z3.Z3_solver_dec_ref(self._context, solver)

    def _configure(self, solver: z3.SolverObj, parameters: Parameters) -> None:
        context = self._context
        params = z3.Z3_mk_params(context)
        z3.Z3_params_inc_ref(context, params)
        for name, value in parameters.items():
            _SETTERS[type(value)](context, params, z3.Z3_mk_string_symbol(context, name), value)
        z3.Z3_solver_set_params(context, solver, params)
        z3.Z3_params_dec_ref(context, params)

    @contextmanager
    def _interruptible(self, solver: z3.SolverObj) -> Iterator[None]:
        with self._lock:
            self._searching = solver, CpuClock()
        try:
            yield
        finally:
            with self._lock:
                self._searching = None

    def _search(self, solver: z3.SolverObj, seconds: float) -> int | None:
        """Z3's answer, or None if the search was cut short and so cannot be believed."""
        deadline = time.monotonic() + seconds
        with self._interruptible(solver):
            answer: int = z3.Z3_solver_check(self._context, solver)
        # A late `unsat` is sound: running out of time makes no clash.
        is_late = answer == z3.Z3_L_TRUE and time.monotonic() >= deadline
        return None if self._interrupted or is_late else answer

    def _minimal_core(
        self, solver: z3.SolverObj, ids: Sequence[str], lines: Mapping[str, Formula]
    ) -> tuple[str, ...]:
        """Z3 minimises a core with a search for each of its lines, which is seldom needed."""
        core = self._core(solver, ids)
        if are_all_needed({name: lines[name] for name in core}):
            return core
        self._configure(solver, {"core.minimize": True})
        with self._interruptible(solver):
            minimal = self._core(solver, ids)
        return core if self._interrupted else minimal

    def _core(self, solver: z3.SolverObj, ids: Sequence[str]) -> tuple[str, ...]:
        context = self._context
        core = z3.Z3_solver_get_unsat_core(context, solver)
        z3.Z3_ast_vector_inc_ref(context, core)
        size = z3.Z3_ast_vector_size(context, core)
        names = [
            z3.Z3_ast_to_string(context, z3.Z3_ast_vector_get(context, core, i))
            for i in range(size)
        ]
        z3.Z3_ast_vector_dec_ref(context, core)
        return tuple(ids[index] for index in sorted(map(line_index, names)))

    def _scenario(
        self, solver: z3.SolverObj, formulas: Sequence[Formula], signature: Signature
    ) -> tuple[Formula, ...]:
        model = z3.Z3_solver_get_model(self._context, solver)
        z3.Z3_model_inc_ref(self._context, model)
        try:
            return describe(formulas, signature, _Z3Model(self._context, model, signature).evaluate)
        finally:
            z3.Z3_model_dec_ref(self._context, model)
