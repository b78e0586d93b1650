"""Unaudited replies to a problem from a LogicTrack server, with their tokens' probabilities."""

from dataclasses import dataclass
from typing import Self

from openai import AsyncOpenAI
from openai.types.chat.chat_completion import Choice

from logictrack_benchmarks.harness import Server
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat, TrainedFormat
from logictrack_vllm.audit.steps import Expect, Steer
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.rewards import Rollout, Token


@dataclass(frozen=True)
class Draws:
    samples: int
    temperature: float
    max_tokens: int
    seed: int


@dataclass(frozen=True)
class Sampler:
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
        with failures("server"):
            reply = await self.server.client.chat.completions.create(
                model=self.server.setup.model,
                messages=self.format.briefing(problem, ""),  # type: ignore[arg-type]
                n=draws.samples,
                temperature=draws.temperature,
                max_completion_tokens=draws.max_tokens,
                seed=draws.seed,
                logprobs=True,
                extra_body={
                    "logictrack": False,
                    "structured_outputs": {"regex": grammar},
                    "chat_template_kwargs": {"enable_thinking": False},
                },
            )
            return [
                Rollout(problem, c.message.content or "", gold, _tokens(c)) for c in reply.choices
            ]


def _tokens(choice: Choice) -> list[Token]:
    scored = choice.logprobs.content if choice.logprobs else None
    return [Token(bytes(each.bytes or ()), each.logprob) for each in scored or ()]
