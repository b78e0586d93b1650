"""Files that the first release wrote. Its adapters were trained on the tiny model."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from logictrack_training.examples import read_examples
from logictrack_training.judging import Contest
from logictrack_training.pairs import Group
from logictrack_vllm.cli.main import main
from logictrack_vllm.files import read_record
from tests.servers import free_port
from tests.training import test_sft
from tests.training.test_dpo import pair
from tests.training.test_sft import RECIPE, save, weights

workplace = test_sft.workplace

STORED = Path(__file__).with_name("stored-v1")


@pytest.fixture(autouse=True)
def _stored(workplace):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    for path in Path().rglob("*.json"):
        path.write_text(path.read_text().replace("/BASE", str(Path("base").resolve())))
    recipe = RECIPE.replace("rank = 8\nalpha = 16", "rank = 1\nalpha = 2")
    Path("tiny.toml").write_text(f"{recipe}checkpoint_steps = 1\n")


def test_examples_open_whole_and_are_trained_on():
    lines = Path("examples.jsonl").read_text().splitlines()
    assert [row for _, row in read_examples([Path("examples.jsonl")])] == [*map(json.loads, lines)]
    assert main(["train", "sft", "examples.jsonl", "--recipe=tiny.toml", "--from=sft"]) == 0


def test_finished_runs_are_known_for_the_same_work(capsys):
    save("pairs.jsonl", *[pair()] * 4)
    assert test_sft.train(out="sft") == 0
    assert (
        main(["train", "dpo", "pairs.jsonl", "--recipe=tiny.toml", "--from=sft", "--out=dpo"]) == 0
    )
    assert capsys.readouterr().err.count("is already trained") == 2


def test_an_unfinished_run_goes_on_from_its_checkpoint(capsys):
    Path("sft/logictrack.json").unlink()
    assert test_sft.train(out="sft") == 0
    assert "step 1/2: resuming" in capsys.readouterr().err
    before, after = weights("sft/checkpoints/checkpoint-1"), weights("sft")
    assert not all(torch.equal(before[name], after[name]) for name in before)


def test_a_reasoner_and_a_translator_are_exported_together():
    assert main(["train", "export", "dpo", "--out=model", "--translator-adapter=translator"]) == 0
    assert json.loads(Path("model/translator/logictrack.json").read_text())["shorthand"] == 1


def test_a_loops_folder_keeps_its_terms_and_its_verdicts(problems, capsys):
    shutil.copy(problems, "rows.jsonl")
    command = ["train", "loop", "rows.jsonl", "--out=loop", "--recipe=cpu", "--validation=1"]
    command += [f"--url=http://127.0.0.1:{free_port()}"]
    assert (main(command), "could not be reached" in capsys.readouterr().err) == (2, True)
    assert (main([*command, "--seed=1"]), "seed is 0" in capsys.readouterr().err) == (2, True)
    assert Contest.read(Path("loop/round-1/outcome.json")).swapped


def test_scored_samples_open_whole():
    group = read_record(Group, Path("samples.json"))
    assert group.model_dump(mode="json") == json.loads(Path("samples.json").read_text())
