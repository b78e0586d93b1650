"""Public yes-or-no questions on real rules, each as one message, and published chains of thought.

Fields that give the label away, such as ShARC's `evidence` and LegalBench's `slice`, are left out.
"""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import RootModel

from logictrack_benchmarks.data import formats, stories
from logictrack_benchmarks.data.records import SourceRecord, read_each, read_file
from logictrack_benchmarks.data.rows import IS_IT_TRUE, Row, digest, label, letters, sentences, tidy
from logictrack_benchmarks.data.sources import find, find_all, missing
from logictrack_vllm.files import read_record, read_text

DISPUTED = "Disputed"
"""The gold of a row on which people disagree, so that no answer is right."""

_YES_OR_NO = {"True": "True", "False": "False"}
_GOLD = {"yes": "True", "no": "False"}


def _or_sharc(data: Path | None) -> Iterator[Row]:
    rules = read_record(RootModel[dict[str, str]], find("id2snippet.json", data)).root

    def read(record: SourceRecord) -> Row | None:
        if not ((gold := _GOLD.get(record.text("answer").lower())) and "scenario" in record):
            return None
        history = "".join(
            f"\n- {turn['follow_up_question']} {turn['follow_up_answer']}."
            for turn in record.get("history") or ()
        )
        told = history and f"I was asked these, and answered:{history}"
        rule, scenario = rules[record.text("gold_snippet_id")], record.text("scenario")
        key = record.text("utterance_id")
        return _asking("or_sharc", key, gold, rule, scenario, told, record.text("question"))

    for split in ("dev", "test"):
        yield from read_each(read, read_file(find(f"open_retrieval_sharc_{split}.json", data)))


def _conditionalqa(data: Path | None) -> Iterator[Row]:
    """The rule is only the passages marked as evidence, which is easier than the published task."""

    def read(record: SourceRecord) -> Row | None:
        match record.get("answers"):
            case [["yes" | "no" as answer, []]] if "evidences" in record:
                rule = "\n".join(map(_without_tags, record["evidences"]))
                asked = record.text("scenario"), record.text("question")
                return _asking("conditionalqa", record.text("id"), _GOLD[answer], rule, *asked)
        return None

    for split in ("dev", "train"):
        yield from read_each(read, read_file(find(f"conditionalqa/{split}.json", data)))


def _legalbench_diversity(data: Path | None) -> Iterator[Row]:
    """A few claims of exactly $75,000 are labelled Yes, against the set's own rule."""
    rule = read_text(find("legalbench_diversity/rule.txt", data)).replace("\\$", "$")
    # The publisher gives it only as a paragraph of the task's README.
    rule = rule.partition("## Task description\n\n")[2].partition("\n\n")[0] or rule
    if not (paths := find_all("diversity_*/test.tsv", data)):
        raise missing("diversity_*/test.tsv", data)
    for path in paths:
        for number, record in enumerate(read_file(path, headed=["label"]), 1):
            with record.blamed():
                gold, case = label(record.text("label"), _YES_OR_NO, _GOLD), record.text("text")
            key, question = f"{path.parent.name}-{number}", "Is there diversity jurisdiction?"
            yield _asking("legalbench_diversity", key, gold, rule, case, question)


def _vague_contracts(data: Path | None) -> Iterator[Row]:
    def read(record: SourceRecord) -> Row | None:
        if record["version"] != "controversial":
            return None
        case = _without_tags(record["header"]), _without_tags(record["continuation"])
        question = "Does the insurance cover this claim?"
        return _asking("vague_contracts", digest(*case), DISPUTED, *case, question)

    return read_each(read, read_file(find("fineTuneDataSet.csv", data), headed=["version"]))


POLICY_SETS = {
    "or_sharc": _or_sharc,
    "conditionalqa": _conditionalqa,
    "legalbench_diversity": _legalbench_diversity,
    "vague_contracts": _vague_contracts,
}


def _asking(name: str, key: str, gold: str, *paragraphs: str) -> Row:
    message = "\n\n".join(each.strip() for each in paragraphs if each)
    return Row(name, key, message, gold, _YES_OR_NO)


def _without_tags(text: str) -> str:
    marked = re.sub(r"<h\d>", "# ", text.replace("<li>", "- "))
    return html.unescape(re.sub(r"</?[a-z]\w*>", "", marked))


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
    rows = {
        row.id: row for row in read_each(partial(formats.logic_llm, benchmark.lower()), problems)
    }

    def read(record: SourceRecord) -> Written:
        reasoning, ran_on, _ = (record.get("predicted_reasoning") or "").partition("------")
        letter = re.match(r"([ABC])(?:\)| *$)", record.get("predicted_answer") or "", re.MULTILINE)
        if letter and not ran_on:
            reasoning += f"\nAnswer: {_LETTERS[letter[1]]}"
        return Written(rows[record.text("id")], reasoning)

    return read_each(read, read_file(find(f"CoT_{benchmark}_dev_{model}.json", data)))


def _bigbench_mistake(data: Path | None) -> Iterator[Written]:
    def read(record: SourceRecord) -> Written:
        problem, _, asked = record.text("input").partition("\nQ: ")
        premises = sentences(problem.replace("\n- ", "\n"))
        options = tuple(re.findall(r"^\([A-Z]\) (.*)", asked, re.MULTILINE))
        key, gold = digest(record.text("input")), record.text("target").strip("()")
        question, labels = asked.partition("\n")[0], letters(len(options))
        row = Row("logical_deduction", key, question, gold, labels, premises, options=options)
        mistake = int(record["mistake_index"]) + 1 if "mistake_index" in record else 0
        return Written(row, "\n".join(map(tidy, record["steps"])), mistake=mistake)

    return read_each(read, read_file(find("logical_deduction.jsonl", data)))


CHAIN_SETS: dict[str, Callable[[Path | None], Iterator[Written]]] = {
    "gpt4-proofwriter": partial(_linc, "proofwriter"),
    "gpt4-folio": partial(_linc, "folio"),
    "llama-proofwriter": partial(_logic_llm, "ProofWriter", _LLAMA),
    "llama-prontoqa": partial(_logic_llm, "ProntoQA", _LLAMA),
    "bigbench-mistake": _bigbench_mistake,
}
