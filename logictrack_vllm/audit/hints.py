"""Which lines of the ledger give the next step of a proof. No model is involved."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice, product

from logictrack_vllm.audit.citations import MAX_CITED, is_rule
from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.logic.formula import (
    Atom,
    Formula,
    FormulaError,
    Function,
    Node,
    Not,
    Variable,
    constants,
    predicates,
    rewrite,
    walk,
)
from logictrack_vllm.logic.pool import SolverError, SolverPool, Undecided, Unsatisfiable

_MAX_ATOMS_A_RULE = 24


async def next_lines(pool: SolverPool, ledger: Ledger, seconds: float) -> tuple[str, ...]:
    """The lines for one step toward the claim, its negation or an option, whichever follows.

    There are none if nothing follows, since to say so would give the answer away, and none if the
    solver fails or needs more than `seconds` in all.
    """
    if ledger.obstacle or ledger.settled:
        return ()
    with suppress(SolverError, FormulaError, TimeoutError):
        async with asyncio.timeout(seconds):
            for goal in _goals(ledger):
                if core := await _core(pool, ledger.trusted, goal):
                    return (await _Proof(pool, ledger, goal).next_step(core))[:MAX_CITED]
    return ()


class _Proof:
    def __init__(self, pool: SolverPool, ledger: Ledger, goal: Formula) -> None:
        self._pool = pool
        self._goal = goal
        self._lines = ledger.trusted
        self._steps = ledger.trusted.keys() - ledger.given.keys()
        self._facts = {name for name, line in self._lines.items() if not is_rule(line)}

    async def next_step(self, core: tuple[str, ...]) -> tuple[str, ...]:
        rules = await self._rules_still_needed(core)
        proof = await self._prove(self._facts | set(rules), self._goal) or core
        applied = await self._apply_one(rules, proof)
        return applied or (self._join_two(rules) if len(rules) > 1 else proof)

    async def _rules_still_needed(self, core: tuple[str, ...]) -> list[str]:
        """Z3's core may start again from the premises, so those that steps have replaced go."""
        kept = self._facts | self._steps | set(core)
        rules = [name for name in self._lines if name in kept - self._facts]
        for rule in rules:
            if await self._prove(kept - {rule}, self._goal):
                kept.remove(rule)
        return [rule for rule in rules if rule in kept]

    async def _apply_one(self, rules: list[str], proof: tuple[str, ...]) -> tuple[str, ...]:
        """A rule and the facts on which it gives a new fact, if possible one that replaces it."""
        things = constants(self._goal).union(*(constants(self._lines[name]) for name in proof))
        fallback: tuple[str, ...] = ()
        for rule in rules:
            rest = self._pick({*self._facts, *rules} - {rule})
            for fact, uses in (await self._new_facts(rule, sorted(things))).items():
                if await _core(self._pool, rest | {"new": fact}, self._goal):
                    return uses
                fallback = fallback or uses
        return fallback

    async def _new_facts(self, rule: str, things: list[str]) -> dict[Formula, tuple[str, ...]]:
        """What one use of the rule adds to the facts, with the lines for each."""
        found = {}
        for literal in _literals(self._lines[rule], things):
            uses = await self._prove(self._facts | {rule}, literal)
            if uses and not await self._prove(self._facts, literal):
                found[literal] = uses
        return {
            literal: uses
            for literal, uses in found.items()
            if not any(set(fewer) < set(uses) for fewer in found.values())
        }

    def _join_two(self, rules: list[str]) -> tuple[str, ...]:
        """Where no fact comes next, as in a syllogism: two rules with a term to eliminate."""
        for first, second in combinations(rules, 2):
            shared = predicates(self._lines[first]) & predicates(self._lines[second])
            if shared - predicates(self._goal):
                return first, second
        return tuple(rules[:2])

    async def _prove(self, names: set[str], formula: Formula) -> tuple[str, ...]:
        return await _core(self._pool, self._pick(names), formula)

    def _pick(self, names: set[str]) -> Lines:
        return {name: line for name, line in self._lines.items() if name in names}


def _goals(ledger: Ledger) -> list[Formula]:
    if ledger.claim and ledger.claim.formula:
        return [ledger.claim.formula, Not(ledger.claim.formula)]
    stated = [step.formula for step in ledger.steps if step.status.proved]
    return [each.formula for each in ledger.options if each.formula and each.formula not in stated]


async def _core(pool: SolverPool, lines: Lines, goal: Formula) -> tuple[str, ...]:
    """The lines that entail the goal, or none if they do not."""
    match await pool.check(lines | {"goal": Not(goal)}, scenario=False):
        case Unsatisfiable(core=core):
            return tuple(name for name in core if name != "goal")
        case Undecided(reason=reason):
            raise SolverError(reason)
    return ()


def _literals(rule: Formula, things: list[str]) -> Iterator[Formula]:
    """What the rule could affirm or deny of the things, its conclusion first."""
    atoms = dict.fromkeys(node for node in walk(rule) if isinstance(node, Atom))
    ground = (instance for atom in reversed(atoms) for instance in _instances(atom, things))
    for atom in islice(ground, _MAX_ATOMS_A_RULE):
        yield from (atom, Not(atom))


def _instances(atom: Atom, things: list[str]) -> Iterator[Atom]:
    variables = list(dict.fromkeys(node for node in walk(atom) if isinstance(node, Variable)))
    for chosen in product(map(Function, things), repeat=len(variables)):
        yield _substituted(atom, dict(zip(variables, chosen, strict=True)))


def _substituted(atom: Atom, values: dict[Node, Node]) -> Atom:
    return rewrite(atom, lambda node: values.get(node, node))
