"""Forward chaining, which finds short proofs that use one rule a step."""

from collections.abc import Sequence

from logictrack_training.reasoner.warm.theory import Fact, Rule
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.reading.problem import premise_id


class Prover:
    def __init__(self, premises: Sequence[Fact | Rule]) -> None:
        self._ids = {line: premise_id(index) for index, line in enumerate(premises)}
        self._grounds: dict[Fact, tuple[Fact | Rule, ...]] = {
            line: () for line in premises if isinstance(line, Fact)
        }
        rules = [line for line in premises if isinstance(line, Rule)]
        while found := self._round(rules):
            self._grounds |= found

    @property
    def known(self) -> list[Fact]:
        """The given facts, then those that follow, the nearest first."""
        return list(self._grounds)

    def path(self, goal: Fact) -> list[Fact]:
        """What has to be derived on the way to a known fact, which comes last."""
        needs = [line for line in self._grounds[goal] if isinstance(line, Fact)]
        before = (fact for need in needs for fact in self.path(need))
        return list(dict.fromkeys([*before, goal])) if needs else []

    def proof(self, goal: Fact) -> list[Step]:
        """A given fact takes one step, which repeats it."""
        path = self.path(goal)
        if not path:
            return [_step("S1", goal, (self._ids[goal],))]
        ids = self._ids | {fact: f"S{number}" for number, fact in enumerate(path, 1)}
        return [
            _step(ids[fact], fact, tuple(ids[line] for line in ids if line in self._grounds[fact]))
            for fact in path
        ]

    def _round(self, rules: list[Rule]) -> dict[Fact, tuple[Fact | Rule, ...]]:
        found: dict[Fact, tuple[Fact | Rule, ...]] = {}
        for thing in dict.fromkeys(fact.subject for fact in self._grounds):
            for rule in rules:
                needs = [condition.about(thing) for condition in rule.conditions]
                result = rule.result.about(thing)
                if result not in self._grounds and all(need in self._grounds for need in needs):
                    found.setdefault(result, (rule, *needs))
        return found


def _step(name: str, fact: Fact, uses: tuple[str, ...]) -> Step:
    return Step(id=name, text=fact.text, status=StepStatus.VERIFIED, uses=uses)
