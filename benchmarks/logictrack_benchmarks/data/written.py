"""Published chains of thought, each with its problem and the right answer."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import RootModel

from logictrack_benchmarks.data import formats, stories
from logictrack_benchmarks.data.records import read_file
from logictrack_benchmarks.data.rows import IS_IT_TRUE, Row, digest, letters, sentences, tidy
from logictrack_benchmarks.data.sources import find
from logictrack_vllm.files import read_record

_LINC = {"True": "True", "False": "False", "Unknown": "Uncertain"}
_LETTERS = {"A": "True", "B": "False", "C": "Unknown"}
_LLAMA = "meta-llama-Llama-2-70b-hf"


@dataclass(frozen=True)
class Written:
    """`mistake` is the line, from 1, of the first step that people marked as wrong, or 0."""

    row: Row
    reasoning: str
    sample: int = 0
    mistake: int | None = None


def load_chains(
    name: str, data: Path | None, split: str, problems: int | None, samples: int
) -> list[Written]:
    """Stories are divided as for training, so the translator has met none of the test split."""
    chains = [
        each
        for each in CHAIN_SETS[name](data)
        if stories.is_test(each.row) == (split == "test") and each.sample < samples
    ]
    ids = sorted({each.row.id for each in chains}, key=digest)[:problems]
    return [each for key in ids for each in chains if each.row.id == key]


def _linc(benchmark: str, data: Path | None) -> Iterator[Written]:
    """The release has no problem texts. They survive as GPT-4's echo in another of its runs."""

    def read(part: str) -> Any:
        return read_record(
            RootModel[list[Any]], find(f"gpt-4-0613_{benchmark}-{part}.json", data)
        ).root

    parts = "neurosymbolic-8shot_generations_raw", "cot-8shot_generations_raw"
    files = zip(*map(read, (*parts, "cot-8shot_references")), strict=True)
    for number, (echoes, chains, gold) in enumerate(files):
        echo = [tuple(map(tidy, re.findall(r"TEXT:(.*)", each))) for each in echoes]
        *premises, claim = max(echo, key=echo.count)
        row = Row(benchmark, str(number), IS_IT_TRUE, gold, _LINC, tuple(premises), claim)
        yield from (Written(row, chain, sample) for sample, chain in enumerate(chains))


def _logic_llm(benchmark: str, model: str, data: Path | None) -> Iterator[Written]:
    """The release cut each reply at its answer, and a base model runs on after a line of dashes."""
    problems = read_file(find(f"{benchmark}/dev.json", data))
    rows = {each.text("id"): formats.logic_llm(benchmark.lower(), each) for each in problems}
    for record in read_file(find(f"CoT_{benchmark}_dev_{model}.json", data)):
        reasoning, ran_on, _ = (record.get("predicted_reasoning") or "").partition("------")
        letter = re.match(r"([ABC])(?:\)| *$)", record.get("predicted_answer") or "", re.MULTILINE)
        if letter and not ran_on:
            reasoning += f"\nAnswer: {_LETTERS[letter[1]]}"
        yield Written(rows[record.text("id")], reasoning)


def _bigbench_mistake(data: Path | None) -> Iterator[Written]:
    for record in read_file(find("logical_deduction.jsonl", data)):
        problem, _, asked = record.text("input").partition("\nQ: ")
        premises = sentences(problem.replace("\n- ", "\n"))
        options = tuple(re.findall(r"^\([A-Z]\) (.*)", asked, re.MULTILINE))
        key, gold = digest(record.text("input")), record.text("target").strip("()")
        question, labels = asked.partition("\n")[0], letters(len(options))
        row = Row("logical_deduction", key, question, gold, labels, premises, options=options)
        mistake = int(record["mistake_index"]) + 1 if "mistake_index" in record else 0
        yield Written(row, "\n".join(map(tidy, record["steps"])), mistake=mistake)


CHAIN_SETS: dict[str, Callable[[Path | None], Iterator[Written]]] = {
    "gpt4-proofwriter": partial(_linc, "proofwriter"),
    "gpt4-folio": partial(_linc, "folio"),
    "llama-proofwriter": partial(_logic_llm, "ProofWriter", _LLAMA),
    "llama-prontoqa": partial(_logic_llm, "ProntoQA", _LLAMA),
    "bigbench-mistake": _bigbench_mistake,
}
