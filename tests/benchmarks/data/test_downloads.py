import os
import re

import pytest

from logictrack_benchmarks.data import load
from logictrack_benchmarks.data.loader import CATALOG
from logictrack_benchmarks.data.sources import CACHE, MIRROR, PUBLISHED, find
from tests.publishers import publishers
from tests.servers import QuietHandler, serving

ROWS = [
    {"id": f"{name}_{n}", "premise": f"Cat{n} naps.", "question": "Tea is hot.", "answer": answer}
    for name, answer in (("esnli", "neutral"), ("prontoqa", "True"))
    for n in range(20)
]


def test_every_file_of_a_published_set_is_pinned_to_a_commit():
    published = [each for each in CATALOG.values() if not each.shipped]
    names = {name for each in published for format in each.formats for name in format.files}
    assert names <= PUBLISHED.keys()
    assert all(re.fullmatch("[0-9a-f]{40}", each.split("/")[2]) for each in PUBLISHED.values())


def test_a_set_is_downloaded_once_and_gives_the_rows_of_a_folder(write, tmp_path):
    write("data.jsonl", ROWS)
    with publishers(tmp_path) as asked:
        for split in ("test", "train"):
            assert load("esnli", data=None, split=split) == load(
                "esnli", data=tmp_path, split=split
            )
    assert asked == ["data.jsonl"]


def test_a_downloaded_train_split_leaves_out_the_test_stories_of_other_releases(write, tmp_path):
    write("data.jsonl", ROWS)
    alone = load("prontoqa", data=tmp_path, split="train")
    longer = {"context": f"{alone[0].premises[0]} Dog{{}} naps.", "question": "So.", "answer": "A"}
    others = [longer | {"id": n, "context": longer["context"].format(n)} for n in range(20)]
    write("ProntoQA/dev.json", others)
    with publishers(tmp_path):
        assert load("prontoqa", data=None, split="train") == alone[1:]


def test_saras_statutes_come_with_its_cases(write, tmp_path):
    write("statutes.txt", "Section 1. Tax\n(a) Everyone pays.\n")
    write("train.tsv", "Al earns.\tSection 1(a) applies.\tEntailment\n")
    write("test.tsv", "Al earns.\tHow much?\t$3\n")
    with publishers(tmp_path):
        (row,) = load("sara", data=None)
    assert row.premises == ("Section 1(a): Everyone pays.", "Al earns.")


def test_legalbenchs_rule_is_cut_from_its_readme(write, tmp_path):
    readme = "# diversity_3\n\n## Task description\n\nOver \\$75k.\nNo less.\n\nIn variant 3.\n"
    write("legalbench_diversity/rule.txt", readme)
    for n in range(1, 7):
        write(f"diversity_{n}/test.tsv", "label\ttext\tslice\nYes\tAl sues Bo.\tLEAK\n")
    with publishers(tmp_path):
        rows = load("legalbench_diversity", data=None)
    message = "Over $75k.\nNo less.\n\nAl sues Bo.\n\nIs there diversity jurisdiction?"
    assert [row.message for row in rows] == [message] * 6


def test_a_conditionalqa_row_with_no_rule_text_is_left_out(write, tmp_path):
    row = {"scenario": "I am 20.", "question": "Can I vote?", "answers": [["yes", []]]}
    write("conditionalqa/dev.json", [row | {"id": "bare", "evidences": []}])
    write("conditionalqa/train.json", [row | {"id": "whole", "evidences": ["<p>Adults vote.</p>"]}])
    assert [row.id for row in load("conditionalqa", data=tmp_path)] == ["whole"]


def test_a_fault_in_a_policy_set_is_named_with_its_place(write, tmp_path):
    write("fineTuneDataSet.csv", "version;header\ncontroversial;It covers floods.\n")
    with pytest.raises(ValueError, match=r"DataSet.csv, line 2: `continuation` is missing"):
        load("vague_contracts", data=tmp_path)


def test_a_folder_or_a_file_of_ones_own_wins_and_nothing_is_downloaded(write, tmp_path):
    path = write("mine/data.jsonl", ROWS)
    with publishers(tmp_path) as asked:
        rows = load("prontoqa", data=path.parent, split="train")
        assert load(f"prontoqa={path}", data=None, split="train") == rows
        with pytest.raises(ValueError, match=r"ori_pqal.json is not under .*pubmedqa/pubmedqa"):
            load("pubmedqa", data=path.parent)
    assert asked == []


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.0 200 OK\r\ncontent-length: 99\r\n\r\n{}"])
def test_a_broken_download_names_the_url_and_the_way_out_and_is_not_kept(
    tmp_path, monkeypatch, reply
):
    class HangsUp(QuietHandler):
        def do_GET(self):
            self.wfile.write(reply)

    monkeypatch.setenv(CACHE, str(tmp_path))
    with serving(HangsUp) as url:
        monkeypatch.setenv(MIRROR, url)
        with pytest.raises(ValueError, match=rf"(?s){url}/Aiden0526/\S+/data.jsonl.*--data FOLDER"):
            load("logiqa", data=None)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_what_one_mirror_sent_is_not_taken_for_anothers(write, tmp_path, monkeypatch):
    with publishers(write("a/data.jsonl", "a").parent):
        cache = os.environ[CACHE]
        assert find("data.jsonl", None).read_text() == "a"
        with publishers(write("b/data.jsonl", "b").parent), monkeypatch.context() as patch:
            patch.setenv(CACHE, cache)
            assert find("data.jsonl", None).read_text() == "b"
