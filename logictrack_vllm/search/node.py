"""One line of a search tree, with all that is needed to go on from it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.seam import Auditor
from logictrack_vllm.audit.steps import Answer, Draft, Expect
from logictrack_vllm.audit.trace import Step
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.decoder import Line


@dataclass(eq=False)
class Node:
    """`expect` is None where the path has ended, and `tokens` counts the path's kept tokens.

    `reward` is None for a line that has no say in the path's score: a restated line, an answer
    with no fault, or a step that we failed to check. `tries` counts the continuations decoded.
    """

    auditor: Auditor
    ledger: Ledger
    context: Context
    expect: Expect | None
    parent: "Node | None" = None
    name: str = ""
    depth: int = 0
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
            self.auditor.fork(),
            self.ledger,
            self.context,
            Expect.STEP_OR_ANSWER,
            parent=self,
            name=f"{self.name}/{branch}",
            depth=self.depth + 1,
            tokens=self.tokens + line.tokens,
            content=line.content,
        )

    def reaches(self, threshold: float) -> bool:
        return self.reward is None or self.excused or self.reward >= threshold

    @property
    def score(self) -> float:
        """The mean reward along the path."""
        return fmean([node.reward for node in self.path() if node.reward is not None] or [1])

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
