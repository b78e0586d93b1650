"""The best and the worst of a problem's samples."""

from dataclasses import dataclass
from enum import StrEnum

from logictrack_training.preference.samples import Group, Sample


class Measure(StrEnum):
    LOGICSCORE = "logicscore"
    VERICOT = "vericot"


@dataclass(frozen=True)
class Ranking:
    measure: Measure
    label_free: bool

    def best(self, group: Group) -> Sample | None:
        """The shortest of the highest. It must earn something, and not miss a label that counts."""
        fit = (each for each in group.samples if self.label_free or each.outcome)
        earning = (each for each in fit if self.value(each))
        return max(earning, key=lambda s: (self.value(s), s.reasoning, -len(s.text)), default=None)

    def worst(self, group: Group, best: Sample) -> Sample | None:
        """Of the lowest, the nearest to the best in length, so that length is not the lesson."""
        top = self.value(best) or 0
        lower = (s for s in group.samples if (value := self.value(s)) is not None and value < top)
        return min(
            lower, key=lambda s: (self.value(s), abs(len(s.text) - len(best.text))), default=None
        )

    def value(self, sample: Sample) -> float | None:
        """A sample that we failed to score is neither chosen nor rejected."""
        if self.measure is Measure.VERICOT:
            return None if sample.passed is None else float(sample.passed)
        return sample.reasoning if self.label_free else sample.score
