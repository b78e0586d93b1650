"""`eval`'s report: records are paired by row, and boiled down to the measures of the papers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from math import log
from statistics import fmean
from typing import Self

from logictrack_benchmarks.gold import Backtracks, GoldCheck
from logictrack_benchmarks.harness.arms import Arm
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.machine import described, model_name
from logictrack_benchmarks.harness.plots import Point, arrow_plot
from logictrack_benchmarks.harness.records import EvalRecord, RequestKey, RunManifest
from logictrack_benchmarks.harness.report import (
    NOTHING,
    Cells,
    Estimate,
    Flips,
    RunReport,
    Section,
    Share,
    percent,
)
from logictrack_vllm.audit.actions.grades import ActionGrade, ActionRates, grade_steps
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

    grades: tuple[ActionGrade, ...]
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


def accuracy_reports(folders: Sequence[Folder]) -> list[RunReport]:
    """The last has one plot for them all."""
    runs = [RunScores.read(folder) for folder in folders]
    *others, last = map(_report, runs)
    moves = [arrow for run in runs for arrow in arrows(run)]
    return [*others, replace(last, figures={"arrows.png": arrow_plot(moves)} if moves else {})]


def _report(scores: RunScores) -> RunReport:
    def lines(cells: Callable[[Arm, ByArm], Cells]) -> list[Cells]:
        return [
            {"Benchmark": name, "Arm": arm.name, "Rows": len(table[arm.name])} | found
            for name, table in scores.tables.items()
            for arm in map(Arm.named, table)
            if (found := cells(arm, table))
        ]

    run = scores.manifest
    left_out = f"Left out, as some arm has not finished them: {scores.unpaired} of the rows."
    return RunReport(
        model_name(run.setup.model),
        described(run.setup, run.machine, run.rules)
        | {"Rows": f"split {run.split}, seed {run.seed}"},
        [Section(title, note, lines(cells)) for title, (note, cells) in _SECTIONS.items()],
        [left_out] * bool(scores.unpaired),
    )


def arrows(run: RunScores) -> Iterator[tuple[str, Point, Point]]:
    """Each audited arm, from its BASE. A point is OA and VU, as the mean over benchmarks."""

    def point(arm: str) -> Point:
        each = [metrics([score.chain for score in table[arm]]) for table in run.benchmarks.values()]
        return 100 * fmean(m["OA"].mean for m in each), 100 * fmean(m["VU"].mean for m in each)

    for arm in map(Arm.named, run.shared_arms):
        if arm.reasons and not arm.is_base and arm.base in run.shared_arms:
            yield (
                f"{run.manifest.setup.model.rpartition('/')[2]}, {arm.name}",
                point(arm.base),
                point(arm.name),
            )


def _metrics(arm: Arm, table: ByArm) -> Cells:
    estimates = metrics([score.chain for score in table[arm.name]]).items()
    return {
        name: percent(each) if arm.reasons or name == "OA" else NOTHING for name, each in estimates
    }


def _questions(arm: Arm, table: ByArm) -> Cells:
    pairs = [(score, score.question) for score in table[arm.name] if score.question]
    if not pairs or arm.fields["method"] != "ledger":
        return {}
    definite = [score for score, question in pairs if not question.lacks_fact]
    right = sum(score.status is Status.VERIFIED and score.chain.right for score in definite)
    wrong = sum(bool(score.vouched) and not score.chain.right for score, _ in pairs)
    asked = [question.asked for _, question in pairs if question.lacks_fact]
    return {
        "Verified and right, of definite": _counted(right, len(definite)),
        "Verified wrongly, of all": _counted(wrong, len(pairs)),
        "Asked for a fact, of Unknown": _counted(sum(asked), len(asked)),
    }


def _flips(arm: Arm, table: ByArm) -> Cells:
    if arm.is_base or arm.base not in table:
        return {}
    flips = Flips.between(
        *([score.chain.right for score in table[name]] for name in (arm.base, arm.name))
    )
    counts = {"Right to wrong": flips.lost, "Wrong to right": flips.won}
    return {"BASE": arm.base, **counts, "p": f"{flips.p_value:.3f}"}


def _gold(arm: Arm, table: ByArm) -> Cells:
    pairs = [(score.vouched, score.gold_check) for score in table[arm.name] if score.gold_check]
    if not (pairs and arm.reasons):
        return {}
    answers = [answer != check.decision for answer, check in pairs if answer and check.decision]
    checked = sum(check.checked_steps for _, check in pairs)
    return {
        "Rows": len(pairs),
        "Verified steps": sum(check.verified_steps for _, check in pairs),
        "Wrong, of those checked": _counted(sum(len(c.wrong_steps) for _, c in pairs), checked),
        "Wrong, of verified answers": _counted(sum(answers), len(answers)),
    }


def _samples(arm: Arm, table: ByArm) -> Cells:
    if (k := _shared_samples(table)) == 1:
        return {}
    rows = [[each.chain.right for each in score.samples[:k]] for score in table[arm.name]]
    average, passed = Estimate.of(list(map(fmean, rows))), Estimate.of(list(map(any, rows)))
    return {"k": k, "Avg@k": percent(average), "Pass@k": percent(passed)}


def _proofs(arm: Arm, table: ByArm) -> Cells:
    k = _shared_samples(table)
    proofs = [each.proof for score in table[arm.name] for each in score.samples[:k] if each.proof]
    if not (proofs and arm.reasons):
        return {}
    grades = [grade for proof in proofs for grade in proof.grades]
    rates = ActionRates.of(grades)
    deviations = [proof.deviation for proof in proofs if proof.deviation is not None]
    return {
        "Eligible steps": f"{rates.eligible} of {len(grades)}",
        "FVR": f"{100 * rates.fvr:.1f}",
        "RVR": f"{100 * rates.rvr:.1f}",
        "RGD": f"{fmean(deviations):.2f} (n = {len(deviations)})" if deviations else NOTHING,
    }


def _shared_samples(table: ByArm) -> int:
    """How many samples every row of every arm has."""
    return min((len(score.samples) for scores in table.values() for score in scores), default=1)


def _backtracks(arm: Arm, table: ByArm) -> Cells:
    counts = [score.backtracks for score in table[arm.name] if score.backtracks]
    if not (retracted := sum(each.retracted for each in counts)):
        return {}
    caught = sum(each.caught for each in counts)
    return {
        "Rows": len(counts),
        "Retracted": retracted,
        "Bad, of those checked": _counted(caught, caught + sum(each.needless for each in counts)),
        "Caught, of bad steps": _counted(caught, caught + sum(each.missed for each in counts)),
    }


def _statuses(arm: Arm, table: ByArm) -> Cells:
    if not arm.reasons:
        return {}
    total = Counter(score.status for score in table[arm.name])
    right = Counter(score.status for score in table[arm.name] if score.chain.right)
    shown = (status for status in Status if status is not Status.NOT_AUDITED)
    return {str(s): f"{total[s]} ({right[s]})" if total[s] else 0 for s in shown}


def _cost(arm: Arm, table: ByArm) -> Cells:
    scores = table[arm.name]
    return {
        "Tokens": round(fmean(score.tokens for score in scores)),
        "Seconds": f"{fmean(score.seconds for score in scores):.1f}",
        "Out of budget": sum(score.ran_out for score in scores),
    }


_SECTIONS: dict[str, tuple[str, Callable[[Arm, ByArm], Cells]]] = {
    "Questions to the rule set": (
        "A row is definite unless its answer is Unknown. A right answer counts if its steps are "
        "verified too, and a wrong one even if they are not.",
        _questions,
    ),
    "Metrics": (
        "Per cent, with 95% intervals: outcome accuracy, verified ratio, unverified ratio, "
        "verified utility and verification-weighted accuracy. Unrepaired counts only the steps "
        "that follow from the lines that the model cited. Each format is scored by its own auditor,"
        " so compare VR with the BASE of the same format.",
        _metrics,
    ),
    "Several samples": (
        "Per cent: the samples that are right, and the rows with a right one among their k. "
        "Other tables count a row's first sample alone, except the next.",
        _samples,
    ),
    "Proofs": (
        "Per cent of eligible steps that follow from the lines they cite (FVR), and do so by one "
        "rule (RVR). RGD is 0 where the answer rests on as many steps as the gold proof has.",
        _proofs,
    ),
    "Flips against BASE": ("On the same rows. p is from McNemar's exact test.", _flips),
    "Verified against gold logic": (
        "A step is checked if its English can be put into the gold formulas' vocabulary. "
        "In the paper's format, an answer counts as verified if all its steps are.",
        _gold,
    ),
    "The model's own backtracks": (
        "By the gold logic, a step is bad if it does not follow or only says a line again.",
        _backtracks,
    ),
    "Statuses": ("Traces, and in brackets those with the right answer.", _statuses),
    "Cost": ("Means for a row: tokens that any model decoded, and the wait under load.", _cost),
}


def _counted(some: int, total: int) -> Share:
    return Share.of(index < some for index in range(total))
