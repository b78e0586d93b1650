"""The parts that rows of every format are built from."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase

from logictrack_benchmarks.data.row import GoldLogic
from logictrack_vllm.english.layout import split_sentences
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.parser import parse

IS_IT_TRUE = "Is the claim true?"


def digest(*parts: object) -> str:
    """Unlike `hash`, this is the same in every process."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def words(text: str) -> tuple[str, ...]:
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
