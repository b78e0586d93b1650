"""The tree of checked steps that beam search and MCTS grow, and how one path becomes the answer."""

import asyncio
from bisect import insort
from collections.abc import Awaitable, Callable
from dataclasses import replace

from logictrack_vllm.audit.reward import passes, reward
from logictrack_vllm.audit.seam import Auditor
from logictrack_vllm.audit.steps import Answer, Draft, Expect
from logictrack_vllm.audit.trace import Budget, StepStatus
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.cutter import Line
from logictrack_vllm.search.decoder import Decoder
from logictrack_vllm.search.feedback import Coach
from logictrack_vllm.search.node import Node
from logictrack_vllm.search.relay import together
from logictrack_vllm.search.thinking import think
from logictrack_vllm.search.transcript import Transcript
from logictrack_vllm.settings import Settings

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
