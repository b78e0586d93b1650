"""The record of how a model did on labelled problems, and where such records are kept."""

import logging
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from logictrack_vllm.english.tokens import words
from logictrack_vllm.files import write_record
from logictrack_vllm.reading import case, opinion, reader
from logictrack_vllm.reading.problem import RuleSetId

MIN_VERIFIED = 40
MAX_WRONG_PER_CENT = 2

PROBLEMS = Path(__file__).with_name("problems") / "calibration.jsonl"

_CHECKS = 1
"""Raise it with any change to what the reader accepts, or to how its lines are used."""
_PARTS = _CHECKS, reader.PROMPT, reader.RULES, opinion.PROMPT
READER = sha256(repr(_PARTS).encode()).hexdigest()[:12]
"""The reader's version. A changed prompt makes another reader, which no record has measured."""

_WITH = " with adapter "

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    """`key` stands for one model's weights under this version of the reader.

    With `rules`, a rule set's hash, it stands for them on questions to that rule set alone.
    """

    model: str
    key: str
    rules: str | None = None

    @classmethod
    def of(cls, model: str, weights: str) -> Self:
        return cls(model, f"{sha256(weights.encode()).hexdigest()[:24]}-{READER}")

    def reading_with(self, adapter: str) -> Self:
        """`adapter` is the name of a version, which has a hash of its weights."""
        digest = sha256(adapter.encode()).hexdigest()
        return replace(self, model=f"{self.model}{_WITH}{adapter}", key=f"{self.key}-{digest[:24]}")

    @property
    def base(self) -> str:
        return self.model.partition(_WITH)[0]

    @property
    def adapter(self) -> str | None:
        return self.model.partition(_WITH)[2] or None

    def under(self, rules: str) -> Self:
        """Such questions have a prompt of their own, which the general record does not cover."""
        digest = sha256(repr((rules, case.PROMPT)).encode()).hexdigest()
        return replace(self, key=f"{self.key}-{digest[:24]}", rules=rules)


def text_digest(text: str) -> str:
    """The same for its sentences in any order and layout, since a trace keeps neither."""
    return sha256(" ".join(sorted(filter(str.isalpha, set(words(text))))).encode()).hexdigest()[:12]


class Calibration(BaseModel):
    """How many answers would have been `verified`, and how many of those were `wrong`.

    `adapter_only` says that an adapter read them, and that its base has no sure pass of its own.
    A `narrow` pass is one on under half of the problems. It does not cover harder work than was
    measured: a case in a rule set's long vocabulary, or a step that could be mended in the reading.
    """

    model_config = ConfigDict(frozen=True)

    verified: int
    wrong: int
    adapter_only: bool = Field(default=False, exclude_if=lambda value: not value)
    narrow: bool = Field(default=False, exclude_if=lambda value: not value)

    @property
    def passed(self) -> bool:
        return self.verified >= MIN_VERIFIED and self.is_precise

    @property
    def is_precise(self) -> bool:
        return 100 * self.wrong <= MAX_WRONG_PER_CENT * self.verified


class Record(Calibration):
    """`asked` is less than `problems` if the run stopped once it could no longer pass.

    Version 2 adds `rules`, the hash of the rule set that the problems were put to.
    """

    version: Literal[1, 2] = 2
    model: str
    reader: str = READER
    rules: str | None = None
    problems: int
    asked: int

    @property
    def is_narrow(self) -> bool:
        return self.passed and 2 * self.verified < self.problems


FAILED = {
    Identity("HuggingFaceTB/SmolLM3-3B", "b79427d00af524cefc762c90-e12706b0cfe3"): Calibration(
        verified=54, wrong=2
    )
}
"""Our own measurements, which docs/results.md describes."""


def standing_failure(identity: Identity, record: Record | None) -> Calibration | None:
    """A weak model's replies vary between machines, so it can pass narrowly by luck.

    Behind a URL, only its name tells it.
    """
    if identity.rules or (record and not record.is_narrow):
        return None
    same = (each for each in FAILED if each.key == identity.key or each.model == identity.model)
    return next((FAILED[each] for each in same), None)


@dataclass(frozen=True)
class Records:
    """One file a model, in `folder`."""

    folder: Path

    def path(self, identity: Identity) -> Path:
        return self.folder / f"{identity.key}.json"

    def find(self, identity: Identity, rules: RuleSetId | None = None) -> Calibration | None:
        """A record made with these `rules` stands, pass or fail, in the place of the general one.

        Read anew each time, so that a running server sees a record as soon as it is made.
        """
        with_rules = [self.path(identity.under(rules.sha256))] if rules else []
        for path in (*with_rules, self.path(identity)):
            try:
                record = Record.model_validate_json(path.read_bytes())
            except FileNotFoundError:
                continue
            except (OSError, ValidationError):
                _log.warning("%s cannot be read, so the model counts as not calibrated", path)
                return None
            if path not in with_rules:
                if failure := standing_failure(identity, record):
                    return failure
                if rules and record.is_narrow:
                    return None
            narrow = record.is_narrow
            return Calibration(verified=record.verified, wrong=record.wrong, narrow=narrow)
        return standing_failure(identity, None)

    def save(self, identity: Identity, record: Record) -> None:
        write_record(record, self.path(identity))
