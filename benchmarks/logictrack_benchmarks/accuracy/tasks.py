"""One request of a run, from its row to its record."""

import json
from dataclasses import dataclass
from hashlib import sha256

from logictrack_benchmarks import gold
from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.client import Answerer, Reply
from logictrack_benchmarks.accuracy.grading import predicted, solved
from logictrack_benchmarks.accuracy.records import Key, Manifest, Phase, Result
from logictrack_benchmarks.data import Row, reference_steps
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.problem import ProblemError


@dataclass(frozen=True)
class Task:
    """With a `chain`, the text of the arm's answer, this is the audit that follows it."""

    row: Row
    arm: Arm
    sample: int = 0
    chain: str | None = None

    @property
    def key(self) -> Key:
        phase: Phase = "answer" if self.chain is None else "audit"
        return Key(self.row.benchmark, self.row.id, self.arm.name, phase, self.sample)

    @property
    def digest(self) -> str:
        """The reading follows from the benchmark, and the rule set is the folder's."""
        given = self.row.given.items()
        parts = {name: part for name, part in given if name not in ("reading", "rules")}
        return _hash(self.row.messages, parts, self.row.gold)

    async def perform(self, server: Answerer, pool: SolverPool, run: Manifest) -> Result:
        row, reply = self.row, await self._request(server, run)
        if row.rules and reply.trace.rules != row.rules:
            raise ProblemError("the server's rule set has changed since this run began")
        if self.arm.reasons:
            prediction = predicted(row, reply.trace, reply.content)
        else:
            prediction = await solved(pool, row, reply.trace)
        settings = server.setup.settings | dict(self.arm.fields)
        settings |= {name: value for name, value in row.given.items() if name == "reading"}
        return Result(
            **self.key._asdict(),
            digest=self.digest,
            gold=row.gold,
            reference_steps=reference_steps(row),
            prediction=prediction,
            content=reply.content,
            tokens=reply.tokens,
            seconds=round(reply.seconds, 3),
            setup=server.setup.model_copy(update={"settings": settings}),
            gold_check=await gold.check(pool, row, reply.trace),
            backtracks=await gold.count_backtracks(pool, row, reply.trace),
            logictrack=reply.trace,
        )

    async def _request(self, server: Answerer, run: Manifest) -> Reply:
        """Each arm pays for its own translations. A later audit is not counted, so it may share."""
        row, arm = self.row, self.arm
        if self.chain is not None:
            return await server.audit(row, self.chain, arm.format, _hash(run.salt, arm.format))
        salt = _hash(run.salt, arm.name, self.sample)
        if not arm.reasons:
            return await server.audit(row, "", "ledger", salt)
        # Arms share a row's seed, so that they part ways only where an audit steps in.
        seed = int(_hash(run.seed, row.benchmark, row.id)[:7], 16)
        seed = int(_hash(seed, self.sample)[:7], 16) if self.sample else seed
        return await server.answer(row, arm.fields, seed, salt)


def unmarked(result: Result) -> str:
    """The reply's steps and answer as the model wrote them, for an audit afterwards."""
    trace = result.trace
    format = PaperFormat() if Arm.named(result.arm).format == "paper" else LedgerFormat()
    steps = (step.model_copy(update={"status": StepStatus.NOT_AUDITED}) for step in trace.steps)
    answer = trace.answer_text and format.show_answer(Answer(trace.answer_text, trace.answer))
    return "".join(map(format.show_step, steps)) + (answer or "")


def _hash(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:16]
