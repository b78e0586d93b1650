"""Running rows through a server and grading them. Training uses these names and no others."""

from logictrack_benchmarks.accuracy import evaluation
from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.client import Server
from logictrack_benchmarks.accuracy.folder import Folder, difference
from logictrack_benchmarks.accuracy.grading import predicted
from logictrack_benchmarks.accuracy.metrics import Flips
from logictrack_benchmarks.accuracy.records import WEIGHTS
from logictrack_benchmarks.accuracy.serving import end_with_parent, own_server

__all__ = [
    "WEIGHTS",
    "Arm",
    "Flips",
    "Folder",
    "Server",
    "difference",
    "end_with_parent",
    "evaluation",
    "own_server",
    "predicted",
]
