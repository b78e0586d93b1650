"""Our own CPU time for one audited answer of five steps, with a model that answers at once.

It covers all from the chat message to the trace's JSON, solver threads included. Every answer has
words of its own, so no cache knows its sentences.
"""

import argparse
import asyncio
import re
import time
from collections.abc import AsyncGenerator, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise, product
from random import Random
from statistics import median
from typing import Any

from logictrack_vllm.audit.steps import Training
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.policies.rule_set import Rule, RuleSet
from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.reading.problem import Policy
from logictrack_vllm.search.engine import Piece, Thinking
from logictrack_vllm.search.events import Finished
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings

STEPS = 5


@dataclass
class Instant:
    """An engine and its conversation. It looks up the last message, or else gives `otherwise`."""

    replies: dict[str, str] = field(default_factory=dict)
    otherwise: str = "So it seems.\nAnswer: Yes"
    version = "instant"
    training = Training.NONE
    thinking = Thinking.NO
    prompt_tokens = 0
    room = None

    async def identity(self) -> Identity:
        return Identity.of("instant", "")

    async def open(self, messages: list[dict[str, str]], **_: object) -> "Instant":
        return Instant(otherwise=self.replies.get(messages[-1]["content"], self.otherwise))

    async def generate(self, reply: tuple[Piece, ...], **_: object) -> AsyncGenerator[Piece]:
        for token in re.findall(r" ?\w+|\W", self.otherwise)[len(reply) :]:
            await asyncio.sleep(0)
            yield Piece(token)


class Author:
    """Writes rules and facts in made-up words, and keeps the formula of each."""

    def __init__(self, seed: str) -> None:
        self._random = Random(seed)
        syllables = ["".join(each) for each in product("bdfgklmnprtv", "aeiou")]
        self._words = [f"{a}{b}{c}" for a, b, c in product(syllables, syllables, "kmnpt")]
        self._random.shuffle(self._words)
        self.formulas: dict[str, str] = {}

    def fact(self, name: str, kind: str) -> str:
        return self._said(f"{name.title()} is a {kind}.", f"{kind}({name})")

    def word(self) -> str:
        return self._words.pop()

    def rules(self, count: int) -> tuple[list[str], list[str]]:
        """Rules that begin with a chain through some kinds, and those kinds."""
        path = [self.word() for _ in range(STEPS + 1)]
        rules = [self._every(*pair) for pair in pairwise(path)]
        side = [self.word() for _ in range(count // 2)]
        while len(rules) < count:
            one, two = self._random.sample(side, 2)
            kind = self._random.choice([*path, *side])
            text = f"Every {kind} that is a {one} is a {two}."
            rule = self._said(text, f"forall x. {kind}(x) and {one}(x) -> {two}(x)")
            rules += [rule] if kind not in (one, two) and rule not in rules else []
        return rules, [*path, *side]

    def _every(self, kind: str, wider: str) -> str:
        return self._said(f"Every {kind} is a {wider}.", f"forall x. {kind}(x) -> {wider}(x)")

    def _said(self, text: str, formula: str) -> str:
        self.formulas[text] = formula
        return text


def requests(size: int, is_set: bool) -> Iterator[tuple[str, Policy | None, Roles]]:
    """Each one's message, rule set and models. Four of the premises are facts."""
    author, policy = Author(f"{size} {is_set}"), None
    while True:
        if policy is None:
            rules, kinds = author.rules(size if is_set else size - 4)
        if is_set and policy is None:
            given = (Rule(text=e, formula=parse(author.formulas[e]), reviewed=True) for e in rules)
            policy = RuleSet(version=1, rules=tuple(given)).as_policy("rules")
        name, other = author.word(), author.word()
        facts = [author.fact(name, kinds[0]), author.fact(name, kinds[-1])]
        facts += [author.fact(other, kind) for kind in kinds[-3:-1]]
        steps = [author.fact(name, kind) for kind in kinds[1 : STEPS + 1]]
        grounds = [f"P{len(rules) + 1}", *(f"S{n}" for n in range(1, STEPS))]
        proof = [f"S{n}. From P{n}, {grounds[n - 1]}: {text}" for n, text in enumerate(steps, 1)]
        question = f"Is {name.title()} a {kinds[STEPS]}?"
        reasoner: Any = Instant(otherwise="\n".join([*proof, "Answer: True"]))
        translator: Any = Instant(author.formulas)
        message = " ".join([*([] if is_set else rules), *facts, question])
        yield message, policy, Roles(reasoner, translator, translator)


async def milliseconds(size: int, is_set: bool, answers: int) -> float:
    """The median. The first answer warms up, and is not timed."""
    service, times = Service(Settings(reading="literal")), []
    for message, policy, roles in islice(requests(size, is_set), answers + 1):
        start = time.process_time()
        problem = read_problem([{"role": "user", "content": message}], policy=policy)
        run = await service.prepare(Job(problem, service.settings), roles)
        async with run.events() as events:
            (trace,) = [each.trace async for _, each in events if isinstance(each, Finished)]
        trace.model_dump_json()
        times.append(1000 * (time.process_time() - start))
        if trace.answer != "True" or [each.status for each in trace.steps] != ["verified"] * STEPS:
            raise SystemExit(f"the answer is {trace.status}: {trace.reason}")
    service.close()
    return median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[20, 200], help="of premises")
    parser.add_argument("--answers", type=int, default=15, help="timed in each case")
    args = parser.parse_args()
    if min(args.sizes) < 16 or args.answers < 1:
        parser.error("give sizes of 16 or more, and at least one answer")
    print("| Premises | All new (ms) | A rule set, and new facts (ms) |\n| --- | --- | --- |")
    for size in args.sizes:
        new, kept = (asyncio.run(milliseconds(size, each, args.answers)) for each in (False, True))
        print(f"| {size} | {new:.0f} | {kept:.0f} |")


if __name__ == "__main__":
    main()
