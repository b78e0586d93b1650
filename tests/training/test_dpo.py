"""`logictrack train dpo` on a tiny random model."""

import json
import math
import re
from pathlib import Path

import pytest
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from logictrack_training.recipes import DpoRecipe, SftRecipe
from logictrack_training.tokens import ChatEncoder
from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.cli.main import main
from tests.training import test_sft
from tests.training.test_sft import PROMPT, RECIPE, row, save, weights

workplace = test_sft.workplace


def pair(chosen="good", rejected="bad"):
    sides = {"chosen": chosen, "rejected": rejected}
    return {"prompt": PROMPT} | {name: row(text)["completion"] for name, text in sides.items()}


def dpo(*flags, out="dpo"):
    return main(["train", "dpo", "pairs.jsonl", "--recipe", "tiny.toml", "--out", out, *flags])


def margin(adapter=None):
    """How much likelier the chosen reply is than the rejected one, in nats."""
    model = AutoModelForCausalLM.from_pretrained("base")
    model = PeftModel.from_pretrained(model, adapter) if adapter else model
    losses = []
    encoder = ChatEncoder(AutoTokenizer.from_pretrained("base"))
    for each in map(encoder.labelled, [row("good"), row("bad")]):
        batch = {name: torch.tensor([ids]) for name, ids in each.items()}
        losses.append(model(**batch).loss.item() * int((batch["labels"] >= 0).sum()))
    return losses[1] - losses[0]


def test_the_adapter_prefers_what_was_chosen_and_can_be_served(any_device):
    save("pairs.jsonl", *[pair()] * 16)
    assert dpo() == 0
    assert margin("dpo") > margin() + 1
    assert Adapter.read(Path("dpo"), "reasoner").tuning.training is Training.STEPS


def test_the_adapter_that_it_starts_from_is_the_reference_and_keeps_its_token(capsys):
    save("set.jsonl", *[row("bad\n<backtrack>bad")] * 16)
    assert test_sft.train(out="start") == 0
    assert abs(margin("start") - margin()) > 1
    save("pairs.jsonl", pair(), pair())
    assert dpo("--from", "start") == 0
    loss = re.findall(r"loss ([\d.]+)", capsys.readouterr().err)[-1]
    assert float(loss) == pytest.approx(math.log(2), abs=0.01)
    start, trained = (Adapter.read(Path(name), "reasoner") for name in ("start", "dpo"))
    assert trained.tuning == start.tuning
    assert trained.tuning.training is Training.BACKTRACKS
    assert not Path("dpo/ref").exists()


def test_a_resumed_run_ends_with_the_same_weights():
    assert test_sft.train(out="start") == 0
    Path("tiny.toml").write_text(f"{RECIPE}checkpoint_steps = 2\n")
    save("pairs.jsonl", *(pair(f"good {n}") for n in range(8)))
    assert dpo("--from", "start") == 0
    whole = weights("dpo")
    for folder in ("dpo", "dpo/checkpoints/checkpoint-4"):
        Path(folder, "logictrack.json").unlink()
    assert dpo("--from", "start") == 0
    torch.testing.assert_close(weights("dpo"), whole)


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (row(), "chosen: Field required"),
        (pair("same", "same"), "chosen and rejected are the same"),
        (pair() | {"version": 2}, "version"),
        (pair(rejected="long " * 500), "an example has 2,5"),
    ],
)
def test_a_faulty_pair_is_named_by_its_line(faulty, cause, capsys):
    Path("pairs.jsonl").write_text(f"{json.dumps(pair())}\n{json.dumps(faulty)}\n")
    assert dpo() == 2
    assert f"pairs.jsonl, line 2: {cause}" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["cpu", "qwen"])
def test_each_recipe_can_go_on_from_the_supervised_one_of_its_name(name):
    first = SftRecipe.read("sft", name)
    second = DpoRecipe.read("dpo", name)
    assert (first.model, first.rank, first.alpha) == (second.model, second.rank, second.alpha)
