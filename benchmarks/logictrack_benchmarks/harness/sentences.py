"""`eval-translator`'s run: the product reads and decides each row, a sentence at a time.

Every row is read literally, with no second opinion and no whole reading, which would hide what
fails. A sentence that neither the grammar nor the translator reads stays unread.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from logictrack_benchmarks.data import GoldLogic, Row, digest
from logictrack_benchmarks.generated import Pair
from logictrack_benchmarks.gold import TEMPLATED, logic_of, read_template
from logictrack_benchmarks.harness.damage import (
    Trial,
    from_gold,
    is_as_meant,
    threshold_trials,
    trials,
)
from logictrack_benchmarks.harness.equivalence import Comparer, Match
from logictrack_benchmarks.harness.folder import Journal
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import FormulaField, Frozen, Given, StepStatus
from logictrack_vllm.audit.trust import doubt_about, solve
from logictrack_vllm.logic.decision import Result
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.formulas import Caches, Formulas
from logictrack_vllm.reading.model import CutOff, Message, Model, ModelError
from logictrack_vllm.reading.problem import Problem, ReadBy, Statement
from logictrack_vllm.reading.translator import Models
from logictrack_vllm.settings import Settings

GENERATED = "generated"


class Outage(ValueError):
    """The model failed. It is no `ModelError`, which the translator would take for a refusal."""


class RecordedReply(Frozen):
    """`text` is None if the reply was cut off. `asked` is only there for a person to read."""

    version: Literal[1] = 1
    key: str
    asked: str
    seed: int | None
    text: str | None


class Recording:
    """Implements `Model`, and keeps its replies. Equal requests share one, even in flight."""

    def __init__(self, model: Model, path: Path, concurrency: int) -> None:
        self._model = model
        self._slots = asyncio.Semaphore(concurrency)
        self._journal = Journal(path, RecordedReply, lenient=True).opened()
        self._texts = {reply.key: reply.text for reply in self._journal}
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    @property
    def version(self) -> str:
        return self._model.version

    async def reply(
        self, messages: Sequence[Message], *, grammar: str, max_tokens: int, seed: int | None = None
    ) -> str:
        turns = [(message["role"], message["content"]) for message in messages]
        key = digest(self.version, turns, grammar, max_tokens, seed)
        async with self._turns[key], self._slots:
            if key not in self._texts:
                try:
                    self._texts[key] = await self._model.reply(
                        messages, grammar=grammar, max_tokens=max_tokens, seed=seed
                    )
                except CutOff:
                    self._texts[key] = None
                except ModelError as error:
                    raise Outage(f"the translator failed: {error}. Run it again to go on") from None
                asked = messages[-1]["content"]
                self._journal.add(
                    RecordedReply(key=key, asked=asked, seed=seed, text=self._texts[key])
                )
        if (text := self._texts[key]) is None:
            raise CutOff("the reply reached its token limit")
        return text


@dataclass(frozen=True)
class Decided:
    """`answer` is in our words, as the keys of a row's labels are.

    `reason` says why there is none, or why the server would not verify it from this reading alone.
    """

    answer: str | None
    reason: str | None = None

    @property
    def is_verifiable(self) -> bool:
        return self.answer is not None and self.reason is None


class Detail(Frozen):
    """One line of a file."""

    version: Literal[2] = 2


class MarkedSentence(Frozen):
    """`gold` is there only where it is in the sentence's own words."""

    id: str | None
    text: str
    formula: FormulaField | None
    read_by: ReadBy | None
    reason: str | None
    gold: FormulaField | None
    match: Match | None


class MarkedRow(Detail):
    """A row's sentences."""

    benchmark: str
    tier: str | None
    row: str
    sentences: tuple[MarkedSentence, ...]


class DecidedRow(MarkedRow):
    """`by_gold` is gold logic's answer in our words, and `label` the benchmark's in its own."""

    decided: Decided
    by_gold: str | None
    label: str
    right: bool

    @property
    def agrees(self) -> bool:
        """With gold logic or, where the row has none, with the label."""
        return self.decided.answer == self.by_gold if self.by_gold else self.right


class CheckedStep(Detail):
    """A step and the product's verdict. With no `damage` it is correct."""

    benchmark: str
    row: str
    damage: str | None
    text: str
    cited: tuple[str, ...]
    dropped: str | None
    formula: FormulaField | None
    status: StepStatus
    reason: str | None


class _SentenceAuditor(LedgerAuditor):
    async def open(self, problem: Problem) -> Ledger:
        tools = self.tools
        models = Models(tools.translator, tools.trained, tools.pool, tools.settings)
        formulas = Formulas(models, tools.caches)
        read = await formulas.by_sentence(await formulas.plainly(problem))
        self._translator = read.translator
        return await replace(Ledger.read(read.problem), literal=True).checked(tools.pool)


class Examiner:
    """Puts a row, a sentence or a step through the product, and marks what comes out."""

    def __init__(self, model: Model, trained: bool, pool: SolverPool, settings: Settings) -> None:
        literal = settings.reviewing(reading="literal")
        self._tools = Tools(
            pool, model, model, literal, Caches(), trained=model if trained else None
        )
        self._pool = pool
        self._comparer = Comparer(pool)

    async def examine(self, item: Row | Pair) -> MarkedRow:
        return await (self._pair(item) if isinstance(item, Pair) else self._row(item))

    async def check_steps(self, seed: int, source: Row | int) -> list[CheckedStep]:
        """Those of a row, or of the threshold problem with that number, each as a first step."""
        if isinstance(source, Row):
            made = await trials(self._pool, source, seed)
        else:
            made = [t for t in threshold_trials(source, seed) if await is_as_meant(self._pool, t)]
        checked = []
        for row, own in groupby(made, lambda trial: trial.row):
            auditor = _SentenceAuditor(self._tools)
            ledger = await auditor.open(_problem(row))
            checked += [await _check(self._pool, auditor, ledger, trial) for trial in own]
        return checked

    async def _pair(self, pair: Pair) -> MarkedRow:
        ledger = await _SentenceAuditor(self._tools).open(Problem((Statement(pair.text),)))
        return MarkedRow(
            benchmark=GENERATED,
            tier="held out" if pair.construction.startswith("held_out.") else "seen",
            row=pair.construction,
            sentences=(await self._marked(ledger.premises[0], pair.formula),),
        )

    async def _row(self, row: Row) -> DecidedRow:
        try:
            problem = _problem(row)
        except ValueError as error:
            ledger = Ledger((), obstacle=f"the row could not be read: {error}")
        else:
            ledger = await _SentenceAuditor(self._tools).open(problem)
        decided = await _decide_ledger(self._pool, ledger)
        stated = filter(None, (*ledger.premises, ledger.claim, *ledger.options))
        return DecidedRow(
            benchmark=row.benchmark,
            tier=row.tier,
            row=row.id,
            sentences=tuple([await self._marked(each, _gold(row, each)) for each in stated]),
            decided=decided,
            by_gold=await _decide_gold(self._pool, logic_of(row)),
            label=row.gold,
            right=row.labels.get(decided.answer or "") == row.gold,
        )

    async def _marked(self, given: Given, gold: Formula | None) -> MarkedSentence:
        formula = given.formula
        return MarkedSentence(
            id=given.id,
            text=given.text,
            formula=formula,
            read_by=given.read_by,
            reason=given.reason,
            gold=gold,
            match=await self._comparer.match(formula, gold) if formula and gold else None,
        )


def _problem(row: Row) -> Problem:
    """Raises `ValueError` where the server would refuse the request."""
    return GivenParts(**row.given).problem(row.messages, {}, required=True)


def _gold(row: Row, given: Given) -> Formula | None:
    """Publishers abbreviate, so only the templates give formulas in a sentence's own words."""
    is_templated = row.benchmark in TEMPLATED
    return read_template(given.typed or given.text) if is_templated else None


async def _check(
    pool: SolverPool, auditor: LedgerAuditor, ledger: Ledger, trial: Trial
) -> CheckedStep:
    if trial.dropped:
        # The others keep their formulas, which a general model would have to write anew.
        kept = tuple(each for each in ledger.premises if (each.typed or each.text) != trial.dropped)
        ledger = await replace(ledger, premises=kept, clash=(), obstacle=None).checked(pool)
    cited = (str(each.id) for each in ledger.premises if (each.typed or each.text) in trial.cited)
    step = await auditor.step(ledger, Draft(ledger.next_id, trial.text, tuple(cited)))
    return CheckedStep(
        benchmark=trial.row.benchmark,
        row=trial.row.id,
        damage=trial.damage,
        text=trial.text,
        cited=trial.cited,
        dropped=trial.dropped,
        formula=step.formula,
        status=step.status,
        reason=step.reason,
    )


async def _decide_ledger(pool: SolverPool, ledger: Ledger) -> Decided:
    if ledger.clash:
        return Decided(_word(Result.INCONSISTENT), None if ledger.is_exact else ledger.obstacle)
    solution = await solve(pool, ledger)
    if solution.answer is None:
        return Decided(None, solution.caveat)
    return Decided(str(solution.answer), await doubt_about(pool, ledger, solution))


async def _decide_gold(pool: SolverPool, logic: GoldLogic | None) -> str | None:
    if logic is None or logic.claim is None:
        return None
    return _word((await from_gold(pool, logic.premises, logic.claim[1])).result)


def _word(result: Result) -> str | None:
    return None if result is Result.UNDECIDED else result.capitalize()
