"""ProverQA's gold chains as proof actions. Neither the solver nor the rule check has a say.

The chains are English and name no rule of inference. So each conclusion is read as a fact of its
own rule's formula, and the rule is named by that formula's shape.
"""

import re
from typing import Any

from logictrack_benchmarks.data.row import GoldLogic, Link, Row
from logictrack_benchmarks.gold import matching
from logictrack_vllm.audit.actions.rules import Rule, attempted, negated
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.logic.formula import Atom, Formula, Not, predicates, walk
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.problem import premise_id

Json = dict[str, Any]

_DENIAL = re.compile(r"\b(?:not|no|never|cannot)\b|n't")


class Unreadable(ValueError):
    """A chain's English does not say which formula it means."""


def gold_proof(row: Row) -> Json:
    """A line of `logictrack actions`. It ends where the chain first states the answer."""
    if not (row.logic and row.logic.claim):
        raise Unreadable("it lacks a formula")
    answer = next(ours for ours, theirs in row.labels.items() if theirs == row.gold)
    claim = row.logic.claim[1]
    goal = negated(claim) if answer == Label.FALSE else claim
    writer = _Writer(row.logic)
    for link in row.chain:
        # The last step words the claim's opposite freely: "has a pet" for not `petless`.
        opposes = answer == Label.FALSE and link is row.chain[-1] and link.conclusion != row.claim
        if writer.follow(link, goal if opposes else None) == goal and answer != Label.UNKNOWN:
            writer.actions[-1]["id"] = answer
            break
    else:
        writer.conclude(answer, goal)
    premises = [{"text": text, "formula": to_text(each)} for text, each in row.logic.premises]
    problem = {"premises": premises, "claim": to_text(claim)}
    return {"id": row.id, **problem, "actions": writer.actions, "answer": answer}


class _Writer:
    def __init__(self, logic: GoldLogic) -> None:
        self.actions: list[Json] = []
        self._logic = logic
        self._ids = {text: premise_id(i) for i, (text, _) in enumerate(logic.premises)}
        self._lines = {premise_id(i): each for i, (_, each) in enumerate(logic.premises)}

    def follow(self, link: Link, meant: Formula | None) -> Formula:
        """`meant` is its conclusion, if that is a single fact which its rule speaks of."""
        if missing := [text for text in (*link.facts, link.rule) if text not in self._ids]:
            raise Unreadable(f'"{missing[0]}" is no premise or conclusion')
        rule, *facts = (self._ids[text] for text in (link.rule, *link.facts))
        if meant and len(_atoms(meant)) == 1 and predicates(meant) <= predicates(self._lines[rule]):
            conclusion = meant
        else:
            conclusion = self._read(link, self._lines[rule], [self._lines[each] for each in facts])
        self._ids[link.conclusion] = self._add(
            f"S{len(self.actions) + 1}", [rule, *facts], conclusion
        )
        return conclusion

    def conclude(self, answer: str, goal: Formula) -> None:
        """The chains leave out this step, which puts a compound claim together from its facts."""
        if answer == Label.UNKNOWN:
            self._add(answer, [], goal, Rule.OPEN)
            return
        ids = {line: name for name, line in self._lines.items()}
        literals = (each for atom in _atoms(goal) for each in (atom, Not(atom)))
        self._add(answer, [ids[each] for each in literals if each in ids], goal)

    def _read(self, link: Link, rule: Formula, facts: list[Formula]) -> Formula:
        """By its words or, failing that, as the one thing in the rule that the facts leave out."""
        if link.conclusion in self._ids:
            return self._lines[self._ids[link.conclusion]]
        found = matching.match(link.conclusion, self._logic)
        if found and predicates(found) <= predicates(rule):
            return found
        left = predicates(rule).difference(*map(predicates, facts))
        if len(left) != 1 or not (stated := _atoms(facts[0])):
            raise Unreadable(f'"{link.conclusion}" may mean several things')
        atom = Atom(left.pop(), stated[0].args)
        return Not(atom) if _DENIAL.search(link.conclusion) else atom

    def _add(self, name: str, uses: list[str], formula: Formula, rule: Rule | None = None) -> str:
        rule = rule or attempted((self._lines[each] for each in uses), formula)
        self._lines[name] = formula
        said = {"conclusion": to_text(formula), "rule": rule.value}
        self.actions.append({"id": name, "dependencies": uses, **said})
        return name


def _atoms(formula: Formula) -> list[Atom]:
    return list(dict.fromkeys(node for node in walk(formula) if isinstance(node, Atom)))
