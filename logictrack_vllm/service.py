"""Where it is all wired together: a problem is read, reasoned on, checked and answered."""

import asyncio
import random
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import astuple, dataclass, replace
from functools import partial

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Chain, Tools
from logictrack_vllm.audit.methods.choice import auditor_for, format_for
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.chains.report import Audit, rewritten
from logictrack_vllm.chains.request import Prose
from logictrack_vllm.logic.pool import PoolWatcher, SolverPool
from logictrack_vllm.reading.calibration import Calibration, Records
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.model import Bill, Memo, Message, ModelError
from logictrack_vllm.reading.opinion import is_problem
from logictrack_vllm.reading.problem import Problem, ProblemError, RuleSetId
from logictrack_vllm.search.decoder import Decoder
from logictrack_vllm.search.engine import Conversation
from logictrack_vllm.search.events import Event
from logictrack_vllm.search.greedy import GreedySearch
from logictrack_vllm.search.review import review
from logictrack_vllm.search.roles import MAX_REPLIES, Remembered, Replies, Roles
from logictrack_vllm.search.streams import relay, together
from logictrack_vllm.search.transcript import Transcript
from logictrack_vllm.search.tree import Strategy, Tree, beam, mcts
from logictrack_vllm.settings import Settings

# A slow translator may cost a request its audit, but must leave the reasoner time to answer.
_TRANSLATION_SHARE = 2 / 3
TOO_SLOW = "time ran out during translation. A slow machine needs a larger --time-budget"
_STRATEGIES: dict[str, Strategy] = {"beam": beam, "mcts": mcts}


@dataclass(frozen=True)
class Job:
    """A problem, and the parts of a chat request that shape its answers."""

    problem: Problem
    settings: Settings
    system: str = ""
    n: int = 1
    seed: int | None = None
    max_tokens: int | None = None
    stop: Sequence[str] = ()
    cache_salt: str | None = None
    read: Ledger | None = None
    """The problem as it was read before, if it is not to be read again."""


@dataclass(frozen=True)
class Usage:
    prompt: int
    kept: int
    discarded: int
    translation: int
    judge: int


class Watcher(PoolWatcher):
    """Hears what a service does. This one does nothing."""

    def looked_up(self, cache: str, hit: bool) -> None:
        """The cache is that of `premises` or of `sentences`."""

    def spent(self, usage: Usage) -> None:
        """A request has ended, in whatever way."""


class Service:
    """What all requests share: the solver pool, the caches of readings, and calibration records."""

    def __init__(self, settings: Settings, watcher: Watcher | None = None) -> None:
        self.settings = settings
        self.watcher = watcher = watcher or Watcher()
        self.pool = SolverPool(settings.solver_threads, settings.solver_timeout, watcher)
        size, on_lookup = settings.premise_cache, partial(watcher.looked_up, "premises")
        self.caches = Caches(Memo(size, on_lookup), Memo(size))
        self.records = Records(settings.records)
        self.translations = Memo[str](MAX_REPLIES, partial(watcher.looked_up, "sentences"))

    async def prepare(self, job: Job, roles: Roles) -> "Run":
        """Raises `ModelError` if the reasoner refuses the prompt. Nothing is decoded yet."""
        run = Run(self, job, roles, live=True)
        await run.brief(job.problem)
        return run

    async def review(self, job: Job, roles: Roles, chain: Chain | Prose) -> tuple[Trace, Usage]:
        run = Run(self, job, roles, live=False)
        return await run.review(chain), run.usage

    async def is_problem(self, problem: Problem, roles: Roles) -> bool:
        """Raises `ModelError` if the translator is asked, and fails."""
        translator = Replies(roles.translator)
        try:
            return await is_problem(translator, problem)
        finally:
            self.watcher.spent(Usage(0, 0, 0, translator.tokens, 0))

    async def calibration(self, roles: Roles, rules: RuleSetId | None) -> Calibration | None:
        try:
            record = self.records.find(await roles.identity(), rules)
            if record and roles.reader:
                base = self.records.find(await roles.translator.identity(), rules)
                adapter_only = not (base and base.passed and not base.narrow)
                return record.model_copy(update={"adapter_only": adapter_only})
        except ModelError:
            return None
        return record

    def close(self) -> None:
        self.pool.close()


class Run:
    """One request. Its problem is read once. Then each answer is reasoned, checked and given."""

    def __init__(self, service: Service, job: Job, roles: Roles, *, live: bool) -> None:
        self._job = job
        self._watcher = service.watcher
        self._reasoner = roles.reasoner
        self._format = format_for(job.settings, roles.reasoner.training if live else Training.NONE)
        self._briefing: list[Message] = []
        self._conversation: Conversation | None = None
        self._decoders: list[Decoder] = []
        self._bill = Bill()
        self._judge = Replies(roles.judge)
        trained = Replies(roles.trained) if roles.trained else None
        tools = Tools(
            service.pool,
            Replies(roles.translator),
            self._judge,
            job.settings,
            service.caches,
            job.cache_salt,
            trained=Remembered(trained, service.translations, job.cache_salt) if trained else None,
            reader=Replies(roles.reader) if roles.reader else None,
            calibration=partial(service.calibration, roles, job.problem.rules),
            live=live,
        )
        self._auditor = auditor_for(tools)

    def events(self) -> aclosing[AsyncGenerator[tuple[int, Event]]]:
        """Each event with its choice's index. Leaving the block stops decoding and solving.

        Raises `ModelError` if the reasoner fails.
        """
        return aclosing(relay(self._answer_all))

    async def review(self, chain: Chain | Prose) -> Trace:
        """In the place of `events`, for a chain that is already written."""
        job = self._job
        with self._running() as deadline:
            ledger = await self._read()
            transcript = Transcript(
                job.problem, ledger, job.settings, self._format, (), lambda _: None
            )
            return await review(chain, job.problem, self._auditor, transcript, deadline)

    async def _answer_all(self, emit: Callable[[tuple[int, Event]], None]) -> None:
        def tell(index: int, event: Event) -> None:
            emit((index, event))

        job = self._job
        seeds = None if job.seed is None else random.Random(str(job.seed))
        own = [seeds.getrandbits(64) if seeds else None for _ in range(job.n)]
        with self._running() as deadline:
            ledger = await self._read()
            # The reasoner sees the premises as they were read, which may not be as they were typed.
            await self.brief(ledger.as_problem(job.problem.question))
            await together(
                self._answer(ledger, partial(tell, index), seed, deadline)
                for index, seed in enumerate(own)
            )

    async def _read(self) -> Ledger:
        job = self._job
        try:
            async with asyncio.timeout(_TRANSLATION_SHARE * job.settings.time_budget):
                if job.read and isinstance(self._auditor, LedgerAuditor):
                    return await self._auditor.reopen(job.problem, job.read)
                return await self._auditor.open(job.problem)
        except TimeoutError:
            return Ledger.untranslated(job.problem, TOO_SLOW)

    async def brief(self, problem: Problem) -> None:
        """Renders the reasoner's prompt, unless it is the one that it has."""
        briefing = self._format.briefing(problem, self._job.system)
        if briefing != self._briefing:
            self._briefing, self._conversation = briefing, await self._reasoner.open(briefing)

    async def _answer(
        self, ledger: Ledger, emit: Callable[[Event], None], seed: int | None, deadline: float
    ) -> None:
        assert self._conversation
        job, settings = self._job, self._job.settings
        transcript = Transcript(job.problem, ledger, settings, self._format, job.stop, emit)
        decoder = Decoder(
            self._conversation,
            self._format,
            settings,
            max_tokens=job.max_tokens,
            seed=seed,
            on_prefill=transcript.prefilled,
        )
        self._decoders.append(decoder)
        parts = decoder, self._auditor, transcript, settings
        if strategy := _STRATEGIES.get(settings.search):
            await Tree(*parts).run(strategy, deadline)
        else:
            await GreedySearch(*parts).run(deadline)

    @property
    def usage(self) -> Usage:
        """As the client is told it, with a cached reading at its first cost."""
        prompt = self._conversation.prompt_tokens if self._conversation else 0
        kept = sum(decoder.kept for decoder in self._decoders)
        decoded = sum(decoder.decoded for decoder in self._decoders)
        judge = self._judge.tokens
        return Usage(prompt, kept, decoded - kept, self._bill.tokens - judge, judge)

    @contextmanager
    def _running(self) -> Iterator[float]:
        """Gives the request's deadline, and tells the watcher what it really spent."""
        try:
            with self._bill.kept():
                yield asyncio.get_running_loop().time() + self._job.settings.time_budget
        finally:
            usage = self.usage
            self._watcher.spent(replace(usage, translation=usage.translation - self._bill.cached))


async def audit_prose(
    service: Service, job: Job, roles: Roles, prose: Prose, *, reflect: bool = False
) -> tuple[Audit, Usage]:
    """The status is always that of the chain that was given, whatever its reflection gets."""
    audit, usage = await _audit(service, job, roles, prose)
    if not reflect or audit.status in (Status.VERIFIED, Status.INCONSISTENT):
        return audit, usage
    reasoner = Replies(roles.reasoner)
    try:
        async with asyncio.timeout(job.settings.time_budget):
            reasoning = await rewritten(reasoner, job.problem, audit)
        prose = await asyncio.to_thread(Prose.of, reasoning)
    except (ModelError, ProblemError, TimeoutError) as error:
        failed = audit.model_copy(update={"reflection_error": str(error) or "time ran out"})
        return failed, replace(usage, discarded=reasoner.tokens)
    second, more = await _audit(service, job, roles, prose)
    usage = Usage(*map(sum, zip(astuple(usage), astuple(more), strict=True)))
    return audit.model_copy(update={"reflection": second}), replace(usage, kept=reasoner.tokens)


async def _audit(service: Service, job: Job, roles: Roles, prose: Prose) -> tuple[Audit, Usage]:
    job = replace(job, settings=job.settings.reviewing())
    audit, usage = await service.review(job, roles, prose)
    assert isinstance(audit, Audit)
    return audit, usage
