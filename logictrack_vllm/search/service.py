"""Audited answers for any number of requests, over one solver pool and one premise cache."""

import asyncio
import random
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from logictrack_vllm.audit.auditor import Auditor, Tools, open_ledger, untranslated_ledger
from logictrack_vllm.audit.model import ModelError
from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.audit.reasoner import briefing
from logictrack_vllm.audit.translation.translator import Glossary, PremiseCache, Translator
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.search.decoder import Decoder
from logictrack_vllm.search.engine import Conversation, Engine
from logictrack_vllm.search.events import Event
from logictrack_vllm.search.greedy import GreedySearch
from logictrack_vllm.search.relay import relay
from logictrack_vllm.search.replies import Replies
from logictrack_vllm.search.transcript import Transcript
from logictrack_vllm.settings import Settings

# A slow translator may cost a request its audit, but must leave the reasoner time to answer.
_TRANSLATION_SHARE = 2 / 3


@dataclass(frozen=True)
class Job:
    """A problem, and the parts of a chat request that shape its answers."""

    problem: Problem
    system: str = ""
    n: int = 1
    seed: int | None = None
    max_tokens: int | None = None
    stop: Sequence[str] = ()
    cache_salt: str | None = None
    retries: int | None = None


@dataclass(frozen=True)
class Roles:
    reasoner: Engine
    translator: Engine
    judge: Engine


@dataclass(frozen=True)
class Usage:
    prompt: int
    kept: int
    discarded: int
    translation: int
    judge: int


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pool = SolverPool(settings.solver_threads, settings.solver_timeout)
        self.cache = PremiseCache(settings.premise_cache)
        self.running = 0

    async def prepare(self, job: Job, roles: Roles) -> "Run":
        """Raises `ModelError` if the reasoner refuses the prompt. Nothing is decoded yet."""
        conversation = await roles.reasoner.open(briefing(job.problem, job.system))
        return Run(self, job, roles, conversation)

    def close(self) -> None:
        self.pool.close()


class Run:
    """One request: its premises are translated once, then its `n` answers are searched for."""

    def __init__(
        self, service: Service, job: Job, roles: Roles, conversation: Conversation
    ) -> None:
        settings = service.settings
        if job.retries is not None:
            settings = settings.model_copy(update={"retries": job.retries})
        self._service = service
        self._job = job
        self._conversation = conversation
        self._decoders: list[Decoder] = []
        self._translator = Replies(roles.translator)
        self._judge = Replies(roles.judge)
        translator = Translator(
            self._translator, repairs=settings.repairs, cache=service.cache, salt=job.cache_salt
        )
        self._tools = Tools(service.pool, translator, self._judge, settings)

    @property
    def usage(self) -> Usage:
        kept = sum(decoder.kept for decoder in self._decoders)
        return Usage(
            prompt=self._conversation.prompt_tokens,
            kept=kept,
            discarded=sum(decoder.decoded for decoder in self._decoders) - kept,
            translation=self._translator.tokens,
            judge=self._judge.tokens,
        )

    def events(self) -> aclosing[AsyncGenerator[tuple[int, Event]]]:
        """Each event with its choice's index. Leaving the block stops decoding and solving.

        Raises `ModelError` if the reasoner fails.
        """
        return aclosing(relay(self._counted))

    async def _counted(self, emit: Callable[[tuple[int, Event]], None]) -> None:
        self._service.running += 1
        try:
            await self._search(emit)
        finally:
            self._service.running -= 1

    async def _search(self, emit: Callable[[tuple[int, Event]], None]) -> None:
        job, tools = self._job, self._tools
        deadline = asyncio.get_running_loop().time() + tools.settings.time_budget
        try:
            async with asyncio.timeout(_TRANSLATION_SHARE * tools.settings.time_budget):
                ledger, glossary = await open_ledger(job.problem, tools)
        except TimeoutError:
            ledger = untranslated_ledger(job.problem, "time ran out during translation")
            glossary = Glossary()

        def tell(index: int, event: Event) -> None:
            emit((index, event))

        seeds = None if job.seed is None else random.Random(str(job.seed))
        try:
            async with asyncio.TaskGroup() as searches:
                for index in range(job.n):
                    transcript = Transcript(job.problem, ledger, job.stop, partial(tell, index))
                    decoder = self._decoder(transcript, seeds.getrandbits(64) if seeds else None)
                    auditor = Auditor(tools, glossary)
                    search = GreedySearch(decoder, auditor, transcript, tools.settings)
                    searches.create_task(search.run(deadline))
        except* ModelError as failures:
            raise failures.exceptions[0] from None

    def _decoder(self, transcript: Transcript, seed: int | None) -> Decoder:
        decoder = Decoder(
            self._conversation,
            self._tools.settings,
            max_tokens=self._job.max_tokens,
            seed=seed,
            on_prefill=transcript.prefilled,
        )
        self._decoders.append(decoder)
        return decoder
