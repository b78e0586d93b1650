"""Checking remarks that name a topic and no sentence, such as "nothing is said of Bo's colour".

Each is checked against everything that could make it false. Where we cannot list that, it is
undecided.
"""

import tomllib
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from logictrack_vllm.audit.citations import is_rule
from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.prose.claims import Claim, Kind
from logictrack_vllm.audit.prose.remarks import contradicted_by, proof, stated_in
from logictrack_vllm.audit.prose.report import Finding
from logictrack_vllm.audit.prose.uses import ITS_SUBJECT
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.english.words import content_words, stems, words
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Function,
    Not,
    Quantified,
    Quantifier,
    Variable,
    constants,
    rewrite,
    walk,
)
from logictrack_vllm.logic.pool import SolverError, SolverPool

QUALITIES = {
    name: frozenset(each["values"].split())
    for each in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["quality"]
    for name in each["names"].split()
}
_MAX_ATOMS = 100
_HOLDS = Verdict(StepStatus.VERIFIED)
_FOREIGN = Verdict(StepStatus.UNTRANSLATABLE, "it is not in the problem's words")


class Topics:
    def __init__(self, pool: SolverPool, ledger: Ledger) -> None:
        self._pool = pool
        self._texts = [each.text for each in ledger.premises]
        self._given: Lines = ledger.given
        self._nodes = [node for line in self._given.values() for node in walk(line)]
        self._things = sorted(set[str]().union(*map(constants, self._given.values())))
        self._arities = {each.name: len(each.args) for each in self._nodes if type(each) is Atom}

    async def verdict(
        self, claim: Claim, earlier: Sequence[Finding], formula: Formula | None
    ) -> Verdict:
        """`formula` is that of a claim that is a sentence."""
        match claim.kind:
            case Kind.UNLINKED:
                return self._unlinked(claim.text)
            case Kind.UNRELATED:
                return await self._unrelated(claim.text)
            case Kind.SILENT:
                return await self._silent(claim.text)
            case Kind.EXHAUSTED:
                said = _facts(each for each in earlier if each.kind.asserts)
                return await self._exhausted(self._thing(claim.text), said)
            case Kind.ONLY if formula and not is_rule(formula):
                return await self._exhausted(_subject(formula), [formula])
            case Kind.MET | Kind.UNMET:
                return await self._used(claim, earlier)
        return Verdict(StepStatus.UNDECIDED, 'we cannot tell what "only" leaves out')

    def _thing(self, text: str) -> str | None:
        """The constant that has the same words as this noun phrase."""
        return next(
            (each for each in self._things if set(words(each)) == content_words(text)), None
        )

    async def _silent(self, text: str) -> Verdict:
        """Of "Bo's colour": all that is settled of Bo is known to be about something else."""
        owner, _, quality = text.partition("'s ")
        if not (thing := self._thing(owner)):
            return _FOREIGN
        others = frozenset[str]().union(*QUALITIES.values()) - QUALITIES[quality]
        atoms = [each for each in self._atoms(thing) if each.name not in others or each.args[1:]]
        settled = await self._settled(atoms)
        for atom, uses in settled.items():
            if atom.name in QUALITIES[quality]:
                return contradicted_by(uses)
        return _unless(settled)

    async def _exhausted(self, thing: str | None, said: Iterable[Formula]) -> Verdict:
        """Nothing is settled of the thing but the facts that were `said`."""
        if not thing:
            return _FOREIGN
        known = {node for each in said for node in walk(each)}
        settled = await self._settled([each for each in self._atoms(thing) if each not in known])
        for atom in settled:
            for fact in (atom, Not(atom)):
                if uses := await stated_in(self._pool, self._given, fact):
                    return contradicted_by(uses)
        return _unless(settled)

    def _unlinked(self, text: str) -> Verdict:
        """This is about words, and holds only of the problem's own: another may be a synonym."""
        premises, terms = [stems(each) for each in self._texts], stems(text)
        if len(terms) < 2 or not terms <= set[str]().union(*premises):
            return _FOREIGN
        if any(terms <= premise for premise in premises):
            return Verdict(StepStatus.UNDECIDED, "one premise has both of its words")
        return _HOLDS

    async def _unrelated(self, text: str) -> Verdict:
        """They are unlinked, and a thing could have both, either one or neither."""
        names = text.split(" and ")
        if (verdict := self._unlinked(text)) != _HOLDS:
            return verdict
        if any(self._arities.get(name) != 1 for name in names):
            return _FOREIGN
        atoms = [Atom(name, (Variable("x"),)) for name in names]
        literals: list[list[Formula]] = [[each, Not(each)] for each in atoms]
        for left, right in product(*literals):
            rule = Quantified(Quantifier.FORALL, "x", Compound(Connective.IMPLIES, left, right))
            if uses := await proof(self._pool, self._given, rule):
                return contradicted_by(uses)
        return _HOLDS

    async def _used(self, claim: Claim, earlier: Sequence[Finding]) -> Verdict:
        """Which rule is meant, and of whom, is our guess. So a mismatch is not called a fault.

        A rule that "does not apply" must apply to nobody that the chain has spoken of.
        """
        subjects = [_subject(each) for each in _facts(earlier)]
        things = subjects[-1:] if claim.kind is Kind.MET else subjects or [*self._things]
        if claim.text != ITS_SUBJECT:
            things = [self._thing(claim.text)]
        rule = self._last_rule(claim, earlier)
        conditions = [_condition(rule, thing) for thing in dict.fromkeys(things)]
        proofs = [await proof(self._pool, self._given, each) for each in conditions if each]
        is_met = [each is not None for each in proofs]
        if conditions and is_met == [claim.kind is Kind.MET] * len(conditions):
            return Verdict(StepStatus.VERIFIED, None, proofs[0] or ())
        return Verdict(StepStatus.UNDECIDED, "that is not so of the last rule that it names")

    def _last_rule(self, claim: Claim, earlier: Sequence[Finding]) -> Formula | None:
        named: list[Formula | None] = []
        for each in earlier:
            named += map(self._given.get, each.cited)
            named += [each.formula] if each.kind.asserts else []
        named += map(self._given.get, claim.cited)
        return next((each for each in reversed(named) if each and is_rule(each)), None)

    def _atoms(self, thing: str) -> list[Atom]:
        """All that the problem's symbols can say of it."""
        count = sum(len(self._things) ** arity for arity in self._arities.values())
        has_terms = any(
            isinstance(each, Comparison) or (isinstance(each, Function) and each.args)
            for each in self._nodes
        )
        if has_terms or count > _MAX_ATOMS * len(self._things):
            raise SolverError(f"too much could be said of {thing}")
        return [
            Atom(name, tuple(map(Function, args)))
            for name, arity in self._arities.items()
            for args in product(self._things, repeat=arity)
            if thing in args or not args
        ]

    async def _settled(self, atoms: Iterable[Atom]) -> dict[Atom, tuple[str, ...]]:
        settled = {}
        for atom in atoms:
            decision = await decide(self._pool, self._given, atom, scenarios=False)
            if decision.result is Result.UNDECIDED:
                raise SolverError(decision.reason)
            if decision.result is not Result.UNKNOWN:
                settled[atom] = decision.uses
        return settled


def _facts(findings: Iterable[Finding]) -> list[Formula]:
    return [each.formula for each in findings if each.formula and not is_rule(each.formula)]


def _subject(fact: Formula) -> str | None:
    return next((each.name for each in walk(fact) if isinstance(each, Function)), None)


def _condition(rule: Formula | None, thing: str | None) -> Formula | None:
    match rule:
        case Compound(Connective.IMPLIES, condition, _) if thing in constants(rule):
            return condition
        case Quantified(Quantifier.FORALL, name, Compound(Connective.IMPLIES, left, _)) if thing:
            return rewrite(left, lambda node: Function(thing) if node == Variable(name) else node)
    return None


def _unless(settled: Iterable[Atom]) -> Verdict:
    if names := ", ".join(sorted({each.name for each in settled})):
        return Verdict(StepStatus.UNDECIDED, f"the premises also settle {names}, which may count")
    return _HOLDS
