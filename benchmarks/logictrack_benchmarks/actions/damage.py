"""Ways to spoil one action of a good proof, each with the check that must catch it."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from logictrack_benchmarks.actions.proofs import Json
from logictrack_vllm.audit.actions.grades import Check
from logictrack_vllm.audit.actions.rules import Rule

_MISTAKEN = {Rule.MODUS_PONENS: Rule.MODUS_TOLLENS}


@dataclass(frozen=True)
class Damage:
    """`spoil` gives the actions that replace one. The last of them is the one at fault.

    It takes a step that draws a conclusion or, if it is `final`, the proof's last action.
    """

    name: str
    check: Check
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
    return [action, idle | {"rule": Rule.DISJUNCTION_INTRODUCTION}]


DAMAGES = (
    Damage("Rule left out", Check.SCHEMA, _without_rule),
    Damage("Formula cut short", Check.SCHEMA, _with(conclusion=lambda a: a["conclusion"][:-1])),
    Damage("Depends on itself", Check.SCHEMA, _with(dependencies=lambda a: [a["id"]])),
    Damage("Id of a premise", Check.SCHEMA, _with(id=lambda _: "P1")),
    Damage("Negated", Check.SEMANTICS, _with(conclusion=lambda a: f"not ({a['conclusion']})")),
    Damage(
        "Its rule dropped", Check.SEMANTICS, _with(dependencies=lambda a: a["dependencies"][1:])
    ),
    Damage(
        "Its facts dropped", Check.SEMANTICS, _with(dependencies=lambda a: a["dependencies"][:1])
    ),
    Damage(
        "Another rule named",
        Check.RULE,
        _with(rule=lambda a: _MISTAKEN.get(a["rule"], Rule.MODUS_PONENS)),
    ),
    Damage("Unknown rule named", Check.RULE, _with(rule=lambda _: "intuition")),
    Damage("Said twice", Check.PROGRESS, _repeated),
    Damage("Tautology added", Check.PROGRESS, _tautology),
    Damage(
        "Another answer",
        Check.GOAL,
        _with(id=lambda a: "False" if a["id"] == "True" else "True"),
        final=True,
    ),
    Damage("No answer named", Check.GOAL, _with(id=lambda _: "last"), final=True),
)
