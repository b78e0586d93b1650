"""Public yes-or-no questions on real rules, each written out as one message.

Fields that give the label away, such as ShARC's `evidence` and LegalBench's `slice`, are left out.
"""

import csv
import html
import json
import re
from collections.abc import Iterator
from pathlib import Path

from logictrack_benchmarks.data.parts import digest
from logictrack_benchmarks.data.records import read_file
from logictrack_benchmarks.data.row import Row
from logictrack_vllm.files import read_text, text_lines

DISPUTED = "Disputed"
"""The gold of a row on which people disagree, so that no answer is right."""

_LABELS = {"True": "True", "False": "False"}
_GOLD = {"yes": "True", "no": "False"}


def or_sharc(folder: Path) -> Iterator[Row]:
    rules = json.loads(read_text(folder / "id2snippet.json"))
    for split in ("dev", "test"):
        for record in read_file(folder / f"open_retrieval_sharc_{split}.json"):
            if (gold := _GOLD.get(record.text("answer").lower())) and "scenario" in record:
                history = "".join(
                    f"\n- {turn['follow_up_question']} {turn['follow_up_answer']}."
                    for turn in record.get("history") or ()
                )
                yield _row(
                    "or_sharc",
                    record.text("utterance_id"),
                    gold,
                    rules[record.text("gold_snippet_id")],
                    record.text("scenario"),
                    history and f"I was asked these, and answered:{history}",
                    record.text("question"),
                )


def conditionalqa(folder: Path) -> Iterator[Row]:
    for split in ("dev", "train"):
        for record in read_file(folder / f"{split}.json"):
            match record.get("answers"):
                case [["yes" | "no" as answer, []]]:
                    rule = "\n".join(map(_without_tags, record["evidences"]))
                    asked = record.text("scenario"), record.text("question")
                    yield _row("conditionalqa", record.text("id"), _GOLD[answer], rule, *asked)


def legalbench_diversity(folder: Path) -> Iterator[Row]:
    rule = read_text(folder / "rule.txt").replace("\\$", "$")
    for path in sorted(folder.glob("diversity_*/test.tsv")):
        for number, case in enumerate(csv.DictReader(text_lines(path), delimiter="\t"), 1):
            key, gold = f"{path.parent.name}-{number}", _GOLD[case["label"].lower()]
            question = "Is there diversity jurisdiction?"
            yield _row("legalbench_diversity", key, gold, rule, case["text"], question)


def vague_contracts(folder: Path) -> Iterator[Row]:
    for case in csv.DictReader(text_lines(folder / "fineTuneDataSet.csv")):
        if case["version"] == "controversial":
            clause, claim = _without_tags(case["header"]), _without_tags(case["continuation"])
            question = "Does the insurance cover this claim?"
            yield _row("vague_contracts", digest(clause, claim), DISPUTED, clause, claim, question)


def _row(name: str, key: str, gold: str, *paragraphs: str) -> Row:
    return Row(name, key, "\n\n".join(each.strip() for each in paragraphs if each), gold, _LABELS)


def _without_tags(text: str) -> str:
    marked = re.sub(r"<h\d>", "# ", text.replace("<li>", "- "))
    return html.unescape(re.sub(r"</?[a-z]\w*>", "", marked))
