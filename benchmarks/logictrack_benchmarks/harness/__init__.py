"""Running rows through a server, grading them and reporting. Others use these names alone."""

from logictrack_benchmarks.harness.arms import Arm, predicted
from logictrack_benchmarks.harness.evaluation import Plan, evaluate
from logictrack_benchmarks.harness.folder import Folder
from logictrack_benchmarks.harness.records import WEIGHTS, Setup, difference
from logictrack_benchmarks.harness.report import Cells, Estimate, Flips, markdown_table
from logictrack_benchmarks.harness.servers import Server, end_with_parent, own_server

__all__ = [
    "WEIGHTS",
    "Arm",
    "Cells",
    "Estimate",
    "Flips",
    "Folder",
    "Plan",
    "Server",
    "Setup",
    "difference",
    "end_with_parent",
    "evaluate",
    "markdown_table",
    "own_server",
    "predicted",
]
