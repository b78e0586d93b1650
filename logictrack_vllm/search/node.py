"""One line of a search tree, with all that is needed to go on from it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import Answer, Draft, Expect
from logictrack_vllm.audit.trace import Status, Step
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.cutter import Line


@dataclass(eq=False)
class Node:
    """`expect` is None where the path has ended, and `tokens` counts the path's kept tokens.

    `reward` is None for a line that has no say in the path's score: a restated or retracted line,
    an answer with no fault, or a step that we failed to check. `tries` counts the continuations
    decoded, and `branches` says which try each line of the path was.
    """

    ledger: Ledger
    context: Context
    expect: Expect | None
    parent: "Node | None" = None
    branches: tuple[int, ...] = ()
    tokens: int = 0
    content: Draft | Answer | None = None
    step: Step | None = None
    answer: Answer | None = None
    ruling: Ruling | None = None
    reward: float | None = None
    excused: bool = False
    tries: int = 0
    children: list["Node"] = field(default_factory=list)

    def child(self, branch: int, line: Line) -> "Node":
        """A continuation, as yet unchecked."""
        return Node(
            self.ledger,
            self.context,
            Expect.STEP_OR_ANSWER,
            parent=self,
            branches=(*self.branches, branch),
            tokens=self.tokens + line.tokens,
            content=line.content,
        )

    def reaches(self, threshold: float) -> bool:
        return self.reward is None or self.excused or self.reward >= threshold

    @property
    def score(self) -> float:
        """The mean reward along the path."""
        return fmean([node.reward for node in self.path() if node.reward is not None] or [1])

    @property
    def merit(self) -> tuple[float, bool]:
        """The score, which unchecked and restated lines do not lower, and then a real proof."""
        steps = self.ledger.steps
        return self.score, bool(steps) and all(step.status.proved for step in steps)

    @property
    def refuted(self) -> bool:
        """Whether the answer check has turned this answer down."""
        return self.reward is not None and bool(
            self.ruling and self.ruling.status is Status.REFUTED
        )

    def path(self) -> list["Node"]:
        path = [self]
        while parent := path[-1].parent:
            path.append(parent)
        return path[::-1]

    def leaves(self) -> Iterator["Node"]:
        unseen = [self]
        while unseen:
            node = unseen.pop()
            unseen += reversed(node.children)
            if not node.children:
                yield node
