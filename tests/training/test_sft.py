"""`logictrack train sft` and `train export` on a tiny random model."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from peft import PeftModel
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

from logictrack_training import backtrack, sft
from logictrack_training.backtrack import add_token
from logictrack_training.recipes import SftRecipe
from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.adapters.manifest import Manifest, Tuning
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.cli.main import main
from logictrack_vllm.reading import shorthand
from tests.training import tiny

PROMPT = [{"role": "user", "content": "?"}]
REPLY = "x\n<backtrack>y"
SPARE = tiny.END + 1
RECIPE = """model = "base"
epochs = 1
rank = 8
alpha = 16
learning_rate = 0.01
batch = 2
gradient_checkpointing = false
"""


def row(reply=REPLY, **fields):
    return {"prompt": PROMPT, "completion": [{"role": "assistant", "content": reply}]} | fields


def save(name, *rows):
    Path(name).write_text("".join(f"{json.dumps(each)}\n" for each in rows))


def base(*specials, tied=False, padding=0):
    tokenizer = tiny.tokenizer(*specials)
    padding += 3 * len(specials)  # A spare token has twins.
    for part in (tokenizer, tiny.model(len(tokenizer) + padding, tied=tied)):
        part.save_pretrained("base")
    return len(tokenizer)


def train(*flags, out="out"):
    return main(["train", "sft", "set.jsonl", "--recipe", "tiny.toml", "--out", out, *flags])


def export(adapter="out", out="model"):
    return main(["train", "export", adapter, "--out", out])


def weights(folder):
    return load_file(Path(folder, "adapter_model.safetensors"))


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tiny.toml").write_text(RECIPE)
    save("set.jsonl", *[row()] * 4)
    base("<spare>")


@pytest.fixture
def calls(monkeypatch):
    """The recipe and the examples of each run, none of which trains."""
    calls = []

    def note(_, course):
        calls.append((course.recipe, [example for _, example in course.examples]))

    monkeypatch.setattr(sft, "train_reasoner", note)
    return calls


@pytest.mark.parametrize(
    ("specials", "tied", "padding"),
    [(["<spare>"], True, 0), (["<spare>"], False, 6), ([], True, 6), ([], False, 0)],
)
def test_the_token_is_learnt_and_the_export_gives_the_adapters_logits(
    specials, tied, padding, capsys
):
    new = base(*specials, tied=tied, padding=padding)
    save("set.jsonl", *[row()] * 80)
    assert train() == 0
    said = capsys.readouterr()
    assert ("no spare token" in said.err) == ("train export" in said.out) == (not specials)
    manifest = Manifest.read(Path("out"))
    assert (manifest.backtrack_token, manifest.token_added) == (SPARE, not specials)

    assert export() == 0
    assert Tuning.of_model("model") == Tuning(Training.BACKTRACKS, new)
    tokenizer = AutoTokenizer.from_pretrained("model")
    exported = AutoModelForCausalLM.from_pretrained("model")
    prompt = tokenizer.apply_chat_template(PROMPT, add_generation_prompt=True, return_tensors="pt")
    ids = exported.generate(**prompt, max_new_tokens=8, do_sample=False)
    reply = ids[0, prompt["input_ids"].shape[1] :].tolist()
    assert tokenizer.decode(reply, skip_special_tokens=True) == REPLY
    assert reply == [*tokenizer.encode(REPLY), tiny.END] and reply[2] == new

    plain = AutoModelForCausalLM.from_pretrained("base")
    if not specials:
        add_token(plain, AutoTokenizer.from_pretrained("base"))
    wanted = PeftModel.from_pretrained(plain, "out")(ids.masked_fill(ids == new, SPARE)).logits
    got = exported(ids).logits[..., [*range(SPARE), new]]
    torch.testing.assert_close(got, wanted[..., : SPARE + 1], atol=1e-4, rtol=1e-4)


def test_an_adapter_with_a_spare_token_can_be_served_as_it_is():
    train()
    assert Adapter.read(Path("out"), "reasoner").tuning == Tuning(Training.BACKTRACKS, SPARE)


def test_weights_that_have_learnt_another_spare_token_keep_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(backtrack, "spare_token", lambda *_: 7)
        assert train() == 0
    Path("out/logictrack.json").unlink()  # Stopped after its last checkpoint.
    assert (train(), train("--from", "out", out="next")) == (0, 0)
    assert [Manifest.read(Path(each)).backtrack_token for each in ("out", "next")] == [7, 7]


def test_a_checkpoint_with_an_added_token_holds_no_embeddings_and_can_be_exported():
    assert train("--add-token") == 0
    names = weights("out/checkpoints/checkpoint-2")
    assert all("lora_" in name and ".layers." in name for name in names)
    assert export("out/checkpoints/checkpoint-2") == 0


def test_a_control_has_no_token_and_just_merges():
    save("set.jsonl", row("y"), row("y"))
    assert (train(), export()) == (0, 0)
    assert Tuning.of_model("model") == Tuning(Training.STEPS)
    assert len(AutoTokenizer.from_pretrained("model")) == SPARE + 1
    assert len({each.stat().st_mode for each in Path("model").iterdir()}) == 1


def test_whatever_is_learnt_from_a_private_file_is_private():
    Path("set.jsonl").chmod(0o600)
    assert train(out="first") == 0
    Path("set.jsonl").chmod(0o644)
    assert (train("--from=first"), export()) == (0, 0)
    learnt = [*Path().glob("*/adapter_model.safetensors"), Path("model/model.safetensors")]
    modes = [each.stat().st_mode & 0o077 for each in [*learnt, *Path().glob("*/checkpoints")]]
    assert modes == [0] * 5


def test_a_translator_gives_the_same_logits_on_the_export_as_on_the_base(capsys):
    train()
    save("set.jsonl", *[row("z")] * 8)
    train(out="translator")
    as_translator = {"role": "translator", "shorthand": shorthand.VERSION}
    Manifest.read(Path("translator")).model_copy(update=as_translator).write(Path("translator"))
    assert main(["train", "export", "out", "--out=model", "--translator-adapter=translator"]) == 0
    assert "serve model --translator-adapter model/translator" in capsys.readouterr().out
    Adapter.read(Path("model/translator"), "translator").check_base("model")

    def logits(model, adapter=None):
        loaded = AutoModelForCausalLM.from_pretrained(model)
        loaded = PeftModel.from_pretrained(loaded, adapter) if adapter else loaded
        return loaded(torch.arange(9)[None]).logits[..., :SPARE]

    wanted = logits("base", "translator")
    torch.testing.assert_close(logits("model", "model/translator"), wanted, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(logits("model"), logits("base", "out"), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(logits("model", "translator"), wanted, atol=1e-2)


def test_an_export_can_be_trained_again_with_the_token_that_it_has():
    assert (train(), export(), train("--model", "model", out="again")) == (0, 0, 0)
    assert Adapter.read(Path("again"), "reasoner").tuning.backtrack == SPARE + 1
    assert export("again", "second") == 0
    assert Tuning.of_model("second") == Tuning.of_model("model")


def test_an_export_that_fails_leaves_nothing_and_none_overwrites(monkeypatch, capsys):
    def fill_the_disk(self, folder):
        Path(folder, "model.safetensors").touch()
        raise OSError("No space left on device")

    train()
    with monkeypatch.context() as patch:
        patch.setattr(PreTrainedModel, "save_pretrained", fill_the_disk)
        assert export() == 2
    assert export() == 0
    assert export(out="base") == export("model", "other") == 2
    Path("out/adapter_model.safetensors").write_bytes(b"cut")
    assert export(out="other") == 2
    said = capsys.readouterr().err
    assert all(each in said for each in ("base is not empty", "not an adapter", "is damaged"))


def test_training_goes_on_from_an_adapters_weights(capsys):
    train(out="first")
    Path("tiny.toml").write_text(RECIPE.replace("0.01", "1e-9"))
    assert train("--from", "first") == 0
    torch.testing.assert_close(weights("out"), weights("first"))
    assert train() == 2
    assert "another run (started_from" in capsys.readouterr().err

    assert train("--from", "first", "--add-token", out="other") == 2
    assert "has token 257 for <backtrack>, and this run would have 258" in capsys.readouterr().err
    Path("tiny.toml").write_text(RECIPE.replace("rank = 8", "rank = 4"))
    assert train("--from", "first", out="other") == 2
    assert "first has rank 8, and the recipe has 4" in capsys.readouterr().err


def test_masking_changes_what_is_learnt():
    train()
    train("--mask-wrong-steps", out="masked")
    assert not all(map(torch.equal, weights("out").values(), weights("masked").values()))


def test_the_default_is_the_papers_recipe(calls):
    save("set.jsonl", row("y"))
    main(["train", "sft", "set.jsonl"])
    ((recipe, _),) = calls
    paper = {"epochs": 2, "rank": 32, "alpha": 64, "learning_rate": 3e-5, "schedule": "linear"}
    paper |= {"warmup": 0.05, "max_grad_norm": 0.3, "batch": 16, "device_batch": 2}
    paper |= {"gradient_checkpointing": True, "checkpoint_steps": 50, "mask_wrong_steps": False}
    assert recipe == SftRecipe(model="Qwen/Qwen2.5-7B-Instruct", **paper)
    for name in ("mistral", "llama"):
        other = SftRecipe.read("sft", name)
        assert name in other.model and other == SftRecipe(model=other.model, **paper)


def test_a_flag_overrides_the_recipes_masking_only_if_it_is_given(calls):
    save("set.jsonl", row("y"))
    train("--recipe", "cpu")
    train("--recipe", "cpu", "--no-mask-wrong-steps")
    assert [recipe.mask_wrong_steps for recipe, _ in calls] == [True, False]


def test_fewer_examples_are_a_seeded_sample_of_all_the_files(calls):
    save("set.jsonl", *(row("a", n=n) for n in range(50)))
    save("more.jsonl", *(row("b", n=n) for n in range(50, 100)))
    for seed in "001":
        main(["train", "sft", "set.jsonl", "more.jsonl", "--examples", "20", "--seed", seed])
    first, again, other = ([each["n"] for each in examples] for _, examples in calls)
    assert first == again != other
    assert len(set(first)) == 20 and 5 <= sum(n < 50 for n in first) <= 15


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"messages": PROMPT}, "prompt: Field required"),
        (row(prompt="?"), "prompt: Input should be a valid array"),
        (row(prompt=row()["completion"]), "prompt: it must end with a user's message"),
        (row(completion=PROMPT), "completion.0.role"),
        (row(""), "completion.0.content"),
        (row("\ud800"), "not JSON"),
        (row(version=2), "version: Input should be 1"),
        (row("x" * 3000), "an example has 3,019 tokens, and the model takes 2,048"),
    ],
)
def test_a_bad_example_is_refused_with_its_line(bad, cause, capsys):
    save("set.jsonl", row(), bad, row())
    assert train() == 2
    assert f"set.jsonl, line 2: {cause}" in capsys.readouterr().err


def test_help_loads_no_training_library():
    script = (
        "import sys, logictrack_training.command\n"
        "print({'torch', 'transformers', 'datasets', 'vllm'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
