"""A whole run of `bench` on one server: calibration, each workload in turn, and the report."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness.contenders import Contender
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.load import Race, under_load
from logictrack_benchmarks.harness.machine import this_machine, without_secrets
from logictrack_benchmarks.harness.records import Block, LoadRun, Workload
from logictrack_benchmarks.harness.runner import Failures, exit_status
from logictrack_benchmarks.harness.servers import Server, end_with_parent
from logictrack_benchmarks.harness.speed import has_results, speed_reports, summarise
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.files import write_whole
from logictrack_vllm.reading.calibration import Identity, Records
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import RuleSetId


@dataclass(frozen=True)
class Calibrated:
    """Where `logictrack calibrate` left its record, and whether it got that far."""

    records: Path
    finished: bool

    async def outcome(self, server: Server, rules: RuleSetId | None) -> str:
        """What counts for problems with these `rules`, or with none."""
        if not self.finished:
            return "broke off with an error, so only an earlier record can count"
        with failures("server"):
            reader = await server.client.get("logictrack/reader", cast_to=dict[str, str])
        if (record := Records(self.records).find(Identity(**reader), rules)) is None:
            return "no record counts for these problems, so what the model reads is not verified"
        counts = f"{record.wrong} wrong of the {record.verified} answers that would be verified"
        if record.passed:
            return f"passed: {counts}"
        return f"failed, so what the model reads is not verified: {counts}"


def calibrate(url: str, file: str, records: Path, workload: Workload) -> Calibrated:
    """With no `file`, on the shipped problems. It loads the server no more than the run will."""
    at_once = max((int(at.value) for at in workload.levels if at.sweep != "rate"), default=16)
    flags = [f"--url={url}", f"--calibrations={records}", f"--concurrency={at_once}"]
    command = [sys.executable, "-m", "logictrack_vllm", "calibrate", *filter(None, [file]), *flags]
    done = subprocess.run(command, stdout=sys.__stderr__, check=False, preexec_fn=end_with_parent)
    return Calibrated(records, finished=done.returncode in (0, 1))


async def race_all(
    workloads: Sequence[tuple[Workload, Sequence[Row]]],
    arms: Mapping[str, Contender],
    folder: Folder,
    url: str,
    model: str | None,
    flags: Sequence[str] | None,
    calibrated: Calibrated | None,
) -> int:
    """Returns the exit status. Several workloads get a folder each, and one may fail alone."""
    status, failed = 0, Failures()
    try:
        for workload, rows in workloads:
            path = folder.path / workload.benchmark if workloads[1:] else folder.path
            path.mkdir(exist_ok=True)
            try:
                async with under_load(url, model, workload.rules) as server:
                    run = LoadRun(
                        started=datetime.now(UTC),
                        workload=workload,
                        setup=server.setup,
                        serve_flags=None if flags is None else tuple(without_secrets(flags)),
                        machine=this_machine(),
                        calibration=await calibrated.outcome(server, workload.rules)
                        if calibrated
                        else None,
                    )
                    async for blocks in Race(server, workload, arms).heats(rows):
                        run = run.model_copy(update={"blocks": (*run.blocks, *blocks)})
                        _save(run, path)
                        failed |= _failures(workload.benchmark, blocks)
            except (ModelError, ValueError) as error:
                print(printable(f"logictrack: {workload.benchmark}: {error}"), file=sys.stderr)
                status = 2
    finally:
        if has_results(folder):
            print(folder.publish(*speed_reports([folder])))
            print(f"{folder.path} has the results, report.md and report.html", file=sys.stderr)
    return max(status, exit_status(failed))


def _save(run: LoadRun, folder: Path) -> None:
    summary = [each.model_dump(mode="json") for each in summarise(run)]
    write_whole(
        folder / "results.json", json.dumps(run.model_dump(mode="json") | {"summary": summary})
    )


def _failures(name: str, blocks: Sequence[Block]) -> Failures:
    return {
        f"request {n} of {block.arm} ({name}, {block.level}, round {block.round})": cause
        for block in blocks
        for n, sample in enumerate(block.samples, 1)
        if (cause := sample.failure)
    }
