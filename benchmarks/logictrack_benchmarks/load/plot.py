"""One sweep's curves, with a line for each arm."""

from collections.abc import Callable, Sequence
from math import nan
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logictrack_benchmarks.load.summary import Summary

Measure = Callable[[Summary], float]

_LOADS = {"concurrency": "Requests in flight", "rate": "Requests a second"}
_PANELS: dict[str, Measure] = {
    "Answers a second": lambda each: each.per_second["answers"],
    "Correct answers a second": lambda each: each.per_second["correct"],
    "Verified answers a second": lambda each: each.per_second["verified"],
    "End to end, p50 (s)": lambda each: each.end_to_end.p50 if each.end_to_end else nan,
    "End to end, p95 (s)": lambda each: each.end_to_end.p95 if each.end_to_end else nan,
    "First verified step, p50 (s)": lambda each: (
        each.first_verified_step.p50 if each.first_verified_step else nan
    ),
}


def draw(summaries: Sequence[Summary], title: str, path: Path) -> None:
    figure = Figure(figsize=(12, 7), layout="constrained")
    ordered = sorted(summaries, key=lambda each: each.level.value)
    for axes, (name, measure) in zip(figure.subplots(2, 3).flat, _PANELS.items(), strict=True):
        _panel(axes, ordered, measure)
        axes.set_title(name)
    figure.suptitle(title, parse_math=False)
    lines, arms = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, arms, loc="outside lower center", ncols=7, frameon=False)
    figure.savefig(path, dpi=120)


def _panel(axes: Axes, summaries: Sequence[Summary], measure: Measure) -> None:
    levels = sorted({each.level.value for each in summaries})
    # Set first, since a panel with no data has no range to take a logarithm of.
    axes.set(xlim=(levels[0] / 1.3, levels[-1] * 1.3), xlabel=_LOADS[summaries[0].level.sweep])
    axes.set_xscale("log")
    for arm in dict.fromkeys(each.arm for each in summaries):
        axes.plot(levels, [measure(each) for each in summaries if each.arm == arm], "o-", label=arm)
    axes.set_xticks(levels, [f"{level:g}" for level in levels])
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
