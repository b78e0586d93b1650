"""A folder's records, paired by row and boiled down to what a report counts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, takewhile

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.folder import Folder
from logictrack_benchmarks.accuracy.metrics import Chain
from logictrack_benchmarks.accuracy.proofs import Proof
from logictrack_benchmarks.accuracy.records import Key, Manifest, Result
from logictrack_benchmarks.gold import Backtracks, GoldCheck
from logictrack_vllm.audit.trace import Label, Status, StepStatus


@dataclass(frozen=True)
class Question:
    """One that was put to a rule set: whether its answer is Unknown, and a fact was asked for."""

    lacks_fact: bool
    asked: bool


@dataclass(frozen=True)
class Score:
    """`vouched` is the answer if it was verified, or by method `paper` if all its steps were.

    It is a row's first sample. `later` has the others, for the metrics that count them.
    """

    chain: Chain
    status: Status
    vouched: str | None
    gold_check: GoldCheck | None
    tokens: int
    seconds: float
    ran_out: bool
    backtracks: Backtracks | None
    proof: Proof | None
    question: Question | None
    later: tuple["Score", ...] = ()

    @classmethod
    def of(cls, result: Result) -> "Score":
        trace = result.trace
        verified = [step for step in trace.steps if step.status is StepStatus.VERIFIED]
        chain = Chain(
            right=result.prediction == result.gold,
            steps=len(trace.steps),
            verified=len(verified),
            unrepaired=sum(set(step.uses) <= set(step.cited) for step in verified),
            conditional=sum(step.status is StepStatus.CONDITIONAL for step in trace.steps),
        )
        vouched = trace.answer if Status.VERIFIED in (trace.status, trace.answer_status) else None
        cost = result.tokens, result.seconds, trace.budget is not None
        proof = Proof.of(trace, result.reference_steps)
        question = Question(result.gold == Label.UNKNOWN, bool(trace.missing))
        extras = result.backtracks, proof, question if trace.rules else None
        return cls(chain, trace.status, vouched, result.gold_check, *cost, *extras)

    @property
    def samples(self) -> tuple["Score", ...]:
        return self, *self.later

    def audited(self, audit: "Score") -> "Score":
        """An arm keeps its own answer, cost and backtracks, and takes the verdicts on its steps."""
        return replace(
            self,
            chain=replace(audit.chain, right=self.chain.right),
            status=audit.status,
            vouched=audit.vouched,
            gold_check=audit.gold_check,
            proof=audit.proof,
        )


Table = dict[str, list[Score]]
"""For each arm, its scores on the same rows in the same order."""


@dataclass(frozen=True)
class Scores:
    """`unpaired` counts the rows that are left out because some arm has not finished them."""

    manifest: Manifest
    benchmarks: dict[str, Table]
    unpaired: int

    @classmethod
    def read(cls, folder: Folder) -> "Scores":
        manifest = folder.manifest()
        scores = {result.key: Score.of(result) for result in folder.results()}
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
    def tables(self) -> dict[str, Table]:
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


def _finished(scores: dict[Key, Score]) -> Iterator[tuple[tuple[str, str, str], Score]]:
    for key in scores:
        if key.phase == "answer" and key.sample == 0:
            each = (_scored(scores, key._replace(sample=number)) for number in count())
            if samples := tuple(filter(None, takewhile(bool, each))):
                yield key[:3], replace(samples[0], later=samples[1:])


def _scored(scores: dict[Key, Score], key: Key) -> Score | None:
    score = scores.get(key)
    if score is None or not Arm.named(key.arm).is_scored_afterwards:
        return score
    audit = scores.get(key._replace(phase="audit"))
    return score.audited(audit) if audit else None
