"""The trace: the record of one audited answer, whole enough to be checked again with no model."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import Annotated, Final, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    computed_field,
    model_validator,
)

from logictrack_vllm.audit.counterexamples import described
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic.formula import Comparison, Formula, FormulaError, Not, Relation
from logictrack_vllm.logic.parser import parse, parse_typed
from logictrack_vllm.logic.text import term_text, to_text
from logictrack_vllm.reading.calibration import Calibration
from logictrack_vllm.reading.problem import Policy, Problem, ReadBy, RuleSetId, SetAside, Statement
from logictrack_vllm.settings import Method, ReadingMode, Search


def closure(final: str | None, grounds: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """`grounds` has every line in order, with those it rests on. Only earlier ones count."""
    wanted, found = {final}, []
    for line in reversed(list(grounds)):
        if line in wanted:
            found.append(line)
            wanted.update(grounds[line])
    return tuple(reversed(found))


VERSION: Final = 2
VERSIONS = (1, 2)
"""Version 2 adds fields, and a `verified` that depends on how the problem was read."""
_MAX_KEYS = 100


class StepStatus(StrEnum):
    VERIFIED = "verified"
    CONDITIONAL = "conditional"
    UNSUPPORTED = "unsupported"
    CONTRADICTED = "contradicted"
    LEAP = "leap"
    REDUNDANT = "redundant"
    UNTRANSLATABLE = "untranslatable"
    UNDECIDED = "undecided"
    RETRACTED = "retracted"
    ERROR = "error"
    NOT_AUDITED = "not_audited"

    @property
    def proved(self) -> bool:
        return self in (StepStatus.VERIFIED, StepStatus.CONDITIONAL)

    @property
    def dropped(self) -> bool:
        """Whether such a step never joins an answer, not even as the best of its attempts."""
        return self in (StepStatus.REDUNDANT, StepStatus.RETRACTED)

    @property
    def is_ours(self) -> bool:
        """Whether it tells of our limit or our fault, and not of the step."""
        return self in (StepStatus.UNDECIDED, StepStatus.ERROR)


class Status(StrEnum):
    VERIFIED = "verified"
    CONDITIONAL = "conditional"
    UNVERIFIED = "unverified"
    REFUTED = "refuted"
    INCONSISTENT = "inconsistent"
    NOT_AUDITED = "not_audited"


class Label(StrEnum):
    """The answers to a claim."""

    TRUE = "True"
    FALSE = "False"
    UNKNOWN = "Unknown"


class Budget(StrEnum):
    STEPS = "steps"
    TOKENS = "tokens"
    TIME = "time"


def _read_formula(parser: Callable[[str], Formula], value: object) -> Formula:
    if isinstance(value, str):
        return parser(value)
    if isinstance(value, Formula):
        return value
    raise FormulaError("a formula must be a string")


_AS_TEXT = PlainSerializer(to_text)
FormulaField = Annotated[Formula, PlainValidator(lambda v: _read_formula(parse, v)), _AS_TEXT]
TypedFormula = Annotated[Formula, PlainValidator(lambda v: _read_formula(parse_typed, v)), _AS_TEXT]
"""In a request, where a spelling that could mean two things is refused."""
Scenario = tuple[FormulaField, ...]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Strict(Frozen):
    """What a user writes, where a misspelt key must not pass for a missing one."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _has_few_keys(cls, fields: object) -> object:
        """Each unknown key would be a fault of its own, at a thousand times its size."""
        if isinstance(fields, dict) and len(fields) > _MAX_KEYS:
            raise ValueError(f"an object has more than {_MAX_KEYS} keys")
        return fields


class Sentence(Frozen):
    """A sentence and its formula. `reason` says why it has none, or why it failed its check."""

    id: str | None = None
    text: str
    formula: FormulaField | None = None
    reason: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def english(self) -> str | None:
        """The formula read back, so that a person can spot a mistranslation."""
        return to_english(self.formula, self.text) if self.formula else None


class Given(Sentence):
    """A premise or what is asked. `typed` is the user's wording where ours differs.

    `source` is the text that it came from, and `section` its place in a policy. A premise that a
    model read from no text is assumed.
    """

    reviewed: bool = False
    typed: str | None = None
    read_by: ReadBy | None = None
    source: str | None = None
    section: str | None = None

    @property
    def assumed(self) -> bool:
        return self.read_by is ReadBy.MODEL and self.source is None

    @property
    def statement(self) -> Statement:
        return Statement(
            self.text,
            self.formula,
            self.typed,
            self.read_by,
            self.reason,
            self.assumed,
            self.section,
        )


class Step(Sentence):
    """A conclusion and its verdict.

    `cited` is what the model cited, and `uses` what the solver needed. An `open` step says that
    its sentence is neither provable nor refutable. `settles` is the answer that a proved step
    amounts to. `example` and `counterexample` fit the ledger, with the formula true and false.
    In the paper's format a step cites nothing: it has `quoted` what it rests on. A `hinted` step
    was written after feedback that said which lines to use, or what to conclude.
    """

    status: StepStatus
    read_by: ReadBy | None = None
    open: bool = False
    uses: tuple[str, ...] = ()
    cited: tuple[str, ...] = ()
    quoted: tuple[Sentence, ...] = ()
    assumptions: tuple[Sentence, ...] = ()
    reward: float | None = None
    forced: bool = False
    hinted: bool = False
    settles: Label | None = None
    example: Scenario = ()
    counterexample: Scenario = ()

    @property
    def grounds(self) -> tuple[str, ...]:
        """The lines that it rests on: by the solver if it was proved, and else by its own word."""
        return self.uses if self.status.proved else self.cited


class Rejected(Frozen):
    """A step or an answer that the client never saw and, if it was rewound, what that cost."""

    position: int
    kind: Literal["step", "answer"] = "step"
    text: str
    open: bool = False
    cited: tuple[str, ...] = ()
    assumptions: tuple[Sentence, ...] = ()
    formula: FormulaField | None = None
    status: StepStatus
    reason: str | None = None
    reward: float | None = None
    counterexample: Scenario = ()
    hinted: bool = False
    rewound: bool = True
    reused_tokens: int | None = None
    recomputed_tokens: int | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def english(self) -> str | None:
        return to_english(self.formula, self.text) if self.formula else None


class Trace(Frozen):
    """`reason` says why `status` is not `verified`, or what a weaker `verified` means.

    docs/reference.md describes every field.
    """

    version: Literal[1, 2] = VERSION
    method: Method = "ledger"
    search: Search = "greedy"
    reading: ReadingMode | None = None
    status: Status
    reason: str | None = None
    answer: str | None = None
    answer_text: str | None = None
    answer_status: Status
    conclusion: str | None = None
    missing: tuple[str, ...] = ()
    missing_for: tuple[str, ...] = ()
    first_answer: str | None = None
    solver_answer: str | None = None
    solver_uses: tuple[str, ...] = ()
    second_opinion: str | None = None
    calibration: Calibration | None = None
    rules: RuleSetId | None = None
    premises: tuple[Given, ...] = ()
    claim: Given | None = None
    options: tuple[Given, ...] = ()
    quantity: Given | None = None
    question: str | None = None
    set_aside: tuple[SetAside, ...] = ()
    doubts: tuple[str, ...] = ()
    similar_symbols: tuple[tuple[str, str], ...] = ()
    clash: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    rejected: tuple[Rejected, ...] = ()
    example: Scenario = ()
    counterexample: Scenario = ()
    budget: Budget | None = None
    withheld: bool = False
    adapters: dict[str, str] = Field(default_factory=dict)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def closure(self) -> tuple[str, ...]:
        """The ids of the premises and steps that support the answer, if a step states it."""
        stating = [step for step in self.steps if self.states_answer(step)]
        final = min(stating, key=_weakness, default=None)
        if final is None and self.quantity and self.answer == self.solver_answer:
            return self.solver_uses  # A sum needs no step.
        grounds: dict[str, tuple[str, ...]] = {str(each.id): () for each in self.premises}
        grounds |= {str(step.id): step.grounds for step in self.steps}
        return closure(final.id if final else None, grounds)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def scenarios(self) -> dict[str, list[str]]:
        """Each `example` and `counterexample` in English, which takes the premises' words.

        The keys are `answer`, a step's id, and R1, R2… for the rejected lines.
        """
        lines = [
            ("answer", self.claim or self.quantity, self.example, self.counterexample),
            *((str(s.id), s, s.example, s.counterexample) for s in self.steps),
            *((f"R{n}", r, (), r.counterexample) for n, r in enumerate(self.rejected, 1)),
        ]
        return {
            key: list(filter(None, (described(each, line, self.premises) for each in both)))
            for key, line, *both in lines
            if line and any(both)
        }

    @property
    def is_disputed(self) -> bool:
        return bool(self.solver_answer) and self.second_opinion not in (None, self.solver_answer)

    def as_problem(self, policy: Policy | None) -> Problem:
        """As it was read."""
        return Problem(
            premises=tuple(each.statement for each in self.premises),
            claim=self.claim.statement if self.claim else None,
            options=tuple(each.statement for each in self.options),
            quantity=self.quantity.statement if self.quantity else None,
            question=self.question,
            set_aside=self.set_aside,
            doubts=self.doubts,
            policy=policy,
        )

    def states_answer(self, step: Step) -> bool:
        """Whether the step says what the answer does, with or without a proof."""
        if self.answer is None or step.formula is None:
            return False
        if step.settles:
            return step.settles == self.answer
        match self.quantity and self.quantity.formula, step.formula:
            case Comparison(left=sought), Comparison(Relation.EQUAL, term, value):
                return term == sought and term_text(value) == self.answer
        chosen = self.claim or next((each for each in self.options if each.id == self.answer), None)
        goal = chosen.formula if chosen else None
        if goal is None or step.open != (self.answer == Label.UNKNOWN):
            return False
        if self.answer == Label.FALSE:
            return step.formula == Not(goal) or Not(step.formula) == goal
        return step.formula == goal

    @classmethod
    def not_audited(cls, reason: str) -> "Trace":
        unchecked = Status.NOT_AUDITED
        return cls(method="none", status=unchecked, answer_status=unchecked, reason=reason)


def _weakness(step: Step) -> tuple[bool, bool]:
    return not step.status.proved, step.status is not StepStatus.VERIFIED
