"""Our series on vLLM's `/metrics`. No label holds a user's text."""

from prometheus_client import Counter, Gauge, Histogram
from vllm.v1.metrics.prometheus import get_prometheus_registry

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.service import Usage, Watcher

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

REQUESTS = Gauge("logictrack_requests", "Audits in progress", multiprocess_mode="livesum")
TURNED_AWAY = Counter("logictrack_turned_away", "Audits refused because too many were in progress")
WITHHELD = Counter("logictrack_withheld", "Answers withheld as not verified")

_ANSWERS = Counter("logictrack_answers", "Chat replies and audited chains", ["method", "status"])
_STEPS = Counter("logictrack_steps", "Steps in those answers", ["status"])
_REWINDS = Counter("logictrack_rewinds", "Steps and answers that were rewound", ["kind", "status"])
_BUDGETS = Counter("logictrack_out_of_budget", "Answers that used up a budget", ["budget"])
_REWOUND_TOKENS = Counter("logictrack_rewind_tokens", "Context tokens after a rewind", ["fate"])
_TOKENS = Counter("logictrack_tokens", "Tokens decoded for audited requests", ["use"])
_LOOKUPS = Counter("logictrack_cache_lookups", "Translations looked up", ["cache"])
_HITS = Counter("logictrack_cache_hits", "Translations found", ["cache"])
_CHECKS = Gauge("logictrack_solver_checks", "Checks queued or running", multiprocess_mode="livesum")
_WAIT = Histogram("logictrack_solver_queue_seconds", "A check's wait for Z3", buckets=_SECONDS)
_SOLVE = Histogram("logictrack_solver_seconds", "A check's time in Z3", buckets=_SECONDS)


class Meter(Watcher):
    def solver_busy(self, checks: int) -> None:
        _CHECKS.set(checks)

    def solved(self, waited: float, took: float) -> None:
        _WAIT.observe(waited)
        _SOLVE.observe(took)

    def looked_up(self, cache: str, hit: bool) -> None:
        _LOOKUPS.labels(cache).inc()
        _HITS.labels(cache).inc(hit)

    def spent(self, usage: Usage) -> None:
        for use in ("kept", "discarded", "translation", "judge"):
            _TOKENS.labels(use).inc(getattr(usage, use))


def count(trace: Trace) -> None:
    _ANSWERS.labels(trace.method, trace.status).inc()
    for step in trace.steps:
        _STEPS.labels(step.status).inc()
    for rejected in trace.rejected:
        if rejected.rewound:
            _REWINDS.labels(rejected.kind, rejected.status).inc()
            _REWOUND_TOKENS.labels("reused").inc(rejected.reused_tokens or 0)
            _REWOUND_TOKENS.labels("recomputed").inc(rejected.recomputed_tokens or 0)
    if trace.budget:
        _BUDGETS.labels(trace.budget).inc()


def in_progress() -> dict[str, int]:
    """Over all API processes."""
    families = get_prometheus_registry().collect()
    return {
        family.name.removeprefix("logictrack_"): int(family.samples[0].value)
        for family in families
        if family.name in ("logictrack_requests", "logictrack_solver_checks")
    }
