"""The reward in TRL's own trainer, and on a real server's audits."""

import runpy
import sys
from pathlib import Path

import pytest
import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from logictrack_vllm.rewards import LogicReward, with_prompt
from tests.rewards.chains import PROOF, columns, credits, row, scored
from tests.rewards.test_steps import MUFFINS, RENTAL, RENTS, WORKED
from tests.servers import MODEL, mock_openai
from tests.training import tiny

EXAMPLE = Path(__file__).parents[2] / "examples" / "grpo.py"
PROOFS = {
    "Mara is insured.": PROOF,
    "Pip is furry.": "S1. From P1, P3: Pip is a reptile.\nS2. From S1, P2: Pip is not furry.\n"
    "Answer: False",
    "Kofi is a tenant.": "S1. Open: Kofi is a tenant.\nAnswer: Unknown",
    "Tomas is kind.": "S1. From P1, P2: Tomas is kind.\nAnswer: True",
}


def test_the_example_trains_in_trl_on_what_z3_pays(tmp_path, monkeypatch):
    """A random model proves nothing, so every other sample of it is swapped for a proof."""
    tokenizer = tiny.tokenizer()
    for part in (tokenizer, tiny.model(len(tokenizer))):
        part.save_pretrained(tmp_path / "base")
    generate = GRPOTrainer._generate_single_turn

    def half_proofs(self, prompts, *rest):
        completions, *others = generate(self, prompts, *rest)
        for index in range(0, len(prompts), 2):
            claim = tokenizer.decode(prompts[index]).rpartition("Claim: ")[2].partition("<")[0]
            completions[index] = tokenizer.encode(f"{PROOFS[claim]}<end>")
        return completions, *others

    monkeypatch.setattr(GRPOTrainer, "_generate_single_turn", half_proofs)
    flags = f"""--output_dir {tmp_path / "out"} --use_cpu --bf16 false --max_steps 1
    --num_generations 2 --per_device_train_batch_size 8 --max_completion_length 4
    --learning_rate 0.01 --logging_steps 1 --save_strategy no --gradient_checkpointing false"""
    monkeypatch.setattr(sys, "argv", ["grpo.py", str(tmp_path / "base"), *flags.split()])
    trainer = runpy.run_path(str(EXAMPLE))["trainer"]
    assert list(trainer._logs["rewards"]["LogicReward"]) == [1, 0] * 4
    before = tiny.model(len(tokenizer)).lm_head.weight
    assert not torch.equal(trainer.model.lm_head.weight, before)


def test_beside_another_reward_a_failure_of_ours_has_no_advantage_in_trl(tmp_path, monkeypatch):
    tokenizer = tiny.tokenizer()
    texts = [PROOF, "Answer: True", PROOF.replace("Mara is insured.", "Insured, Mara is.")]
    generate = GRPOTrainer._generate_single_turn

    def written(self, *arguments):
        _, *others = generate(self, *arguments)
        return [tokenizer.encode(f"{text}<end>") for text in texts], *others

    def constant(completions, **_):
        return [1.0] * len(completions)

    monkeypatch.setattr(GRPOTrainer, "_generate_single_turn", written)
    sizes = {"num_generations": 3, "per_device_train_batch_size": 3, "max_completion_length": 4}
    config = GRPOConfig(
        str(tmp_path), use_cpu=True, bf16=False, max_steps=1, save_strategy="no", **sizes
    )
    rows = Dataset.from_list([row()]).map(with_prompt)
    with mock_openai(lambda _: (400, '{"error": {"message": "boom"}}')) as (url, _):
        rewards = [LogicReward(translator_url=url), constant]
        model = tiny.model(len(tokenizer))
        trainer = GRPOTrainer(model, rewards, config, rows, processing_class=tokenizer)
        trainer.train()
    assert list(trainer._logs["advantages"]) == pytest.approx([1, -1, 0], abs=0.001)


@pytest.mark.vllm
def test_a_server_audits_for_the_reward(server):
    """Each step is plain, since this model is a poor translator."""
    one = row("Mara is a worker.")
    text = "S4. From P3: Mara is a pilot.\nHm.\nS7. From P1, S4: Mara is a worker.\nAnswer: True"
    score = scored(text, LogicReward(server), one)
    assert credits(score) == ["restated", "unreadable", "proved"]
    assert score.steps == scored(text, one=one).steps
    assert LogicReward(server)(**columns(["Answer: True", ""], one)) == [0, 0]
    reasoned = "S1. From P1, P3: Since Mara is a pilot, Mara is a worker.\n\\[\n\\boxed{Yes}\n\\]"
    assert scored(reasoned, LogicReward(server), one).score == 1
    assert scored(RENTS.format("24 > 21."), LogicReward(server), RENTAL).score == 1
    assert scored(WORKED, LogicReward(server), MUFFINS).score == 1


@pytest.mark.vllm
def test_what_a_real_model_proposes_never_verifies_a_step(server):
    reward = LogicReward(translator_url=server, translator_model=MODEL, refine=True, repairs=0)
    score = scored("S1. From P3: Mara is rich.\nAnswer: True", reward, row("Mara is rich."))
    assert score.trace.steps[0].status in ("unsupported", "conditional")
    assert score.score == 0
