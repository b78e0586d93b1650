"""`eval`'s report. A table's function gives an arm's line, or nothing if it does not apply."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from logictrack_benchmarks.harness.arms import Arm
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.machine import described, model_name
from logictrack_benchmarks.harness.plots import Point, arrow_plot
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
from logictrack_benchmarks.harness.scores import ByArm, RunScores, metrics
from logictrack_vllm.audit.actions.grades import ActionRates
from logictrack_vllm.audit.trace import Status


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
        "Verified and right, of definite": counted(right, len(definite)),
        "Verified wrongly, of all": counted(wrong, len(pairs)),
        "Asked for a fact, of Unknown": counted(sum(asked), len(asked)),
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
        "Wrong, of those checked": counted(sum(len(c.wrong_steps) for _, c in pairs), checked),
        "Wrong, of verified answers": counted(sum(answers), len(answers)),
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
        "Bad, of those checked": counted(caught, caught + sum(each.needless for each in counts)),
        "Caught, of bad steps": counted(caught, caught + sum(each.missed for each in counts)),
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


def counted(some: int, total: int) -> Share:
    return Share.of(index < some for index in range(total))
