"""One thread's Z3: a kept context, and a new solver for each check.

This uses Z3's C functions, because its Python objects free themselves on whichever thread collects
them. It never uses push and pop or `Z3_interrupt`: each has given wrong answers after a cancel.
"""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import z3

from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.model import Model
from logictrack_vllm.logic.outcome import (
    Outcome,
    Satisfiable,
    SolverError,
    Undecided,
    Unsatisfiable,
)
from logictrack_vllm.logic.scenario import describe
from logictrack_vllm.logic.size import MAX_GROUND_SIZE, ground_size
from logictrack_vllm.logic.smtlib import line_index, to_smtlib
from logictrack_vllm.logic.sorts import Signature, infer_sorts
from logictrack_vllm.logic.witnesses import name_witnesses

Parameters = Mapping[str, bool | int | float]

_CHECKS_PER_CONTEXT = 500
_STEPS_PER_SECOND = 20_000_000
_MAX_UINT = 2**32 - 1
_SETTERS = {
    bool: z3.Z3_params_set_bool,
    int: z3.Z3_params_set_uint,
    float: z3.Z3_params_set_double,
}
_COMMON: Parameters = {"ctrl_c": False, "core.minimize": True}
_MATCHING: Parameters = {
    "qi.eager_threshold": 1e5,
    "qi.lazy_threshold": 1e5,
    "qi.max_instances": 100_000,
}


def timed_out(timeout: float) -> Undecided:
    return Undecided(f"the solver ran past its time limit of {timeout:g} s")


class Solver:
    """Only `interrupt` may be called from another thread."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._context: z3.ContextObj = None
        self._checks = 0
        self._lock = threading.Lock()
        self._searching: z3.SolverObj = None
        self._interrupted = False

    def check(self, lines: Mapping[str, Formula], scenario: bool) -> Outcome:
        formulas = name_witnesses(list(lines.values()))
        signature = infer_sorts(formulas)
        if (size := ground_size(formulas, signature)) > MAX_GROUND_SIZE:
            return Undecided(
                f"the problem is too large: its rules, applied to everything it names, "
                f"make {size:,} statements, and the limit is {MAX_GROUND_SIZE:,}"
            )
        script = to_smtlib(formulas, signature)
        with self._fresh_context(), self._solver(script, _MATCHING) as solver:
            started = time.monotonic()
            answer = self._search(solver)
            if self._interrupted:
                return timed_out(self._timeout)
            if answer == z3.Z3_L_FALSE:
                return Unsatisfiable(self._core(solver, list(lines)))
            if time.monotonic() - started >= self._timeout:
                return timed_out(self._timeout)
            if answer == z3.Z3_L_TRUE:
                return Satisfiable(self._scenario(solver, formulas, signature) if scenario else ())
            reason = z3.Z3_solver_get_reason_unknown(self._context, solver)
            return Undecided(f"the solver gave up: {reason}")

    def interrupt(self) -> None:
        """Stop the search in progress. One that has not quite begun can miss it, so repeat."""
        with self._lock, suppress(z3.Z3Exception):
            if self._searching is not None:
                self._interrupted = True
                z3.Z3_solver_interrupt(self._context, self._searching)

    def close(self) -> None:
        """Free the context. A later check makes another."""
        if self._context is not None:
            z3.Z3_del_context(self._context)
        self._context, self._checks, self._interrupted = None, 0, False

    @contextmanager
    def _fresh_context(self) -> Iterator[None]:
        if self._context is None:
            config = z3.Z3_mk_config()
            self._context = z3.Z3_mk_context(config)
            z3.Z3_del_config(config)
            self._error_handler = z3.Z3_set_error_handler(self._context, z3.z3_error_handler)
        self._checks += 1
        try:
            yield
        except z3.Z3Exception as error:
            self.close()
            raise SolverError(f"Z3 failed: {error}") from None
        if self._interrupted or self._checks >= _CHECKS_PER_CONTEXT:
            self.close()

    @contextmanager
    def _solver(self, script: str, strategy: Parameters) -> Iterator[z3.SolverObj]:
        solver = z3.Z3_mk_simple_solver(self._context)
        z3.Z3_solver_inc_ref(self._context, solver)
        try:
            limits = {
                "timeout": min(int(self._timeout * 1000) + 1, _MAX_UINT),
                "rlimit": min(int(self._timeout * _STEPS_PER_SECOND) + 1, _MAX_UINT),
            }
            self._configure(solver, {**_COMMON, **limits, **strategy})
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

    def _search(self, solver: z3.SolverObj) -> int:
        with self._lock:
            self._searching = solver
        try:
            return int(z3.Z3_solver_check(self._context, solver))
        finally:
            with self._lock:
                self._searching = None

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
            return describe(formulas, signature, Model(self._context, model, signature).evaluate)
        finally:
            z3.Z3_model_dec_ref(self._context, model)
