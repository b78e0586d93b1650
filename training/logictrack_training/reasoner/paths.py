"""The verified paths that were found, and the wrong step that goes at each of their places."""

from collections import defaultdict
from dataclasses import replace

from logictrack_training.reasoner.drops import Drop
from logictrack_training.reasoner.places import Place, places
from logictrack_training.reasoner.trajectory import Trajectory
from logictrack_training.reasoner.turns import WrongTurn
from logictrack_vllm.audit.trace import StepStatus


class Paths:
    """Add every path before the first wrong turn, which may come from any trace of its problem."""

    def __init__(self) -> None:
        self._paths: dict[object, Trajectory] = {}
        self._through: dict[Place, list[Trajectory]] = defaultdict(list)
        self._turns: dict[Place, WrongTurn] = {}

    def add(self, path: Trajectory) -> Drop | None:
        along = places(path.problem, path.steps)
        key = along[-1], tuple(frozenset(step.uses) for step in path.steps), path.answer
        if self._paths.setdefault(key, path) is not path:
            return Drop.DUPLICATE
        for place in along:
            self._through[place].append(path)
        return None

    def add_turn(self, turn: WrongTurn, is_read_alike: bool) -> Drop | None:
        """The reason is for this turn, or for the one that it pushes out.

        Its verdict counts only if its trace `is_read_alike`: with the formulas of some path.
        """
        if turn.problem not in self._through:
            return Drop.NO_PATH
        if not is_read_alike:
            return Drop.OTHER_READING
        if turn.place is None or not (paths := self._through.get(turn.place)):
            return Drop.OTHER_PREFIX
        if any(_vindicates(path, turn) for path in paths):
            return Drop.VERIFIED_ELSEWHERE
        rival = self._turns.setdefault(turn.place, turn)
        if _misled(turn, paths[0]) and not _misled(rival, paths[0]):
            self._turns[turn.place] = turn
        return None if rival is turn else Drop.PLACE_TAKEN

    def trajectories(self) -> list[Trajectory]:
        return list(map(self._with_turns, self._paths.values()))

    def _with_turns(self, path: Trajectory) -> Trajectory:
        turns = filter(None, map(self._turns.get, places(path.problem, path.steps)))
        return replace(path, wrong=tuple(turn.step for turn in turns))


def _misled(turn: WrongTurn, path: Trajectory) -> bool:
    return turn.answer not in (None, path.answer.value)


def _vindicates(path: Trajectory, turn: WrongTurn) -> bool:
    """Whether the path shows that the turn was right, so that its verdict was ours to blame."""
    wrong = turn.step
    alike = [step for step in path.steps if (step.text, step.open) == (wrong.text, wrong.open)]
    if turn.verdict not in (StepStatus.LEAP, StepStatus.REDUNDANT):
        # The same sentence follows here and not there: the two traces were translated apart.
        return bool(alike)
    here = (step for step in alike if step.id == wrong.id)
    return any(set(wrong.cited) in (set(step.uses), set(step.cited)) for step in here)
