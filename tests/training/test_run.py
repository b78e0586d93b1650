"""`logictrack train translator` on a tiny random model."""

import pytest
import torch
from safetensors.torch import load_file

from logictrack_training.recipes import Recipe
from logictrack_training.run import Course
from logictrack_training.sft import SimilarLengths, SupervisedTrainer
from logictrack_training.tokens import UNSCORED, ChatEncoder
from logictrack_training.trainer import Progress
from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.cli.main import main
from logictrack_vllm.files import locked
from logictrack_vllm.settings import Settings
from tests.training import tiny


@pytest.fixture
def tokenizer():
    return tiny.tokenizer()


@pytest.fixture
def model(tokenizer):
    return tiny.model(len(tokenizer))


@pytest.fixture
def train(tmp_path, model, tokenizer, lessons):
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "base")
    recipe = tmp_path / "tiny.toml"
    recipe.write_text(
        f'model = "{tmp_path / "base"}"\nexamples = 12\nrank = 4\nalpha = 8\n'
        "learning_rate = 0.01\nbatch = 2\ndevice_batch = 1\ncheckpoint_steps = 2\n"
    )
    command = ["train", "translator", "--recipe", str(recipe)]
    return lambda out, *flags: main([*command, "--out", str(tmp_path / out), *flags])


def interrupt_at(step, monkeypatch):
    def stop(self, args, state, control, **_):
        if state.global_step == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "on_step_end", stop)


def test_a_resumed_run_ends_where_an_unbroken_one_does(train, tmp_path, monkeypatch, capsys):
    assert train("whole") == 0
    with monkeypatch.context() as patch:
        interrupt_at(5, patch)
        assert train("broken") == 130
    (tmp_path / "broken/checkpoints/checkpoint-4/logictrack.json").unlink()  # Killed as it saved.
    assert train("broken") == 0
    assert "step 2/6: resuming" in capsys.readouterr().err
    weights = (
        load_file(tmp_path / out / "adapter_model.safetensors") for out in ("whole", "broken")
    )
    torch.testing.assert_close(*weights)


def test_the_result_and_its_checkpoints_can_be_served(train, tmp_path):
    train("out")
    for path in ("out", "out/checkpoints/checkpoint-4"):
        adapter = Adapter.translator(Settings(translator_adapter=tmp_path / path))
        assert (adapter.base_model, adapter.rank) == (str(tmp_path / "base"), 4)


def test_a_finished_run_is_kept(train, capsys):
    train("out")
    assert train("out") == 0
    assert "already trained" in capsys.readouterr().err
    assert train("out", "--seed", "1") == 2
    assert "another run (seed 0, not 1)" in capsys.readouterr().err


def test_a_run_is_not_resumed_on_other_examples(train, lessons, monkeypatch, capsys):
    interrupt_at(3, monkeypatch)
    train("out")
    lessons.reverse()
    assert train("out") == 2
    assert "other examples" in capsys.readouterr().err


def test_a_folder_has_one_writer(train, tmp_path, capsys):
    with locked(tmp_path / "out/checkpoints"):
        assert train("out") == 2
    assert "another run is writing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["base"], "holds no run"),
        (["out", "--recipe", "tpu"], "give cpu, gpu or a .toml file"),
        (["out", "--recipe", "missing.toml"], "missing.toml: No such file"),
        (["out", "--examples", "0"], "examples: Input should be greater than 0"),
    ],
)
def test_a_mistake_is_named(train, capsys, flags, cause):
    assert train(*flags) == 2
    assert cause in capsys.readouterr().err


def test_the_reply_keeps_its_first_space_and_ends_with_the_turn(tokenizer, lessons):
    row = ChatEncoder(tokenizer).labelled(lessons[0])
    scored = [label for label in row["labels"] if label != UNSCORED]
    assert scored == tokenizer.encode(lessons[0]["completion"][0]["content"] + "<end>")
    prompt = tokenizer.apply_chat_template(lessons[0]["prompt"], add_generation_prompt=True)
    assert row["input_ids"] == prompt["input_ids"] + scored


def test_the_loss_of_a_padded_batch_is_that_of_transformers(model, tokenizer, lessons, tmp_path):
    course = Course(Recipe.read("sentences", "gpu"), [("", each) for each in lessons], tmp_path, 0)
    trainer = SupervisedTrainer(course, model, ChatEncoder(tokenizer))
    batch = trainer.data_collator(list(trainer.train_dataset))
    batch = {name: tensor.to(model.device) for name, tensor in batch.items()}
    count = (batch["labels"] != UNSCORED).sum()
    loss = trainer.compute_loss(trainer.model, batch, num_items_in_batch=count)
    torch.testing.assert_close(loss, trainer.model(**batch).loss)


def test_batches_hold_each_example_once_and_one_length_each():
    lengths = [10, 50] * 8 + [90]
    order = list(SimilarLengths(lengths, 4, seed=0))
    assert sorted(order) == list(range(17))
    assert all(len({lengths[i] for i in order[at : at + 4]}) == 1 for at in range(0, 17, 4))


def test_an_update_is_the_same_size_on_any_number_of_devices():
    recipe = Recipe.read("sentences", "cpu", batch=24, device_batch=8)
    assert [recipe.split(devices) for devices in (1, 2, 8)] == [(8, 3), (6, 2), (3, 1)]
    assert [recipe.sharers(devices) for devices in (3, 5, 7, 30)] == [3, 4, 6, 24]
    with pytest.raises(ValueError, match="evenly"):
        recipe.split(5)
