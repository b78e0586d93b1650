"""Two processes, on CPUs, train as one does. Under a launcher they run this module."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest
import torch

from logictrack_training import hardware, processes
from logictrack_training.grpo import ProofTrainer
from logictrack_vllm.cli.main import main
from tests.servers import free_port
from tests.training import test_grpo, test_sft, tiny
from tests.training.test_dpo import pair
from tests.training.test_sft import RECIPE, row, save, weights

workplace = test_sft.workplace

LAUNCHED = {
    "sft": "sft set.jsonl --recipe tiny.toml",
    "dpo": "dpo pairs.jsonl --recipe tiny.toml --from start",
    "grpo": "grpo mine.jsonl --recipe grpo.toml --from start",
}


@pytest.fixture(autouse=True)
def _examples(workplace, monkeypatch):
    """Their lengths differ, so a loss that is not weighted over both processes would show."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    recipe = RECIPE.replace("epochs = 1", "epochs = 2").replace("batch = 2", "batch = 4")
    Path("tiny.toml").write_text(f"{recipe}device_batch = 2\ncheckpoint_steps = 1\n")
    save("set.jsonl", *(row(f"{n}\n<backtrack>{'y' * n}") for n in range(8)))


def dictated(self, prompts, *_):
    chains = [test_grpo.RIGHT, test_grpo.WRONG]
    texts = cycle(map("".join, chains if processes.is_first() else chains[::-1]))
    return [[*self._tokenizer.encode(next(texts)), tiny.END] for _ in prompts], None, None


def train_each(suffix):
    return [main(["train", *each.split(), f"--out={k}{suffix}"]) for k, each in LAUNCHED.items()]


def gap(one, other):
    """The distance between two adapters. One update moves an adapter by about 0.3."""
    one, other = weights(one), weights(other)
    return float(torch.cat([(one[name] - other[name]).flatten() for name in one]).norm())


def test_a_run_starts_a_process_for_each_device_that_can_share_its_batch(monkeypatch, capfd):
    assert test_sft.train(out="one") == 0
    shutil.copytree("one/checkpoints/checkpoint-3", "out/checkpoints/checkpoint-3")
    capfd.readouterr()
    monkeypatch.setattr(hardware, "devices", lambda: 3)
    assert test_sft.train() == 0
    said = "".join(capfd.readouterr())
    once = "2 of the 3 devices share each batch of 4", "3/4: resuming", "4/4: loss", "To use it"
    assert [said.count(each) for each in once] == [1] * len(once)
    assert Path("out/checkpoints/checkpoint-4/rng_state_1.pth").exists()
    # The new processes may work in bfloat16.
    assert gap("out", "one") < 0.1 * gap("out/checkpoints/checkpoint-3", "one")


def test_under_a_launcher_each_trainer_learns_what_one_process_would(monkeypatch):
    save("pairs.jsonl", *(pair("good" * n) for n in range(1, 9)))
    Path("mine.jsonl").write_text(json.dumps(test_grpo.ROW | test_grpo.LOGIC))
    Path("grpo.toml").write_text(f"{test_grpo.RECIPE}epochs = 2")
    monkeypatch.setattr(ProofTrainer, "_generate_single_turn", dictated)
    assert (test_sft.train(out="start"), train_each("-one")) == (0, [0, 0, 0])
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += ["--num_processes=2", f"--main_process_port={free_port()}", __file__]
    paths = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])
    done = subprocess.run(
        launch, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("To use it"), done.stderr.count("rollouts:")) == (3, 2)
    gaps = {name: gap(f"{name}-two", f"{name}-one") for name in LAUNCHED}
    assert gaps == pytest.approx(dict.fromkeys(LAUNCHED, 0), abs=0.01)


def test_when_one_process_fails_all_stop_with_its_cause():
    work = partial(exec, "import torch.distributed as d; d.get_rank() and int('x'); d.barrier()")
    with pytest.raises(ValueError, match=r"^invalid literal for int"):
        processes.spread(work, 2)


def test_a_launcher_is_refused_for_work_that_one_process_does(monkeypatch, capsys):
    for name in ("LOCAL_RANK", "WORLD_SIZE"):
        monkeypatch.setenv(name, "2")
    assert test_sft.export() == 2
    assert "`train export` is one process" in capsys.readouterr().err


if __name__ == "__main__":
    ProofTrainer._generate_single_turn = dictated
    hardware.dtype = lambda: torch.float32
    sys.exit(max(train_each("-two")))
