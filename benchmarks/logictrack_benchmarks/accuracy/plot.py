"""The paper's arrow plot: where auditing moves each model, in accuracy and verified utility."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.metrics import metrics
from logictrack_benchmarks.accuracy.scores import Scores

Point = tuple[float, float]


def arrows(run: Scores) -> Iterator[tuple[str, Point, Point]]:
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


def draw(runs: Sequence[Scores], path: Path) -> bool:
    """False if no arm has a BASE to start from."""
    moves = [arrow for run in runs for arrow in arrows(run)]
    if not moves:
        return False
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for index, (name, start, end) in enumerate(moves):
        style = {"color": f"C{index}", "marker": "o^sD"[index // 10 % 4], "linestyle": "none"}
        axes.plot(*start, fillstyle="none", **style)  # type: ignore[arg-type]
        axes.plot(*end, label=name.replace("$", r"\$"), **style)  # type: ignore[arg-type]
        line = {"arrowstyle": "->", "linestyle": "--", "color": style["color"], "shrinkB": 5}
        axes.annotate("", end, start, arrowprops=line)
    axes.set(xlabel="Outcome accuracy, OA (%)", ylabel="Verified utility, VU (%)")
    axes.set_title("From BASE (hollow) to audited (filled)")
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    figure.savefig(path, dpi=150)
    return True
