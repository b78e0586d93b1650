"""What went into a set of examples, and what did not."""

from collections import Counter
from collections.abc import Sequence

from logictrack_training.reasoner.drops import Drop
from logictrack_training.reasoner.harvest import Harvest
from logictrack_training.reasoner.trajectory import Trajectory


def summary(kept: Sequence[Trajectory], found: Harvest) -> str:
    kinds = Counter(f"{each.kind}, by the {each.source}" for each in kept)
    sections = [
        _section("Examples kept", kinds),
        f"Wrong steps in them: {sum(len(each.wrong) for each in kept):,}" if kept else "",
        _section("Traces dropped", found.dropped) if found.dropped else "",
        _section("Wrong steps dropped", found.dropped_steps) if found.dropped_steps else "",
        *(f"First unreadable: {fault}" for fault in found.faults.values()),
    ]
    return "\n".join(filter(None, sections))


def _section(title: str, counts: Counter[str] | Counter[Drop]) -> str:
    rows = (f"{count:9,}  {name}" for name, count in counts.most_common())
    return "\n".join([f"{title}: {counts.total():,}", *rows])
