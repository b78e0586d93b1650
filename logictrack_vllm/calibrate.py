"""Measuring a model on labelled problems: how often its reading and its opinion err together."""

import asyncio
import json
import re
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, Field, StrictBool, ValidationError, field_validator

from logictrack_vllm.audit.answer_reader import AnswerReader, amount_in
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Chain
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.audit.trust import UNREAD_QUESTION, confirmed
from logictrack_vllm.files import explain, json_rows, text_lines, write_whole
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.calibration import (
    MIN_VERIFIED,
    Calibration,
    Identity,
    Record,
    Records,
)
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Policy, Problem, ProblemError
from logictrack_vllm.reading.translator import OUTAGE
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.search.streams import together
from logictrack_vllm.service import TOO_SLOW, Job, Service

_WORD = re.compile(r"true|false|yes|no|unknown|uncertain|inconsistent|[a-z]")
VALUES = "a number such as 1500.50, or a date such as 2027-03-31"
_SAME = {"yes": "true", "no": "false"}
_MOST_ALIKE = 0.75
_NO_LIMIT = 86_400.0

Read = Callable[[str], Awaitable[Trace]]
"""Gives the reading of a message and the second opinion on it, as a trace with no steps."""


class Labelled(BaseModel):
    message: str = Field(min_length=1)
    answer: StrictBool | int | float | str

    @field_validator("answer")
    @classmethod
    def _is_an_answer(cls, answer: object) -> str:
        text = str(answer).strip().lower()
        if not (read := text if _WORD.fullmatch(text) else amount_in(text)):
            raise ValueError(f"expected True, False, Unknown, a letter, {VALUES}")
        return read

    @property
    def key(self) -> str:
        return sha256(json.dumps([self.message, self.answer]).encode()).hexdigest()[:16]


class Marked(BaseModel):
    """`answer` is the one that would have been verified, if any."""

    key: str
    answer: str | None = None
    wrong: bool = False


def labelled(path: Path | str) -> list[Labelled]:
    """A message that comes again counts once, or a few easy ones could make up the number."""
    rows: dict[str, Labelled] = {}
    for each in json_rows(text_lines(path)):
        try:
            row = Labelled.model_validate(each.value())
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise ValueError(f"{path}, line {each.line}: {cause}") from None
        if rows.setdefault(" ".join(row.message.casefold().split()), row).answer != row.answer:
            raise ValueError(f"{path}, line {each.line}: its message had another answer before")
    if len(rows) < MIN_VERIFIED:
        raise ValueError(
            f"{path} has {len(rows)} different problems, and a pass needs {MIN_VERIFIED} answers"
        )
    ((answer, count),) = Counter(
        _SAME.get(str(r.answer), r.answer) for r in rows.values()
    ).most_common(1)
    if count > _MOST_ALIKE * len(rows):
        raise ValueError(
            f"{path}: a model that always answers {answer} could pass. Mix the answers"
        )
    return list(rows.values())


def _problem(message: str, policy: Policy | None) -> Problem:
    return read_problem([{"role": "user", "content": message}], policy=policy, required=True)


def model_failure(trace: Trace) -> str | None:
    """How the model failed, in a reading or in the second opinion."""
    sentences = filter(None, (*trace.premises, trace.claim, *trace.options, *trace.steps))
    reasons = filter(None, (*(each.reason for each in sentences), trace.reason, *trace.doubts))
    found = (each.removeprefix(UNREAD_QUESTION) for each in reasons)
    return next((each for each in found if each.startswith((OUTAGE, TOO_SLOW))), None)


def reading_here(service: Service, roles: Roles, policy: Policy | None = None) -> Read:
    """With the model reader, whatever else the settings ask for, and all the time it needs."""
    fixed = {"strict": 1, "time_budget": _NO_LIMIT}
    settings = service.settings.reviewing(reading="auto").model_copy(update=fixed)

    async def read(message: str) -> Trace:
        job = Job(_problem(message, policy), settings)
        return (await service.review(job, replace(roles, trained=None), Chain((), None)))[0]

    return read


@dataclass
class Calibrating:
    """One run. What it has measured is on disk, so a run that was stopped goes on from there."""

    rows: Sequence[Labelled]
    identity: Identity
    records: Records
    pool: SolverPool
    policy: Policy | None = None

    def __post_init__(self) -> None:
        self.records.folder.mkdir(parents=True, exist_ok=True)
        self._progress = self.records.path(self.identity).with_suffix(".unfinished")
        self._progress.touch()
        keys = {row.key for row in self.rows}
        # The last piece is empty, or a line that was cut short.
        earlier = self._progress.read_text(encoding="utf-8").split("\n")[:-1]
        write_whole(self._progress, "".join(f"{line}\n" for line in earlier))
        found = map(Marked.model_validate_json, earlier)
        self.outcomes = {each.key: each for each in found if each.key in keys}

    @property
    def so_far(self) -> Calibration:
        answered = [each for each in self.outcomes.values() if each.answer]
        return Calibration(verified=len(answered), wrong=sum(each.wrong for each in answered))

    async def run(
        self, read: Read, concurrency: int, on_outcome: Callable[[], None] = lambda: None
    ) -> Record:
        """Raises `ModelError` if the model fails, since that says nothing of how well it reads."""
        waiting = deque(row for row in self.rows if row.key not in self.outcomes)

        async def work() -> None:
            while waiting and self._can_pass:
                outcome = await self._measure(read, waiting.popleft())
                self.outcomes[outcome.key] = outcome
                await asyncio.to_thread(self._note, outcome)
                on_outcome()

        await together(work() for _ in range(concurrency))
        counts = {"problems": len(self.rows), "asked": len(self.outcomes), **dict(self.so_far)}
        record = Record(model=self.identity.model, rules=self.identity.rules, **counts)
        self.records.save(self.identity, record)
        self._progress.unlink(missing_ok=True)
        return record

    @property
    def _can_pass(self) -> bool:
        now, left = self.so_far, len(self.rows) - len(self.outcomes)
        return Calibration(verified=now.verified + left, wrong=now.wrong).passed

    async def _measure(self, read: Read, row: Labelled) -> Marked:
        try:
            await asyncio.to_thread(_problem, row.message, self.policy)
        except ProblemError:
            return Marked(key=row.key)
        trace = await read(row.message)
        if failure := model_failure(trace):
            raise ModelError(failure)
        answer = await confirmed(self.pool, trace)
        alone = trace.model_copy(update={"second_opinion": None})
        # What the grammar verifies alone shows nothing of the model.
        if answer is None or await confirmed(self.pool, alone):
            return Marked(key=row.key)
        gold = AnswerReader.of(Ledger.of(trace)).value(str(row.answer))
        return Marked(key=row.key, answer=answer, wrong=gold is None or gold.value != answer)

    def _note(self, outcome: Marked) -> None:
        with self._progress.open("a", encoding="utf-8") as file:
            print(outcome.model_dump_json(), file=file)
