"""A run's folder: the results, and the report and plots that are made from them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logictrack_benchmarks.load.plot import draw
from logictrack_benchmarks.load.records import Run
from logictrack_benchmarks.load.summary import summarise
from logictrack_benchmarks.load.tables import markdown
from logictrack_vllm.files import locked


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._results = path / "results.json"
        self._report = path / "report.md"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Timings cannot be resumed, and other commands write files of these names too."""
        with locked(self.path):
            if self._results.exists() or self._report.exists():
                raise ValueError(f"{self.path} holds an earlier run: give a new --out")
            yield

    def save(self, run: Run) -> None:
        summary = [each.model_dump(mode="json") for each in summarise(run)]
        draft = self._results.with_suffix(".new")
        draft.write_text(json.dumps(run.model_dump(mode="json") | {"summary": summary}))
        draft.replace(self._results)

    def report(self, run: Run) -> str:
        """Writes the report and a plot for each sweep, and returns the tables."""
        summaries = summarise(run)
        tables, figures = markdown(run, summaries), ""
        title = f"{run.setup.model} on {run.setup.device}, {run.workload.benchmark}"
        for sweep in dict.fromkeys(each.level.sweep for each in summaries):
            points = [each for each in summaries if each.level.sweep == sweep]
            draw(points, title, self.path / f"{sweep}.png")
            figures += f"\n![The {sweep} sweep]({sweep}.png)\n"
        self._report.write_text(tables + figures, encoding="utf-8")
        return tables
