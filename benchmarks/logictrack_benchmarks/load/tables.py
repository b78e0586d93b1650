"""A run's report, in Markdown."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from logictrack_benchmarks.accuracy.tables import Cells, markdown_table
from logictrack_benchmarks.load.records import Run
from logictrack_benchmarks.load.summary import BASE, Percentiles, Ratio, Summary

_NOTHING = "–"


def markdown(run: Run, summaries: Sequence[Summary]) -> str:
    about: list[Cells] = [{"Run": name, "Value": value} for name, value in _about(run).items()]
    parts = ["# Load benchmark", markdown_table(about)]
    workload = run.workload
    if missing := workload.rounds * len(workload.levels) * len(workload.arms) - len(run.blocks):
        parts.append(f"**The run has not finished: {missing} of its blocks are missing.**")
    for title, (note, cells) in _SECTIONS.items():
        lines = [{"Level": each.level, "Arm": each.arm} | cells(each) for each in summaries]
        parts += [f"## {title}", note, markdown_table(lines)]
    if run.serve_flags is not None:
        parts += ["## The server's memory", "Resident MiB after each round.", _memory(run)]
    return "\n\n".join(parts) + "\n"


def _memory(run: Run) -> str:
    last = {block.round: block.memory for block in run.blocks}
    names = sorted({name for memory in last.values() for name in memory})
    lines: list[Cells] = [
        {"Round": number, **{name: memory.get(name, _NOTHING) for name in names}}
        for number, memory in last.items()
    ]
    return markdown_table(lines)


def _about(run: Run) -> dict[str, str]:
    setup, machine, workload = run.setup, run.machine, run.workload
    hardware = [machine.cpu, f"{machine.cores} usable cores", f"{machine.memory_gib:g} GiB"]
    started_here = run.serve_flags is not None
    loads = [block.load_average for block in run.blocks]
    repeated = fmean(block.repeated_premises for block in run.blocks)
    rules = workload.rules
    return {
        "Model": f"{setup.model}, {setup.dtype}, on {setup.device}",
        "Translator adapter": setup.settings.get("translator_adapter") or "none",
        "Server": _versions(setup.versions),
        "Client": _versions(machine.versions),
        "Machine" if started_here else "Client's machine": "; ".join([*hardware, *machine.gpus]),
        "Its load average": f"{min(loads):.1f} to {max(loads):.1f}",
        "Problems": f"{workload.benchmark}, split {workload.split}, seed {workload.seed}",
        **({"Rule set": f"{rules.name}, with hash {rules.sha256:.12}"} if rules else {}),
        "Premises that repeat within a block": f"{repeated:.0%}",
        "Rounds": str(workload.rounds),
        "Started": f"{run.started:%Y-%m-%d %H:%M %Z}",
    }


def _throughput(summary: Summary) -> Cells:
    rates = {name.capitalize(): _number(rate) for name, rate in summary.per_second.items()}
    ratios = {f"{name.capitalize()} ÷ {BASE}": _ratio(r) for name, r in summary.ratios.items()}
    return {**rates, **ratios}


def _outcomes(summary: Summary) -> Cells:
    accuracy = summary.accuracy
    interval = f"{100 * accuracy.low:.0f}–{100 * accuracy.high:.0f}"
    return {
        "Requests": summary.requests,
        "Accuracy": f"{_percent(accuracy.mean)} ({interval})",
        "Unfinished": _percent(summary.unfinished),
        "Failed": _percent(summary.failed),
    }


def _latency(summary: Summary) -> Cells:
    first = summary.first_verified_step
    return {
        "End to end": _percentiles(summary.end_to_end),
        "First verified step": _percentiles(first),
        "Replies with one": first.n if first else 0,
    }


def _cost(summary: Summary) -> Cells:
    tokens = {name.capitalize(): f"{count:.1f}" for name, count in summary.tokens}
    return {**tokens, "Model calls": _number(summary.model_calls)}


def _server(summary: Summary) -> Cells:
    queue = summary.solver_queue_seconds
    return {
        "KV hits": _percent(summary.kv_hits),
        "Premise hits": _percent(summary.premise_hits),
        "Solver queue": _number(queue and 1000 * queue),
    }


_SECTIONS: dict[str, tuple[str, Callable[[Summary], Cells]]] = {
    "Throughput": (
        "A second. A ratio has in brackets its least and greatest in a single round.",
        _throughput,
    ),
    "Outcomes": ("Per cent of all requests. Accuracy has Wilson's 95% interval.", _outcomes),
    "Latency": ("Seconds, as p50 / p95 / p99, without failed requests.", _latency),
    "Cost": ("Tokens and calls, as means for a request.", _cost),
    "Caches and the solver": (
        "Per cent of prompt tokens and of a model's readings, and a check's mean wait in ms.",
        _server,
    ),
}


def _number(value: float | None) -> str:
    if value is None:
        return _NOTHING
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _percent(share: float | None) -> str:
    return _NOTHING if share is None else f"{100 * share:.1f}"


def _ratio(ratio: Ratio | None) -> str:
    return f"{ratio.overall:.2f} ({ratio.low:.2f}–{ratio.high:.2f})" if ratio else _NOTHING


def _percentiles(times: Percentiles | None) -> str:
    return " / ".join(map(_number, (times.p50, times.p95, times.p99))) if times else _NOTHING


def _versions(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
