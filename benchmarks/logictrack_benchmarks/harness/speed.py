"""`bench`'s report: the figures of each arm at each level, over all its rounds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import nan
from pathlib import Path
from statistics import fmean, quantiles
from typing import Self

from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.machine import described, model_name, without_secrets
from logictrack_benchmarks.harness.plots import sweep_plot
from logictrack_benchmarks.harness.records import Block, Level, LoadRun, Sweep, Tokens
from logictrack_benchmarks.harness.report import (
    NOTHING,
    Cells,
    Estimate,
    RunReport,
    Section,
    percent,
)
from logictrack_vllm.audit.trace import Frozen

BASE = "none"

_LOADS = {"concurrency": "Requests in flight", "rate": "Requests a second"}
_COUNTS: dict[str, Callable[[Block], float]] = {
    "answers": lambda block: sum(each.prediction is not None for each in block.samples),
    "correct": lambda block: sum(each.prediction == each.gold for each in block.samples),
    "verified": lambda block: sum(each.verified for each in block.samples),
    "tokens": lambda block: _spent(block).decoded,
}


class Percentiles(Frozen):
    n: int
    p50: float
    p95: float
    p99: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        if not values:
            return None
        cuts = quantiles(values, n=100, method="inclusive") if values[1:] else [values[0]] * 99
        return cls(n=len(values), p50=cuts[49], p95=cuts[94], p99=cuts[98])


class Ratio(Frozen):
    """To BASE, over all rounds; and the least and the greatest of a single round."""

    overall: float
    low: float
    high: float


class Summary(Frozen):
    """`tokens` and `model_calls` are means for a request. None stands for nothing to measure."""

    arm: str
    level: Level
    requests: int
    per_second: dict[str, float]
    ratios: dict[str, Ratio | None]
    accuracy: Estimate
    unfinished: float
    failed: float
    end_to_end: Percentiles | None
    first_verified_step: Percentiles | None
    tokens: Tokens
    model_calls: float | None
    kv_hits: float | None
    premise_hits: float | None
    solver_queue_seconds: float | None


def summarise(run: LoadRun) -> list[Summary]:
    def blocks(arm: str, level: Level) -> list[Block]:
        return [block for block in run.blocks if (block.arm, block.level) == (arm, level)]

    return [
        _summary(own, blocks(BASE, level))
        for level in run.workload.levels
        for arm in run.workload.arms
        if (own := blocks(arm, level))
    ]


def _summary(blocks: Sequence[Block], base: Sequence[Block]) -> Summary:
    samples = [sample for block in blocks for sample in block.samples]
    replies = [sample for sample in samples if not sample.failure]
    firsts = [each.first_verified_step for each in replies if each.first_verified_step is not None]
    problems = len({each.row for each in samples})
    tokens = sum(map(_spent, blocks), Tokens())
    counters = Counter[str]()
    for block in blocks:
        counters.update(block.counters)
    return Summary(
        arm=blocks[0].arm,
        level=blocks[0].level,
        requests=len(samples),
        per_second={name: _rate(name, blocks) for name in _COUNTS},
        ratios={name: _ratio(name, blocks, base) for name in ("answers", "correct")},
        accuracy=Estimate.of([each.prediction == each.gold for each in samples], problems),
        unfinished=sum(each.ran_out or each.prediction is None for each in replies) / len(samples),
        failed=1 - len(replies) / len(samples),
        end_to_end=Percentiles.of([each.seconds for each in replies]),
        first_verified_step=Percentiles.of(firsts),
        tokens=Tokens(**{name: count / max(1, len(replies)) for name, count in tokens}),
        model_calls=_over(counters.get("model_calls"), len(samples)),
        kv_hits=_over(counters["kv_hits"], counters["kv_lookups"]),
        premise_hits=_over(counters["premise_hits"], counters["premise_lookups"]),
        solver_queue_seconds=_over(counters["solver_queue_seconds"], counters["solver_checks"]),
    )


def _rate(name: str, blocks: Sequence[Block]) -> float:
    return sum(map(_COUNTS[name], blocks)) / sum(block.seconds for block in blocks)


def _spent(block: Block) -> Tokens:
    """A reply is charged for a reading that was cached. The server's own counter is not."""
    tokens = sum((sample.tokens for sample in block.samples), Tokens())
    if block.arm.startswith("ledger") and "translation_tokens" in block.counters:
        return tokens.model_copy(update={"translation": block.counters["translation_tokens"]})
    return tokens


def _ratio(name: str, blocks: Sequence[Block], base: Sequence[Block]) -> Ratio | None:
    rounds = [
        _rate(name, [own]) / rate
        for own, theirs in zip(blocks, base, strict=False)
        if (rate := _rate(name, [theirs]))
    ]
    if not rounds:
        return None
    return Ratio(overall=_rate(name, blocks) / _rate(name, base), low=min(rounds), high=max(rounds))


def _over(part: float | None, whole: float) -> float | None:
    return part / whole if part is not None and whole else None


def has_results(folder: Folder) -> bool:
    return any(part.command == "bench" for _, part in _parts(folder))


def _parts(folder: Folder) -> list[tuple[str, Folder]]:
    """A run of several workloads has a folder for each."""
    name = folder.path.resolve().name
    inner = [] if folder.command else sorted(filter(Path.is_dir, folder.path.glob("*")))
    return [(f"{name}/{path.name}", Folder(path)) for path in inner] or [(name, folder)]


def speed_reports(folders: Sequence[Folder]) -> list[RunReport]:
    """Several runs start with an overview, which also names the folders that have no results."""
    parts = [each for folder in folders for each in _parts(folder)]
    absent = [name for name, part in parts if not part.command]
    runs = [part.read("bench", LoadRun) for _, part in parts if part.command]
    runs.sort(key=lambda run: run.started)
    if not runs:
        raise ValueError(f"{folders[0].path} holds no run of `logictrack bench`")
    if len(runs) == 1 and not absent:
        return [_report(runs[0], "")]
    note = "At the highest concurrency, or else the highest rate. Latency is in seconds."
    first = RunReport(
        "LogicTrack under load",
        {f"Calibration of {_title(run)}": run.calibration for run in runs if run.calibration},
        [Section("Overview", note, [line for run in runs for line in _overview(run)])],
        [f"{name} has no results." for name in absent],
    )
    return [first, *(_report(run, f"{number}-") for number, run in enumerate(runs, 1))]


def _title(run: LoadRun) -> str:
    return f"{model_name(run.setup.model)} on {run.workload.benchmark}"


def _overview(run: LoadRun) -> Iterator[Cells]:
    summaries = summarise(run)
    top = max((each.level for each in summaries), key=lambda at: (at.sweep != "rate", at.value))
    for each in (each for each in summaries if each.level == top):
        yield {
            **{"Run": _title(run), "Level": top, "Arm": each.arm},
            **{f"{n.capitalize()} a second": _number(r) for n, r in each.per_second.items()},
            "Accuracy, %": percent(each.accuracy),
            "Failed, %": percent(each.failed),
            "p50 / p95 / p99": _percentiles(each.end_to_end),
        }


def _report(run: LoadRun, prefix: str) -> RunReport:
    summaries = summarise(run)
    sections = [
        Section(title, note, [{"Level": s.level, "Arm": s.arm} | cells(s) for s in summaries])
        for title, (note, cells) in _SECTIONS.items()
    ]
    if run.serve_flags is not None:
        last = {block.round: block.memory for block in run.blocks}
        memory: list[Cells] = [{"Round": number, **each} for number, each in last.items()]
        sections.append(Section("The server's memory", "Resident MiB after each round.", memory))
    sweeps = dict.fromkeys(each.level.sweep for each in summaries)
    figures = {f"{prefix}{sweep}.png": _plot(run, summaries, sweep) for sweep in sweeps}
    return RunReport(_title(run), _about(run), sections, list(_warnings(run)), figures)


def _about(run: LoadRun) -> Cells:
    workload, loads = run.workload, [block.load_average for block in run.blocks]
    repeated = fmean(block.repeated_premises for block in run.blocks)
    flags = " ".join(without_secrets(run.serve_flags or ())) or "no flags"
    return described(run.setup, run.machine, workload.rules) | {
        "Its load average": f"{min(loads):.1f} to {max(loads):.1f}",
        "Server started": "before the run" if run.serve_flags is None else f"there, with {flags}",
        "Calibration": run.calibration or "not part of this run",
        "Problems": f"{workload.benchmark}, split {workload.split}, seed {workload.seed}",
        "Premises that repeat within a block": f"{repeated:.0%}",
        "Rounds": workload.rounds,
        "Tokens a request, at most": workload.max_tokens,
        "Started": f"{run.started:%Y-%m-%d %H:%M %Z}",
    }


def _warnings(run: LoadRun) -> Iterator[str]:
    workload = run.workload
    if missing := workload.rounds * len(workload.levels) * len(workload.arms) - len(run.blocks):
        yield f"The run has not finished: {missing} of its blocks are missing."
    samples = max((block.samples for block in run.blocks), key=len)
    if (problems := len({sample.row for sample in samples})) < len(samples):
        yield (
            f"There are {problems} problems for blocks of up to {len(samples)} requests. Each pass "
            "over them has caches of its own, so a repeat saves nothing, and the server holds the "
            "instructions once for each pass."
        )


def _plot(run: LoadRun, summaries: Sequence[Summary], sweep: Sweep) -> bytes:
    points = sorted((s for s in summaries if s.level.sweep == sweep), key=lambda s: s.level.value)
    panels = {
        name: {arm: [measure(s) for s in points if s.arm == arm] for arm in run.workload.arms}
        for name, measure in _PANELS.items()
    }
    levels = sorted({each.level.value for each in points})
    return sweep_plot(f"{_title(run)}, {run.setup.device}", _LOADS[sweep], levels, panels)


def _throughput(summary: Summary) -> Cells:
    rates = {name.capitalize(): _number(rate) for name, rate in summary.per_second.items()}
    ratios = {f"{name.capitalize()} ÷ {BASE}": _spread(r) for name, r in summary.ratios.items()}
    return {**rates, **ratios}


def _outcomes(summary: Summary) -> Cells:
    return {
        "Requests": summary.requests,
        "Accuracy": percent(summary.accuracy),
        "Unfinished": percent(summary.unfinished),
        "Failed": percent(summary.failed),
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
        "KV hits": percent(summary.kv_hits),
        "Premise hits": percent(summary.premise_hits),
        "Solver queue": _number(queue and 1000 * queue),
    }


_SECTIONS: dict[str, tuple[str, Callable[[Summary], Cells]]] = {
    "Throughput": (
        "A second, until a block's last reply, so short blocks understate it. Tokens are all that "
        "any model decoded. A ratio has in brackets its least and greatest in a single round. "
        "Below saturation a rate only repeats itself here: read its latency.",
        _throughput,
    ),
    "Outcomes": (
        "Per cent of all requests. Accuracy has a 95% interval that counts each problem once. An "
        "unfinished reply gave no answer, or ran out of a budget. A failed request is wrong.",
        _outcomes,
    ),
    "Latency": (
        "Seconds from when a request was due, as p50 / p95 / p99, without failed requests.",
        _latency,
    ),
    "Cost": (
        "Means for a request. Recomputed tokens were read again after a rewind. A model call is a "
        "submission to vLLM that gave a token.",
        _cost,
    ),
    "Caches and the solver": (
        "Per cent of prompt tokens and of a model's readings, and a check's mean wait in ms.",
        _server,
    ),
}


def _number(value: float | None) -> str:
    if value is None:
        return NOTHING
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _spread(ratio: Ratio | None) -> str:
    return f"{ratio.overall:.2f} ({ratio.low:.2f}–{ratio.high:.2f})" if ratio else NOTHING


def _percentiles(times: Percentiles | None) -> str:
    return " / ".join(map(_number, (times.p50, times.p95, times.p99))) if times else NOTHING


_PANELS: dict[str, Callable[[Summary], float]] = {
    "Answers a second": lambda each: each.per_second["answers"],
    "Correct answers a second": lambda each: each.per_second["correct"],
    "Verified answers a second": lambda each: each.per_second["verified"],
    "End to end, p50 (s)": lambda each: each.end_to_end.p50 if each.end_to_end else nan,
    "End to end, p95 (s)": lambda each: each.end_to_end.p95 if each.end_to_end else nan,
    "First verified step, p50 (s)": lambda each: (
        each.first_verified_step.p50 if each.first_verified_step else nan
    ),
}
