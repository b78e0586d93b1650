"""One problem of a benchmark, in the shape that a request takes, and what rows are built from."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from logictrack_vllm.english.layout import split_sentences
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.problem import Policy, RuleSetId

# Logic puzzles, in which different words are unrelated.
_LITERAL = frozenset(
    {"prontoqa", "proofwriter", "proverqa", "folio", "semeval", "logical_deduction"}
)


@dataclass(frozen=True)
class GoldLogic:
    """The publisher's formulas, each with its sentence."""

    premises: tuple[tuple[str, Formula], ...]
    claim: tuple[str, Formula] | None


@dataclass(frozen=True)
class Link:
    """One step of a gold chain, in English. Its `rule` is a premise."""

    facts: tuple[str, ...]
    rule: str
    conclusion: str


@dataclass(frozen=True)
class Row:
    """With no `premises`, the server reads the whole problem from `message`.

    `gold` is in the benchmark's own words, and `labels` gives that word for each answer of ours:
    `True`, `False`, `Unknown`, `Inconsistent` or an option's letter. `instruction` is the system
    prompt, which says which answers the benchmark allows. `chain` is the publisher's proof.
    `gold` is empty only in a user's row that was loaded without labels. If the row
    `asks_for_value`, it is an amount or a date, and the only label. `is_own` marks a user's row,
    whose file may have any name. With a `policy`, it is a question to that rule set.
    """

    benchmark: str
    id: str
    message: str
    gold: str
    labels: Mapping[str, str]
    premises: tuple[str, ...] | None = None
    claim: str | None = None
    options: tuple[str, ...] = ()
    instruction: str = ""
    logic: GoldLogic | None = None
    tier: str | None = None
    chain: tuple[Link, ...] = ()
    asks_for_value: bool = False
    is_own: bool = False
    policy: Policy | None = None

    @property
    def right(self) -> list[str]:
        """Our answers that count. A benchmark may have one word for both False and Unknown."""
        return [ours for ours, theirs in self.labels.items() if theirs == self.gold]

    @property
    def messages(self) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.instruction}] if self.instruction else []
        return [*system, {"role": "user", "content": self.message}]

    @property
    def rules(self) -> RuleSetId | None:
        return self.policy.rules if self.policy else None

    @property
    def is_literal(self) -> bool:
        return self.benchmark in _LITERAL and not self.is_own

    @property
    def given(self) -> dict[str, Any]:
        """What a request's `logictrack` field says outright: the parts, and how to read them."""
        parts = {"premises": self.premises, "claim": self.claim, "options": self.options or None}
        parts["rules"] = self.rules.name if self.rules else None
        given = {name: part for name, part in parts.items() if part is not None}
        return {**given, "reading": "literal"} if self.is_literal else given


IS_IT_TRUE = "Is the claim true?"


def digest(*parts: object) -> str:
    """Unlike `hash`, this is the same in every process."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def words(text: str) -> tuple[str, ...]:
    """Splits are a hash of these, so they must not follow changes to the product's tokeniser."""
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def tidy(text: str) -> str:
    return " ".join(text.split())


def sentences(text: str | Iterable[str]) -> tuple[str, ...]:
    paragraphs = text.split("\n") if isinstance(text, str) else text
    return tuple(part for paragraph in paragraphs for part in split_sentences(tidy(paragraph)))


def letters(count: int) -> dict[str, str]:
    return {letter: letter for letter in ascii_uppercase[:count]}


def label(answer: str, labels: Mapping[str, str], aliases: Mapping[str, str] | None = None) -> str:
    """The benchmark's own spelling of an answer."""
    known = {word.lower(): word for word in labels.values()}
    known |= {alias: labels[ours] for alias, ours in (aliases or {}).items() if ours in labels}
    if answer.lower() not in known:
        allowed = ", ".join(dict.fromkeys(labels.values()))
        raise ValueError(f"the answer {answer!r} is not one of {allowed}")
    return known[answer.lower()]


def gold_logic(
    premises: Sequence[str], formulas: Sequence[str], claim: str | None, claim_formula: str | None
) -> GoldLogic | None:
    """Nothing unless all of it is usable: with a premise missing, valid steps would look wrong."""
    if not formulas or len(premises) != len(formulas):
        return None
    try:
        stated = (claim, parse(claim_formula)) if claim and claim_formula else None
        return GoldLogic(tuple(zip(premises, map(parse, formulas), strict=True)), stated)
    except FormulaError:
        return None
