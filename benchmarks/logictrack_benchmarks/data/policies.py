"""Public yes-or-no questions on real rules, each written out as one message.

Fields that give the label away, such as ShARC's `evidence` and LegalBench's `slice`, are left out.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import RootModel

from logictrack_benchmarks.data.records import read_file
from logictrack_benchmarks.data.rows import Row, digest, label
from logictrack_benchmarks.data.sources import find, find_all, missing
from logictrack_vllm.files import read_record, read_text

DISPUTED = "Disputed"
"""The gold of a row on which people disagree, so that no answer is right."""

_YES_OR_NO = {"True": "True", "False": "False"}
_GOLD = {"yes": "True", "no": "False"}


def or_sharc(data: Path | None) -> Iterator[Row]:
    rules = read_record(RootModel[dict[str, str]], find("id2snippet.json", data)).root
    for split in ("dev", "test"):
        for record in read_file(find(f"open_retrieval_sharc_{split}.json", data)):
            if (gold := _GOLD.get(record.text("answer").lower())) and "scenario" in record:
                history = "".join(
                    f"\n- {turn['follow_up_question']} {turn['follow_up_answer']}."
                    for turn in record.get("history") or ()
                )
                yield _policy_row(
                    "or_sharc",
                    record.text("utterance_id"),
                    gold,
                    rules[record.text("gold_snippet_id")],
                    record.text("scenario"),
                    history and f"I was asked these, and answered:{history}",
                    record.text("question"),
                )


def conditionalqa(data: Path | None) -> Iterator[Row]:
    for split in ("dev", "train"):
        for record in read_file(find(f"conditionalqa/{split}.json", data)):
            match record.get("answers"):
                case [["yes" | "no" as answer, []]] if "evidences" in record:
                    rule = "\n".join(map(_without_tags, record["evidences"]))
                    asked = record.text("scenario"), record.text("question")
                    yield _policy_row(
                        "conditionalqa", record.text("id"), _GOLD[answer], rule, *asked
                    )


def legalbench_diversity(data: Path | None) -> Iterator[Row]:
    rule = read_text(find("legalbench_diversity/rule.txt", data)).replace("\\$", "$")
    # The publisher gives it only as a paragraph of the task's README.
    rule = rule.partition("## Task description\n\n")[2].partition("\n\n")[0] or rule
    if not (paths := find_all("diversity_*/test.tsv", data)):
        raise missing("diversity_*/test.tsv", data)
    for path in paths:
        for number, case in enumerate(read_file(path, headed=["label"]), 1):
            key, gold = f"{path.parent.name}-{number}", label(case.text("label"), _YES_OR_NO, _GOLD)
            question = "Is there diversity jurisdiction?"
            yield _policy_row("legalbench_diversity", key, gold, rule, case["text"], question)


def vague_contracts(data: Path | None) -> Iterator[Row]:
    for case in read_file(find("fineTuneDataSet.csv", data), headed=["version"]):
        if case["version"] == "controversial":
            clause, claim = _without_tags(case["header"]), _without_tags(case["continuation"])
            question = "Does the insurance cover this claim?"
            yield _policy_row(
                "vague_contracts", digest(clause, claim), DISPUTED, clause, claim, question
            )


POLICY_SETS = {
    read.__name__: read for read in (or_sharc, conditionalqa, legalbench_diversity, vague_contracts)
}


def _policy_row(name: str, key: str, gold: str, *paragraphs: str) -> Row:
    return Row(
        name, key, "\n\n".join(each.strip() for each in paragraphs if each), gold, _YES_OR_NO
    )


def _without_tags(text: str) -> str:
    marked = re.sub(r"<h\d>", "# ", text.replace("<li>", "- "))
    return html.unescape(re.sub(r"</?[a-z]\w*>", "", marked))
