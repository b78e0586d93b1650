"""Beam search and Monte Carlo tree search, over one tree of checked steps."""

import asyncio
from bisect import insort
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from math import log, sqrt
from statistics import fmean

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Auditor
from logictrack_vllm.audit.steps import Answer, Draft, Expect
from logictrack_vllm.audit.trace import Budget, Status, Step, StepStatus
from logictrack_vllm.audit.verdicts import Verdict, passes, reward
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.search.decoder import Context, Decoder, Line, think
from logictrack_vllm.search.feedback import Coach
from logictrack_vllm.search.streams import together
from logictrack_vllm.search.transcript import Transcript
from logictrack_vllm.settings import Settings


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


Strategy = Callable[["Tree"], Awaitable[Node]]


class Tree:
    """No step reaches the client until the search ends, since any may yet be left behind."""

    def __init__(
        self, decoder: Decoder, auditor: Auditor, transcript: Transcript, settings: Settings
    ) -> None:
        self.settings = settings
        self.root = Node(transcript.ledger, Context(), Expect.STEP)
        self._decoder = decoder
        self._auditor = auditor
        self._transcript = transcript
        self._coach = Coach.of(transcript.format, hints=False)
        self._cut_off = False

    async def run(self, strategy: Strategy, deadline: float) -> None:
        try:
            async with asyncio.timeout_at(deadline):
                self.root.context = Context(await think(self._decoder, self._transcript.think))
                leaf = await self._settle(await strategy(self))
        except TimeoutError:
            self._transcript.budget, leaf = Budget.TIME, self.best_leaf()
        await self._commit(leaf, deadline)

    async def expand(self, node: Node, count: int) -> list[Node]:
        """Decodes `count` lines side by side on the node's prefix, and checks those that differ."""

        async def grow(branch: int, line: Line) -> Node:
            # At once, so that it still counts if time runs out on a sibling.
            child = await self._check(node, branch, line)
            insort(node.children, child, key=lambda each: each.branches)
            return child

        first, node.tries = node.tries, node.tries + count
        lines = await together(self._decode(node, branch) for branch in range(first, node.tries))
        seen, growing = {child.content for child in node.children}, []
        for branch, line in enumerate(lines, first):
            if line and line.content not in seen:
                seen.add(line.content)
                growing.append(grow(branch, line))
        return await together(growing)

    def best_leaf(self) -> Node:
        """An answer that stands beats a refuted one, and that beats none. Ties go to the first."""
        leaves = self.root.leaves()
        return max(leaves, key=lambda leaf: (bool(leaf.answer), not leaf.refuted, leaf.merit))

    async def _settle(self, leaf: Node) -> Node:
        """The path that stands. As in greedy search, a refuted answer is asked for again."""
        if leaf.expect:
            leaf = await self._ask(leaf) or leaf
        if leaf.refuted or not leaf.answer:
            leaf = self.best_leaf()
        for _ in range(self.settings.retries):
            if leaf.refuted and leaf.parent and leaf.answer and leaf.ruling:
                leaf.parent.context = self._coach.after_answer(
                    leaf.parent.context, leaf.answer, leaf.ruling, leaf.ledger
                )
                again = await self._ask(leaf.parent)
                leaf = again if again and again.answer else leaf
        offered = (child for node in leaf.path() for child in node.children if child.answer)
        return next(offered) if leaf.refuted else leaf

    async def _ask(self, node: Node) -> Node | None:
        node.expect = Expect.ANSWER
        return next(iter(await self.expand(node, 1)), None)

    async def _decode(self, node: Node, branch: int) -> Line | None:
        assert node.expect, "a finished path cannot be expanded"
        try:
            line = await self._decoder.line(
                node.context, node.ledger, node.expect, (*node.branches, branch)
            )
            self._decoder.require_room(node.tokens + line.tokens)
        except CutOff:
            self._cut_off = True
            return None
        return line

    async def _check(self, node: Node, branch: int, line: Line) -> Node:
        child = node.child(branch, line)
        match line.content:
            case Draft() as draft if node.expect is not Expect.ANSWER:
                return await self._check_step(child, line, draft)
            case Answer() as answer:
                ruling = await self._auditor.answer(child.ledger, answer)
                fault = ruling.fault if self.settings.answer_check else None
                paid = reward(Verdict(fault), self.settings) if fault else None
                return replace(child, answer=answer, ruling=ruling, reward=paid, expect=None)
            case _:
                expect = None if node.expect is Expect.ANSWER else Expect.ANSWER
                return replace(child, reward=0, tokens=node.tokens, expect=expect)

    async def _check_step(self, child: Node, line: Line, draft: Draft) -> Node:
        ledger, context = child.ledger, child.context
        if len(child.branches) >= self.settings.step_budget:
            child.expect = Expect.ANSWER
        if draft.retracted:
            child.tokens -= line.tokens
            step = context.resolve(draft).as_step(ledger, StepStatus.RETRACTED)
            return replace(child, step=step, context=replace(context, reply=line.reply))
        step = await self._auditor.step(ledger, context.resolve(draft))
        if step.status is not StepStatus.REDUNDANT:
            child.excused = self._auditor.excuses(ledger, step)
            forced = not (child.excused or passes(step, ledger, self.settings))
            child.ledger = ledger.add(step.model_copy(update={"forced": forced}))
            child.context = context.after(line.reply, draft, step)
            return replace(child, step=step, reward=step.reward)
        # As in greedy search, a restated line stays in the context alone, and a loop does not.
        child.tokens -= line.tokens
        if draft.text in context.said:
            return replace(child, step=step, reward=step.reward, expect=Expect.ANSWER)
        return replace(child, step=step, context=context.after(line.reply, draft, step))

    async def _commit(self, leaf: Node, deadline: float) -> None:
        """Tells of the path, and of the lines that failed beside it, as greedy search would."""
        transcript, path = self._transcript, leaf.path()
        for parent in path:
            if transcript.stopped:
                break
            if parent.step and not parent.step.status.dropped:
                transcript.keep(parent.ledger.steps[-1])
            for child in parent.children:
                self._tell_of(child, taken=child in path)
        self._decoder.keep(leaf.tokens)
        if len(leaf.branches) > self.settings.step_budget:
            transcript.budget = transcript.budget or Budget.STEPS
        if self._cut_off and not leaf.answer:
            transcript.budget = transcript.budget or Budget.TOKENS
        await transcript.conclude(self._auditor, transcript.harmless(leaf.answer), deadline)

    def _tell_of(self, node: Node, *, taken: bool) -> None:
        transcript = self._transcript
        if node.answer and node.ruling:
            transcript.offered(node.answer)
            if node.reward is not None and not taken:
                transcript.reject_answer(node.answer, node.ruling)
        elif node.step and node.step.status.dropped:
            transcript.reject_step(node.step, rewound=node.reward is not None)
        elif node.step and node.ledger.steps[-1].forced and not taken:
            transcript.reject_step(node.step)


async def beam(tree: Tree) -> Node:
    """Ends when the best path has. If every new line is pruned, the best one goes forward."""
    settings = tree.settings
    frontier = [tree.root]
    while frontier[0].expect:
        layers = await together(tree.expand(n, settings.branches) for n in frontier if n.expect)
        candidates = [*(node for node in frontier if not node.expect), *chain(*layers)]
        if not candidates:
            break
        candidates.sort(key=lambda node: (node.merit, node.answer is not None), reverse=True)
        survivors = [node for node in candidates if node.reaches(settings.beam_threshold)]
        frontier = survivors[: settings.beam_width] or candidates[:1]
    return frontier[0]


Returns = dict[Node, list[float]]
"""For each node, the score of every leaf that was reached through it."""


async def mcts(tree: Tree) -> Node:
    """Stops early at an answer with a perfect proof, which no later one could displace."""
    settings = tree.settings
    returns: Returns = defaultdict(list)
    for _ in range(settings.iterations):
        node = _select(tree, returns)
        untried = 0 if _is_terminal(node) else settings.branches - node.tries
        children = await tree.expand(node, untried)
        for leaf in await together(_roll_out(tree, child) for child in children) or [node]:
            for ancestor in leaf.path():
                returns[ancestor].append(leaf.score)
        if (best := tree.best_leaf()).answer and best.merit == (1, True):
            break
    return tree.best_leaf()


def _select(tree: Tree, returns: Returns) -> Node:
    def upper_bound(child: Node) -> float:
        bonus = sqrt(log(len(returns[node])) / len(returns[child]))
        return fmean(returns[child]) + tree.settings.exploration * bonus

    node = tree.root
    while node.children and node.tries >= tree.settings.branches:
        node = max(node.children, key=upper_bound)
    return node


async def _roll_out(tree: Tree, node: Node) -> Node:
    while not _is_terminal(node) and node.reaches(tree.settings.step_threshold):
        if not (children := await tree.expand(node, 1)):
            break
        (node,) = children
    return node


def _is_terminal(node: Node) -> bool:
    return node.expect is None or (node.reward == 0 and not node.excused)
