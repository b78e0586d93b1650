"""Generated problems with their proofs. Z3 has to agree with each answer."""

from random import Random

from logictrack_training.reasoner.trajectory import Source, Trajectory
from logictrack_training.reasoner.warm.prover import Prover
from logictrack_training.reasoner.warm.rule_bases import rule_base
from logictrack_training.reasoner.warm.taxonomies import taxonomy
from logictrack_training.reasoner.warm.theory import Puzzle, stated
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Label, Step, StepStatus
from logictrack_vllm.logic.decision import decide
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.problem import Problem, premise_id

_TAXONOMY_SHARE = 0.33


async def solved(count: int, seed: int) -> list[Trajectory]:
    chance = Random(seed)
    trajectories: list[Trajectory] = []
    with SolverPool(threads=1, timeout=60) as pool:
        while len(trajectories) < count:
            puzzle = (taxonomy if chance.random() < _TAXONOMY_SHARE else rule_base)(chance)
            trajectory = _proved(puzzle)
            if await _decision(pool, puzzle) == trajectory.answer.text.lower():
                trajectories.append(trajectory)
    return trajectories


def _proved(puzzle: Puzzle) -> Trajectory:
    prover, claim = Prover(puzzle.premises), puzzle.claim
    steps = prover.proof(puzzle.lead)
    label = {claim: Label.TRUE, claim.opposite: Label.FALSE}.get(puzzle.lead, Label.UNKNOWN)
    if label is Label.UNKNOWN:
        steps = steps if prover.path(puzzle.lead) else []
        name = f"S{len(steps) + 1}"
        steps.append(Step(id=name, text=claim.text, status=StepStatus.VERIFIED, open=True))
    problem = Problem(tuple(map(stated, puzzle.premises)), stated(claim))
    return Trajectory(problem, tuple(steps), Answer(label.value, label.value), Source.SOLVER)


async def _decision(pool: SolverPool, puzzle: Puzzle) -> str:
    """Forward chaining misses contradictions, and what follows by contraposition."""
    lines = {premise_id(index): line.formula for index, line in enumerate(puzzle.premises)}
    return (await decide(pool, lines, puzzle.claim.formula, scenarios=False)).result
