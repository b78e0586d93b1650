"""`train pairs`: a served model's chains, scored and ranked into examples and preference pairs."""

import argparse
import asyncio
import hashlib
import json
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, cast

from openai import AsyncOpenAI, BadRequestError
from openai.types.chat.chat_completion import Choice

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness import Server, predicted
from logictrack_training.examples import as_reply, write_rows
from logictrack_training.sources import Rows
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat, TrainedFormat
from logictrack_vllm.audit.steps import Expect, Steer
from logictrack_vllm.audit.trace import Frozen
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.engines.remote import connect_to_server, failures
from logictrack_vllm.files import locked, read_record, write_record
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem, ProblemError
from logictrack_vllm.rewards import ChainScore, Credit, LogicReward, Rollout, Token, problem_in
from logictrack_vllm.runtime.template import NO_THINKING
from logictrack_vllm.search.streams import together

BEST, PAIRS = "best.jsonl", "pairs.jsonl"
_SCORING = ("label_free", "assumed", "refine", "reading", "translator_url", "translator_model")


class SampledChain(Frozen):
    """`score` has the outcome in it, and `reasoning` does not. Both are None after a `fault`."""

    text: str
    score: float | None
    reasoning: float | None
    outcome: float | None
    passed: bool | None
    credits: tuple[Credit, ...] = ()
    fault: str | None = None


class Group(Frozen):
    """`prompt` is a trained reasoner's, whichever prompt the samples were drawn with."""

    version: Literal[1] = 1
    benchmark: str
    row: str
    prompt: list[dict[str, str]]
    samples: tuple[SampledChain, ...]


@dataclass(frozen=True)
class Ranking:
    measure: Literal["logicscore", "vericot"]
    label_free: bool

    def best(self, group: Group) -> SampledChain | None:
        """The shortest of the highest. It must earn something, and not miss a label that counts."""
        fit = (each for each in group.samples if self.label_free or each.outcome)
        earning = (each for each in fit if self.value(each))
        return max(earning, key=lambda s: (self.value(s), s.reasoning, -len(s.text)), default=None)

    def worst(self, group: Group, best: SampledChain) -> SampledChain | None:
        """Of the lowest, the nearest to the best in length, so that length is not the lesson."""
        top = self.value(best) or 0
        lower = (s for s in group.samples if (value := self.value(s)) is not None and value < top)
        return min(
            lower, key=lambda s: (self.value(s), abs(len(s.text) - len(best.text))), default=None
        )

    def value(self, sample: SampledChain) -> float | None:
        """A sample that we failed to score is neither chosen nor rejected."""
        if self.measure == "vericot":
            return None if sample.passed is None else float(sample.passed)
        return sample.reasoning if self.label_free else sample.score


@dataclass(frozen=True)
class Draws:
    samples: int
    temperature: float
    max_tokens: int
    seed: int


@dataclass(frozen=True)
class Sampler:
    """Unaudited replies from a LogicTrack server, with their tokens' probabilities."""

    server: Server
    format: LedgerFormat
    draws: Draws

    @classmethod
    async def at(cls, client: AsyncOpenAI, model: str | None, draws: Draws, trained: bool) -> Self:
        """With no `model`, the server's default one. An alias is held to its present version."""
        server = await Server.at(client, model)
        with failures("server"):
            cards = [each.to_dict() async for each in client.models.list()]
        serving = (each for each in cards if each.get("root") == server.setup.model)
        trained |= any(each.get("training", "none") != "none" for each in serving)
        return cls(server, TrainedFormat() if trained else LedgerFormat(), draws)

    async def draw(self, problem: Problem, gold: str | None) -> list[Rollout]:
        """Raises `ModelError` if the server fails."""
        draws = self.draws
        grammar = self.format.grammar(Ledger.untranslated(problem), Expect.STEP, Steer())
        ask = partial(
            self.server.client.chat.completions.create,
            model=self.server.setup.model,
            messages=cast(Any, self.format.briefing(problem, "")),
            n=draws.samples,
            temperature=draws.temperature,
            max_completion_tokens=draws.max_tokens,
            seed=draws.seed,
            logprobs=True,
        )
        body = {"logictrack": False, "structured_outputs": {"regex": grammar}}
        with failures("server"):
            try:
                reply = await ask(extra_body=body | {"chat_template_kwargs": NO_THINKING})
            except BadRequestError:  # vLLM takes no such options for Mistral's tokenizer.
                reply = await ask(extra_body=body)
            return [
                Rollout(problem, c.message.content or "", gold, _tokens(c)) for c in reply.choices
            ]


def _tokens(choice: Choice) -> list[Token]:
    scored = choice.logprobs.content if choice.logprobs else None
    return [Token(bytes(each.bytes or ()), each.logprob) for each in scored or ()]


@dataclass(frozen=True)
class Collection:
    """Each row's samples are drawn and scored once, so a run that stops loses only those in hand.

    `scoring` is what `reward` was made with. A change to it calls for new samples.
    """

    sampler: Sampler
    reward: LogicReward
    scoring: dict[str, object]
    folder: Path

    async def groups(self, rows: Sequence[Row], concurrency: int) -> list[Group]:
        self.folder.mkdir(exist_ok=True)
        turns = asyncio.Semaphore(concurrency)
        found = await together(self._kept(row, turns) for row in rows)
        return [group for group in found if group]

    async def _kept(self, row: Row, turns: asyncio.Semaphore) -> Group | None:
        path = self.folder / f"{self._digest(row)}.json"
        async with turns:
            if not path.exists():
                name = f"row {row.id} of {row.benchmark}"
                try:
                    write_record(await self._group(row), path)
                except ProblemError as error:
                    print(printable(f"Left out {name}: {error}"), file=sys.stderr)
                    return None
                print(printable(f"Scored {name}"), file=sys.stderr)
        return read_record(Group, path)

    async def _group(self, row: Row) -> Group:
        problem = problem_in({"prompt": row.messages, **row.given})
        known = len(row.right) == 1 and not self.scoring["label_free"]
        rollouts = await self.sampler.draw(problem, row.right[0] if known else None)
        scored = zip(rollouts, await self.reward.score(rollouts), strict=True)
        return Group(
            benchmark=row.benchmark,
            row=row.id,
            prompt=TrainedFormat().briefing(problem, ""),
            samples=tuple(_sample(row, rollout.text, chain) for rollout, chain in scored),
        )

    def _digest(self, row: Row) -> str:
        """Of all that shapes the samples and their scores. The ranking is not part of it."""
        sampler = self.sampler
        terms = (
            sampler.server.setup.terms,
            asdict(sampler.draws),
            repr(sampler.format),
            self.scoring,
        )
        asked = row.benchmark, row.id, row.messages, row.given, row.gold
        return hashlib.sha256(json.dumps([terms, asked], sort_keys=True).encode()).hexdigest()[:24]


def _sample(row: Row, text: str, chain: ChainScore) -> SampledChain:
    if chain.trace is None:
        # An outage says nothing of this row, so it must not be kept as its result.
        raise ModelError(f"{chain.fault}. The same command goes on from here")
    outcome = float(predicted(row, chain.trace, text) == row.gold) if row.gold else None
    chain = replace(chain, outcome=outcome)
    return SampledChain(
        text=text,
        score=chain.score,
        reasoning=chain.reasoning,
        outcome=outcome,
        passed=chain.passed,
        credits=tuple(step.credit for step in chain.steps),
        fault=chain.fault,
    )


def write(groups: Sequence[Group], ranking: Ranking, folder: Path) -> tuple[int, int]:
    """Gives the number of examples, and of pairs."""
    examples, pairs = [], []
    for group in groups:
        if (best := ranking.best(group)) is None:
            continue
        shared = {"version": 1, "prompt": group.prompt}
        examples.append(shared | {"completion": as_reply(best.text), "score": ranking.value(best)})
        if worst := ranking.worst(group, best):
            sides = {"chosen": best, "rejected": worst}
            replies = {side: as_reply(each.text) for side, each in sides.items()}
            scores = {f"score_{side}": ranking.value(each) for side, each in sides.items()}
            pairs.append(shared | replies | scores)
    write_rows(examples, folder / BEST)
    write_rows(pairs, folder / PAIRS)
    return len(examples), len(pairs)


def run(args: argparse.Namespace) -> int:
    pools = Rows.load(args.names, args.data, 0, labelled=not args.label_free).pools
    rows = [row for pool in pools for row in pool[: args.limit]]
    with locked(args.out):
        groups = asyncio.run(_collect(args, rows))
        ranking = Ranking(args.by, args.label_free)
        examples, paired = write(groups, ranking, args.out)
    print(_summary(groups))
    print(f"Wrote {examples:,} examples to {args.out / BEST}")
    print(f"Wrote {paired:,} pairs to {args.out / PAIRS}")
    if not paired:
        print("No problem had both a sound chain and a worse one. Try more --samples or rows")
        return 1
    print(f"To train: logictrack train dpo {shlex.quote(str(args.out / PAIRS))} --from ADAPTER")
    return 0


async def _collect(args: argparse.Namespace, rows: Sequence[Row]) -> list[Group]:
    given = {name: value for name in _SCORING if (value := getattr(args, name)) is not None}
    scoring: dict[str, Any] = {"assumed": 0.5 if args.refine else 0.0} | given
    reward = LogicReward(None if args.translator_url else args.url, **scoring)
    draws = Draws(args.samples, args.temperature, args.max_tokens, args.seed)
    async with connect_to_server(args.url, None) as client:
        sampler = await Sampler.at(client, args.model, draws, args.trained)
        collection = Collection(sampler, reward, scoring, args.out / "samples")
        return await collection.groups(rows, args.concurrency)


def _summary(groups: Sequence[Group]) -> str:
    samples = [each for group in groups for each in group.samples]
    credits = Counter(credit for each in samples for credit in each.credits)
    faults = Counter(each.fault for each in samples if each.fault)
    outcomes = [each.outcome for each in samples if each.outcome is not None]
    lines = [
        f"{len(samples):,} chains on {len(groups):,} problems: "
        f"{f'{sum(outcomes):,.0f} right, ' if outcomes else ''}"
        f"{sum(bool(each.passed) for each in samples):,} passed, {faults.total():,} not scored",
        "Steps: " + ", ".join(f"{count:,} {credit}" for credit, count in credits.most_common()),
        *(f"Not scored, {count:,}: {fault}" for fault, count in faults.most_common(3)),
    ]
    return "\n".join(lines)
