"""A report's figures, as PNG images."""

from collections.abc import Mapping, Sequence
from functools import partial
from io import BytesIO

from matplotlib.figure import Figure

Point = tuple[float, float]
Curves = Mapping[str, Sequence[float]]
"""Each arm's value at each level."""


def arrow_plot(moves: Sequence[tuple[str, Point, Point]]) -> bytes:
    """The paper's: where auditing moves each model, in accuracy and verified utility."""
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for index, (name, start, end) in enumerate(moves):
        color = f"C{index}"
        mark = partial(axes.plot, color=color, marker="o^sD"[index // 10 % 4], linestyle="none")
        mark(*start, fillstyle="none")
        mark(*end, label=name.replace("$", r"\$"))
        line = {"arrowstyle": "->", "linestyle": "--", "color": color, "shrinkB": 5}
        axes.annotate("", end, start, arrowprops=line)
    axes.set(xlabel="Outcome accuracy, OA (%)", ylabel="Verified utility, VU (%)")
    axes.set_title("From BASE (hollow) to audited (filled)")
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    return _png(figure)


def sweep_plot(
    title: str, load: str, levels: Sequence[float], panels: Mapping[str, Curves]
) -> bytes:
    figure = Figure(figsize=(12, 7), layout="constrained")
    for axes, (name, curves) in zip(figure.subplots(2, 3).flat, panels.items(), strict=True):
        # Set first, since a panel with no data has no range to take a logarithm of.
        axes.set(xlim=(levels[0] / 1.3, levels[-1] * 1.3), xlabel=load, title=name)
        axes.set_xscale("log")
        for arm, values in curves.items():
            axes.plot(levels, values, "o-", label=arm)
        axes.set_xticks(levels, [f"{level:g}" for level in levels])
        axes.minorticks_off()
        axes.set_ylim(bottom=0)
        axes.grid(alpha=0.3)
    figure.suptitle(title, parse_math=False)
    lines, arms = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, arms, loc="outside lower center", ncols=7, frameon=False)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    figure.savefig(image := BytesIO(), format="png", dpi=120)
    return image.getvalue()
