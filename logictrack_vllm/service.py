"""Where it is all wired together: a problem is read, reasoned on, checked and answered."""

import asyncio
import random
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import astuple, dataclass, replace
from functools import partial

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Chain, Format, Tools
from logictrack_vllm.audit.methods.choice import auditor_for, format_for
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.chains.report import Audit, rewritten
from logictrack_vllm.chains.request import Prose
from logictrack_vllm.logic.pool import PoolWatcher, SolverPool
from logictrack_vllm.reading.calibration import Calibration, Records
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.model import Memo, ModelError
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
        format = format_for(job.settings, roles.reasoner.training)
        conversation = await roles.reasoner.open(format.briefing(job.problem, job.system))
        return Run(_Audit(self, job, roles, live=True), format, conversation)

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
                return record.model_copy(update={"adapter_only": not (base and base.passed)})
        except ModelError:
            return None
        return record

    async def review(self, job: Job, roles: Roles, chain: Chain | Prose) -> tuple[Trace, Usage]:
        audit = _Audit(self, job, roles)
        with audit.running(audit.usage) as deadline:
            ledger, format = await audit.open(), format_for(job.settings)
            transcript = Transcript(job.problem, ledger, job.settings, format, (), lambda _: None)
            trace = await review(chain, job.problem, audit.auditor, transcript, deadline)
            return trace, audit.usage()

    def close(self) -> None:
        self.pool.close()


class _Audit:
    """One request's auditor, and what it has cost."""

    def __init__(self, service: Service, job: Job, roles: Roles, *, live: bool = False) -> None:
        self.job = job
        self.reasoner = roles.reasoner
        self._service = service
        self._translator = Replies(roles.translator)
        self._judge = Replies(roles.judge)
        self._trained = Replies(roles.trained) if roles.trained else None
        self._reader = Replies(roles.reader) if roles.reader else None
        self.auditor = auditor_for(
            Tools(
                service.pool,
                self._translator,
                self._judge,
                job.settings,
                service.caches,
                job.cache_salt,
                self._trained and Remembered(self._trained, service.translations, job.cache_salt),
                partial(service.calibration, roles, job.problem.rules),
                live,
                self._reader,
            )
        )

    @contextmanager
    def running(self, usage: Callable[[], Usage]) -> Iterator[float]:
        """Gives the request's deadline."""
        try:
            yield asyncio.get_running_loop().time() + self.job.settings.time_budget
        finally:
            self._service.watcher.spent(usage())

    async def open(self) -> Ledger:
        try:
            async with asyncio.timeout(_TRANSLATION_SHARE * self.job.settings.time_budget):
                if self.job.read and isinstance(self.auditor, LedgerAuditor):
                    return await self.auditor.reopen(self.job.problem, self.job.read)
                return await self.auditor.open(self.job.problem)
        except TimeoutError:
            return Ledger.untranslated(self.job.problem, TOO_SLOW)

    def usage(self, prompt: int = 0, kept: int = 0, discarded: int = 0) -> Usage:
        translators = filter(None, (self._translator, self._trained, self._reader))
        translation = sum(each.tokens for each in translators)
        return Usage(prompt, kept, discarded, translation, self._judge.tokens)


class Run:
    """One request: its premises are translated once, then its `n` answers are searched for."""

    def __init__(self, audit: _Audit, format: Format, conversation: Conversation) -> None:
        self._format = format
        self._audit = audit
        self._job = audit.job
        self._conversation = conversation
        self._decoders: list[Decoder] = []

    @property
    def usage(self) -> Usage:
        kept = sum(decoder.kept for decoder in self._decoders)
        decoded = sum(decoder.decoded for decoder in self._decoders)
        return self._audit.usage(self._conversation.prompt_tokens, kept, decoded - kept)

    def events(self) -> aclosing[AsyncGenerator[tuple[int, Event]]]:
        """Each event with its choice's index. Leaving the block stops decoding and solving.

        Raises `ModelError` if the reasoner fails.
        """
        return aclosing(relay(self._answer_all))

    async def _answer_all(self, emit: Callable[[tuple[int, Event]], None]) -> None:
        def tell(index: int, event: Event) -> None:
            emit((index, event))

        seeds = None if self._job.seed is None else random.Random(str(self._job.seed))
        own = [seeds.getrandbits(64) if seeds else None for _ in range(self._job.n)]
        with self._audit.running(lambda: self.usage) as deadline:
            ledger = await self._audit.open()
            await self._brief(ledger.as_problem(self._job.problem.question))
            await together(
                self._answer(ledger, partial(tell, index), seed, deadline)
                for index, seed in enumerate(own)
            )

    async def _brief(self, read: Problem) -> None:
        """The reasoner sees the premises as they were read, which may not be as they were typed."""
        job = self._job
        briefing = self._format.briefing(read, job.system)
        if briefing != self._format.briefing(job.problem, job.system):
            self._conversation = await self._audit.reasoner.open(briefing)

    async def _answer(
        self, ledger: Ledger, emit: Callable[[Event], None], seed: int | None, deadline: float
    ) -> None:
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
        parts = decoder, self._audit.auditor, transcript, settings
        if strategy := _STRATEGIES.get(settings.search):
            await Tree(*parts).run(strategy, deadline)
        else:
            await GreedySearch(*parts).run(deadline)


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
