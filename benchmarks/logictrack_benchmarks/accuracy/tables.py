"""A run's report, in Markdown."""

import re
from collections import Counter
from collections.abc import Callable
from statistics import fmean

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.metrics import Estimate, Flips, metrics
from logictrack_benchmarks.accuracy.proofs import average_at_k, pass_at_k
from logictrack_benchmarks.accuracy.scores import Scores, Table
from logictrack_vllm.audit.actions.grades import ActionRates
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.cli.terminal import printable

Cells = dict[str, object]
"""One line of a table by its headings, or nothing where the table does not apply to the arm."""

# An underscore inside a word is no markup, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")


def markdown(scores: Scores) -> str:
    manifest, setup = scores.manifest, scores.manifest.setup
    versions = ", ".join(f"{name} {version}" for name, version in setup.versions.items())
    machine = f"{setup.device}, {setup.dtype}; {versions}"
    parts = [
        f"# {markdown_text(setup.model)}",
        markdown_text(f"Split {manifest.split}, seed {manifest.seed}; {machine}."),
    ]
    if rules := manifest.rules:
        parts.append(markdown_text(f"Rule set {rules.name}, with hash {rules.sha256:.12}."))
    if scores.unpaired:
        parts.append(
            f"**Left out, as some arm has not finished them: {scores.unpaired} of the rows.**"
        )
    for title, (note, cells) in _SECTIONS.items():
        lines = [
            {"Benchmark": name, "Arm": arm.name, "Rows": len(table[arm.name])} | found
            for name, table in scores.tables.items()
            for arm in map(Arm.named, table)
            if (found := cells(arm, table))
        ]
        parts += [f"## {title}", note, markdown_table(lines)] if lines else []
    return "\n\n".join(parts) + "\n"


def _metrics(arm: Arm, table: Table) -> Cells:
    estimates = metrics([score.chain for score in table[arm.name]]).items()
    return {
        name: _percent(each) if arm.reasons or name == "OA" else "–" for name, each in estimates
    }


def _questions(arm: Arm, table: Table) -> Cells:
    pairs = [(score, score.question) for score in table[arm.name] if score.question]
    if not pairs or arm.fields["method"] != "ledger":
        return {}
    definite = [score for score, question in pairs if not question.lacks_fact]
    right = sum(score.status is Status.VERIFIED and score.chain.right for score in definite)
    wrong = sum(bool(score.vouched) and not score.chain.right for score, _ in pairs)
    asked = [question.asked for _, question in pairs if question.lacks_fact]
    return {
        "Verified and right, of definite": _count(right, len(definite)),
        "Verified wrongly, of all": _count(wrong, len(pairs)),
        "Asked for a fact, of Unknown": _count(sum(asked), len(asked)),
    }


def _flips(arm: Arm, table: Table) -> Cells:
    if arm.is_base or arm.base not in table:
        return {}
    flips = Flips.between(
        *([score.chain for score in table[name]] for name in (arm.base, arm.name))
    )
    counts = {"Right to wrong": flips.lost, "Wrong to right": flips.won}
    return {"BASE": arm.base, **counts, "p": f"{flips.p_value:.3f}"}


def _gold(arm: Arm, table: Table) -> Cells:
    pairs = [(score.vouched, score.gold_check) for score in table[arm.name] if score.gold_check]
    if not (pairs and arm.reasons):
        return {}
    answers = [answer != check.decision for answer, check in pairs if answer and check.decision]
    checked = sum(check.checked_steps for _, check in pairs)
    return {
        "Rows": len(pairs),
        "Verified steps": sum(check.verified_steps for _, check in pairs),
        "Wrong, of those checked": _count(sum(len(c.wrong_steps) for _, c in pairs), checked),
        "Wrong, of verified answers": _count(sum(answers), len(answers)),
    }


def _samples(arm: Arm, table: Table) -> Cells:
    if (k := _shared_samples(table)) == 1:
        return {}
    rows = [[each.chain.right for each in score.samples[:k]] for score in table[arm.name]]
    return {"k": k, "Avg@k": _percent(average_at_k(rows)), "Pass@k": _percent(pass_at_k(rows))}


def _proofs(arm: Arm, table: Table) -> Cells:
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
        "RGD": f"{fmean(deviations):.2f} (n = {len(deviations)})" if deviations else "–",
    }


def _shared_samples(table: Table) -> int:
    """How many samples every row of every arm has."""
    return min((len(score.samples) for scores in table.values() for score in scores), default=1)


def _backtracks(arm: Arm, table: Table) -> Cells:
    counts = [score.backtracks for score in table[arm.name] if score.backtracks]
    if not (retracted := sum(each.retracted for each in counts)):
        return {}
    caught = sum(each.caught for each in counts)
    return {
        "Rows": len(counts),
        "Retracted": retracted,
        "Bad, of those checked": _count(caught, caught + sum(each.needless for each in counts)),
        "Caught, of bad steps": _count(caught, caught + sum(each.missed for each in counts)),
    }


def _statuses(arm: Arm, table: Table) -> Cells:
    if not arm.reasons:
        return {}
    total = Counter(score.status for score in table[arm.name])
    right = Counter(score.status for score in table[arm.name] if score.chain.right)
    shown = (status for status in Status if status is not Status.NOT_AUDITED)
    return {str(s): f"{total[s]} ({right[s]})" if total[s] else 0 for s in shown}


def _cost(arm: Arm, table: Table) -> Cells:
    scores = table[arm.name]
    return {
        "Tokens": round(fmean(score.tokens for score in scores)),
        "Seconds": f"{fmean(score.seconds for score in scores):.1f}",
        "Out of budget": sum(score.ran_out for score in scores),
    }


_SECTIONS: dict[str, tuple[str, Callable[[Arm, Table], Cells]]] = {
    "Questions to the rule set": (
        "A row is definite unless its answer is Unknown. A right answer counts if its steps are "
        "verified too, and a wrong one even if they are not.",
        _questions,
    ),
    "Metrics": (
        "Per cent, with 95% intervals: outcome accuracy, verified ratio, unverified ratio, "
        "verified utility and verification-weighted accuracy.",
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


def _percent(estimate: Estimate) -> str:
    return f"{100 * estimate.mean:.1f} ({100 * estimate.low:.0f}–{100 * estimate.high:.0f})"


def _count(some: int, total: int) -> str:
    share = f": {_percent(Estimate.of([1] * some + [0] * (total - some)))}%" if total else ""
    return f"{some} of {total}{share}"


def markdown_table(lines: list[Cells]) -> str:
    rows = [list(lines[0]), ["---"] * len(lines[0]), *(line.values() for line in lines)]
    return "\n".join(f"| {' | '.join(map(markdown_text, row))} |" for row in rows)


def markdown_text(value: object) -> str:
    """A file's or a model's name stays text, in a report and in the terminal that shows it."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable(str(value)).split()))
