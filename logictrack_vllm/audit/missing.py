"""The few facts that would settle a question which a rule set leaves open."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

from logictrack_vllm.audit.ledger import Ledger, Lines, lines_of
from logictrack_vllm.logic.check import Satisfiable, Unsatisfiable
from logictrack_vllm.logic.decision import Prover, Result, decide, only_value
from logictrack_vllm.logic.formula import (
    AnyNode,
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Not,
    Relation,
    Term,
    constants,
    rewrite,
)
from logictrack_vllm.logic.shape import (
    Symbol,
    consequence,
    generalised,
    is_ground,
    rename,
    said_of,
    symbols,
)
from logictrack_vllm.reading.problem import Policy

MAX_MISSING = 4
"""More can wait for the next turn, by when the answers may have made them needless."""
_MAX_CHECKS = 200
_MAX_INSTANCES = 8


async def missing(pool: Prover, ledger: Ledger, policy: Policy) -> dict[Symbol, str]:
    """Each fact with the id of a rule that needs it, for a claim or an amount that is Unknown."""
    asked = ledger.claim or ledger.quantity
    if not (asked and asked.formula):
        return {}
    goal: Node = asked.formula
    if ledger.quantity and isinstance(goal, Comparison):
        goal = goal.left
    search = _Search(pool, ledger, policy)
    found = {each: rule for each, rule in (await search.bearing_on(goal)).items() if each != goal}
    asking = await search.enough(list(found), goal) or list(found)
    return {each: found[each] for each in asking[:MAX_MISSING]}


class _Search:
    def __init__(self, pool: Prover, ledger: Ledger, policy: Policy) -> None:
        self._pool = pool
        self._lines = ledger.given
        self._glosses = policy.glossary.glosses
        self._rules = lines_of(ledger.premises[: len(policy.premises)])
        self._facts = lines_of(ledger.premises[len(policy.premises) :])
        named = {name for fact in self._facts.values() for name in constants(fact)}
        self._things = [Function(name) for name in sorted(named - self._glosses.keys())]

    async def bearing_on(self, goal: Node) -> dict[Symbol, str]:
        """Back from the goal, through the rules that could still apply, to facts not yet given."""
        needed_by = dict.fromkeys(self._topics(goal), "")
        waiting, found, checks = deque(needed_by), {}, 0
        while waiting:
            if not await self._is_open(topic := waiting.popleft()):
                continue
            if self._glosses[topic.name].ask:
                found[topic] = needed_by[topic]
                continue
            for name, rule in self._concluding(topic):
                for other in self._topics(rule):
                    if other in needed_by or (checks := checks + 1) > _MAX_CHECKS:
                        continue
                    if await self._matters(other, rule):
                        needed_by[other] = name
                        waiting.append(other)
        return found

    async def enough(self, facts: Sequence[Symbol], goal: Node) -> list[Symbol]:
        """Those that settle the goal however they are answered, if any do.

        They do if no two cases can agree on them, and differ on the goal.
        """

        def twin(node: AnyNode) -> AnyNode:
            return rename(node, lambda each: each.name + "'" * (each.name in self._glosses))

        twins = {f"{name}'": twin(line) for name, line in self._lines.items()}
        alike = {str(at): _same(each, twin(each)) for at, each in enumerate(facts)}
        lines = self._lines | twins | alike | {"differ": Not(_same(goal, twin(goal)))}
        outcome = await self._pool.check(lines, scenario=False)
        core = outcome.core if isinstance(outcome, Unsatisfiable) else ()
        return [each for at, each in enumerate(facts) if str(at) in core]

    def _topics(self, node: Node) -> list[Symbol]:
        known = (each for each in symbols(node) if each.name in self._glosses)
        return list(dict.fromkeys(filter(is_ground, known)))

    def _concluding(self, topic: Symbol) -> Iterator[tuple[str, Formula]]:
        """Each rule that has a say in the topic, as it applies to this case."""
        things = list(dict.fromkeys([*topic.args, *self._things]))
        for name, rule in self._rules.items():
            variables, body = generalised(rule)
            if any(each.name == topic.name for each in symbols(consequence(body))):
                for chosen in islice(product(things, repeat=len(variables)), _MAX_INSTANCES):
                    instance = said_of(body, dict(zip(variables, chosen, strict=True)))
                    if topic in symbols(consequence(instance)):
                        yield name, instance

    async def _is_open(self, topic: Symbol) -> bool:
        if isinstance(topic, Atom):
            decision = await decide(self._pool, self._lines, topic, scenarios=False)
        else:
            decision, _ = await only_value(self._pool, self._lines, topic)
        return decision.result is Result.UNKNOWN

    async def _matters(self, topic: Symbol, rule: Formula) -> bool:
        """Whether another value for it alone, which the facts allow too, could break the rule."""
        other = replace(topic, name=f"{topic.name}'")

        def changed(line: Formula) -> Formula:
            return rewrite(line, lambda node: other if node == topic else node)

        facts: Lines = {f"{name}'": changed(line) for name, line in self._facts.items()}
        lines = self._lines | facts | {"broken": Not(changed(rule))}
        return isinstance(await self._pool.check(lines, scenario=False), Satisfiable)


def _same(one: Node, other: Node) -> Formula:
    if isinstance(one, Term) and isinstance(other, Term):
        return Comparison(Relation.EQUAL, one, other)
    return Compound(Connective.IFF, one, other)  # type: ignore[arg-type]
