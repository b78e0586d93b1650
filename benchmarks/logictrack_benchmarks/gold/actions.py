"""ProverQA's gold chains as proof actions, whole and damaged, to test the checks by.

The chains are English and name no rule of inference. So each conclusion is read as a fact of its
own rule's formula, and the rule is named by that formula's shape.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from logictrack_benchmarks.data.rows import GoldLogic, Link, Row
from logictrack_benchmarks.gold import matching
from logictrack_vllm.audit.actions.grades import Criterion
from logictrack_vllm.audit.actions.rules import Inference, attempted, negated
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.logic.formula import Atom, Formula, Not, predicates, walk
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.problem import premise_id

Json = dict[str, Any]

_DENIAL = re.compile(r"\b(?:not|no|never|cannot)\b|n't")


class VagueChain(ValueError):
    """A chain's English does not say which formula it means."""


def gold_proof(row: Row) -> Json:
    """A line of `logictrack actions`. It ends where the chain first states the answer."""
    if not (row.logic and row.logic.claim):
        raise VagueChain("it lacks a formula")
    answer = next(ours for ours, theirs in row.labels.items() if theirs == row.gold)
    claim = row.logic.claim[1]
    goal = negated(claim) if answer == Label.FALSE else claim
    writer = _Transcriber(row.logic)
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


class _Transcriber:
    def __init__(self, logic: GoldLogic) -> None:
        self.actions: list[Json] = []
        self._logic = logic
        self._ids = {text: premise_id(i) for i, (text, _) in enumerate(logic.premises)}
        self._lines = {premise_id(i): each for i, (_, each) in enumerate(logic.premises)}

    def follow(self, link: Link, meant: Formula | None) -> Formula:
        """`meant` is its conclusion, if that is a single fact which its rule speaks of."""
        if missing := [text for text in (*link.facts, link.rule) if text not in self._ids]:
            raise VagueChain(f'"{missing[0]}" is no premise or conclusion')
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
            self._add(answer, [], goal, Inference.OPEN)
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
            raise VagueChain(f'"{link.conclusion}" may mean several things')
        atom = Atom(left.pop(), stated[0].args)
        return Not(atom) if _DENIAL.search(link.conclusion) else atom

    def _add(
        self, name: str, uses: list[str], formula: Formula, rule: Inference | None = None
    ) -> str:
        rule = rule or attempted((self._lines[each] for each in uses), formula)
        self._lines[name] = formula
        said = {"conclusion": to_text(formula), "rule": rule.value}
        self.actions.append({"id": name, "dependencies": uses, **said})
        return name


def _atoms(formula: Formula) -> list[Atom]:
    return list(dict.fromkeys(node for node in walk(formula) if isinstance(node, Atom)))


_MISTAKEN = {Inference.MODUS_PONENS: Inference.MODUS_TOLLENS}


@dataclass(frozen=True)
class Spoiler:
    """`spoil` gives the actions that replace one. The last of them is the one at fault.

    It takes a step that draws a conclusion or, if it is `final`, the proof's last action.
    """

    name: str
    check: Criterion
    spoil: Callable[[Json], list[Json]]
    final: bool = False

    def done_to(self, proof: Json, chance: Random) -> tuple[Json, int] | None:
        """The damaged proof and the index of the action at fault, if any action lends itself."""
        actions = proof["actions"]
        places = [len(actions) - 1] if self.final else list(range(len(actions) - 1))
        if not places:
            return None
        place = chance.choice(places)
        spoilt = self.spoil(actions[place])
        damaged = [*actions[:place], *spoilt, *actions[place + 1 :]]
        return proof | {"actions": damaged, "answer": damaged[-1]["id"]}, place + len(spoilt) - 1


def _with(**changes: Callable[[Json], object]) -> Callable[[Json], list[Json]]:
    return lambda action: [action | {key: change(action) for key, change in changes.items()}]


def _without_rule(action: Json) -> list[Json]:
    return [{key: value for key, value in action.items() if key != "rule"}]


def _repeated(action: Json) -> list[Json]:
    return [action, action | {"id": "again"}]


def _tautology(action: Json) -> list[Json]:
    said = f"({action['conclusion']}) or not ({action['conclusion']})"
    idle = {"id": "idle", "dependencies": [action["id"]], "conclusion": said}
    return [action, idle | {"rule": Inference.DISJUNCTION_INTRODUCTION}]


DAMAGES = (
    Spoiler("Rule left out", Criterion.SCHEMA, _without_rule),
    Spoiler(
        "Formula cut short", Criterion.SCHEMA, _with(conclusion=lambda a: a["conclusion"][:-1])
    ),
    Spoiler("Depends on itself", Criterion.SCHEMA, _with(dependencies=lambda a: [a["id"]])),
    Spoiler("Id of a premise", Criterion.SCHEMA, _with(id=lambda _: "P1")),
    Spoiler("Negated", Criterion.SEMANTICS, _with(conclusion=lambda a: f"not ({a['conclusion']})")),
    Spoiler(
        "Its rule dropped", Criterion.SEMANTICS, _with(dependencies=lambda a: a["dependencies"][1:])
    ),
    Spoiler(
        "Its facts dropped",
        Criterion.SEMANTICS,
        _with(dependencies=lambda a: a["dependencies"][:1]),
    ),
    Spoiler(
        "Another rule named",
        Criterion.RULE,
        _with(rule=lambda a: _MISTAKEN.get(a["rule"], Inference.MODUS_PONENS)),
    ),
    Spoiler("Unknown rule named", Criterion.RULE, _with(rule=lambda _: "intuition")),
    Spoiler("Said twice", Criterion.PROGRESS, _repeated),
    Spoiler("Tautology added", Criterion.PROGRESS, _tautology),
    Spoiler(
        "Another answer",
        Criterion.GOAL,
        _with(id=lambda a: "False" if a["id"] == "True" else "True"),
        final=True,
    ),
    Spoiler("No answer named", Criterion.GOAL, _with(id=lambda _: "last"), final=True),
)
