"""`eval`'s records, paired by row and boiled down to the measures of the papers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from math import log
from typing import Self

from logictrack_benchmarks.gold import Backtracks, GoldCheck
from logictrack_benchmarks.harness.arms import Arm
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.records import EvalRecord, RequestKey, RunManifest
from logictrack_benchmarks.harness.report import Estimate
from logictrack_vllm.audit.actions.grades import Grade, grade_steps
from logictrack_vllm.audit.trace import Label, Status, StepStatus, Trace


@dataclass(frozen=True)
class StepCounts:
    """One row's answer and step counts. `unrepaired` were verified from their own citations."""

    right: bool
    steps: int
    verified: int
    unrepaired: int = 0
    conditional: int = 0

    def share(self, count: int) -> float:
        """A chain with no steps scores 0."""
        return count / self.steps if self.steps else 0


def metrics(chains: Sequence[StepCounts]) -> dict[str, Estimate]:
    ratios = [chain.share(chain.verified) for chain in chains]
    credited = [chain.right * ratio for chain, ratio in zip(chains, ratios, strict=True)]
    columns: dict[str, Sequence[float]] = {
        "OA": [chain.right for chain in chains],
        "VR": ratios,
        "UR": [1 - ratio for ratio in ratios],
        "VU": [credit == 1 for credit in credited],
        "VWA": credited,
        "VR unrepaired": [chain.share(chain.unrepaired) for chain in chains],
        "Conditional": [chain.share(chain.conditional) for chain in chains],
    }
    return {name: Estimate.of(values) for name, values in columns.items()}


@dataclass(frozen=True)
class ProofGrades:
    """One sample's steps, and by how much its closure differs in size from the gold proof."""

    grades: tuple[Grade, ...]
    deviation: float | None

    @classmethod
    def of(cls, trace: Trace, reference_steps: int | None) -> Self | None:
        """Only the ledger's steps name their dependencies."""
        if trace.method != "ledger":
            return None
        closure = set(trace.closure)
        steps = sum(step.id in closure for step in trace.steps)
        deviation = (
            None if reference_steps is None else granularity_deviation(steps, reference_steps)
        )
        return cls(tuple(grade_steps(trace)), deviation)


def granularity_deviation(steps: int, reference: int) -> float:
    """RGD. A ratio treats too many and too few alike, and the ones allow for an empty proof."""
    return abs(log((1 + steps) / (1 + reference)))


@dataclass(frozen=True)
class RuleQuestion:
    """One that was put to a rule set: whether its answer is Unknown, and a fact was asked for."""

    lacks_fact: bool
    asked: bool


@dataclass(frozen=True)
class RowScore:
    """`vouched` is the answer if it was verified, or by method `paper` if all its steps were.

    It is a row's first sample. `later` has the others, for the metrics that count them.
    """

    chain: StepCounts
    status: Status
    vouched: str | None
    gold_check: GoldCheck | None
    tokens: int
    seconds: float
    ran_out: bool
    backtracks: Backtracks | None
    proof: ProofGrades | None
    question: RuleQuestion | None
    later: tuple["RowScore", ...] = ()

    @classmethod
    def of(cls, result: EvalRecord) -> "RowScore":
        trace = result.trace
        verified = [step for step in trace.steps if step.status is StepStatus.VERIFIED]
        chain = StepCounts(
            right=result.prediction == result.gold,
            steps=len(trace.steps),
            verified=len(verified),
            unrepaired=sum(set(step.uses) <= set(step.cited) for step in verified),
            conditional=sum(step.status is StepStatus.CONDITIONAL for step in trace.steps),
        )
        vouched = trace.answer if Status.VERIFIED in (trace.status, trace.answer_status) else None
        cost = result.tokens, result.seconds, trace.budget is not None
        proof = ProofGrades.of(trace, result.reference_steps)
        question = RuleQuestion(result.gold == Label.UNKNOWN, bool(trace.missing))
        extras = result.backtracks, proof, question if trace.rules else None
        return cls(chain, trace.status, vouched, result.gold_check, *cost, *extras)

    @property
    def samples(self) -> tuple["RowScore", ...]:
        return self, *self.later

    def audited(self, audit: "RowScore") -> "RowScore":
        """An arm keeps its own answer, cost and backtracks, and takes the verdicts on its steps."""
        return replace(
            self,
            chain=replace(audit.chain, right=self.chain.right),
            status=audit.status,
            vouched=audit.vouched,
            gold_check=audit.gold_check,
            proof=audit.proof,
        )


ByArm = dict[str, list[RowScore]]
"""For each arm, its scores on the same rows in the same order."""


@dataclass(frozen=True)
class RunScores:
    """`unpaired` counts the rows that are left out because some arm has not finished them."""

    manifest: RunManifest
    benchmarks: dict[str, ByArm]
    unpaired: int

    @classmethod
    def read(cls, folder: Folder) -> "RunScores":
        manifest = folder.manifest()
        scores = {result.key: RowScore.of(result) for result in folder.results()}
        finished = dict(_finished(scores))
        arms, rows = defaultdict[str, dict[str, None]](dict), defaultdict[str, set[str]](set)
        for key in scores:
            arms[key.benchmark][key.arm] = None
            rows[key.benchmark].add(key.row)
        benchmarks, unpaired = {}, 0
        for name in sorted(arms):
            paired = [
                row for row in rows[name] if all((name, row, a) in finished for a in arms[name])
            ]
            unpaired += len(rows[name]) - len(paired)
            if paired:
                benchmarks[name] = {
                    a: [finished[name, row, a] for row in paired] for a in arms[name]
                }
        return cls(manifest, benchmarks, unpaired)

    @property
    def tables(self) -> dict[str, ByArm]:
        """Each benchmark and, if there are several, all their rows for the arms that they share."""
        tables = list(self.benchmarks.values())
        if len(tables) < 2:
            return self.benchmarks
        pooled = {arm: [s for table in tables for s in table[arm]] for arm in self.shared_arms}
        return self.benchmarks | {"all rows": pooled}

    @property
    def shared_arms(self) -> list[str]:
        tables = self.benchmarks.values()
        return [arm for arm in next(iter(tables), ()) if all(arm in table for table in tables)]


def _finished(
    scores: dict[RequestKey, RowScore],
) -> Iterator[tuple[tuple[str, str, str], RowScore]]:
    for key in scores:
        if key.phase == "answer" and key.sample == 0:
            each = (_scored(scores, key._replace(sample=number)) for number in count())
            if samples := tuple(filter(None, takewhile(bool, each))):
                yield key[:3], replace(samples[0], later=samples[1:])


def _scored(scores: dict[RequestKey, RowScore], key: RequestKey) -> RowScore | None:
    score = scores.get(key)
    if score is None or not Arm.named(key.arm).is_scored_afterwards:
        return score
    audit = scores.get(key._replace(phase="audit"))
    return score.audited(audit) if audit else None
