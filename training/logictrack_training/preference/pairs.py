"""Preference pairs on disk, in TRL's conversational format, and the best-of-n examples."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self, TypedDict

from pydantic import model_validator

from logictrack_training.preference.ranking import Ranking
from logictrack_training.preference.samples import Group, Sample
from logictrack_training.reasoner.dataset import Prompted, Replies, located_rows
from logictrack_vllm.reading.model import Message

BEST, PAIRS = "best.jsonl", "pairs.jsonl"
_SHAPE = (
    'Each line must be like {"prompt": [{"role": "user", "content": "..."}], '
    '"chosen": [{"role": "assistant", "content": "..."}], "rejected": [...]}'
)


class Pair(TypedDict):
    prompt: list[Message]
    chosen: list[Message]
    rejected: list[Message]


class _Pair(Prompted):
    chosen: Replies
    rejected: Replies

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.chosen == self.rejected:
            raise ValueError("chosen and rejected are the same")
        return self


def write(groups: Sequence[Group], ranking: Ranking, folder: Path) -> tuple[int, int]:
    """Gives the number of examples, and of pairs."""
    examples, pairs = [], []
    for group in groups:
        if (best := ranking.best(group)) is None:
            continue
        shared = {"version": 1, "prompt": group.prompt}
        examples.append(shared | {"completion": _reply(best), "score": ranking.value(best)})
        if worst := ranking.worst(group, best):
            scores = {"score_chosen": ranking.value(best), "score_rejected": ranking.value(worst)}
            pairs.append(shared | {"chosen": _reply(best), "rejected": _reply(worst)} | scores)
    for name, rows in ((BEST, examples), (PAIRS, pairs)):
        draft = folder / f"{name}.part"
        draft.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
        draft.replace(folder / name)
    return len(examples), len(pairs)


def located_pairs(path: Path) -> Iterator[tuple[str, Pair]]:
    return located_rows(path, _Pair, _SHAPE)


def _reply(sample: Sample) -> list[Message]:
    return [Message(role="assistant", content=sample.text)]
