"""`logictrack train grpo` on a tiny random model, which reads one byte a token.

It could never write a step, so its rollouts are dictated. The audit, TRL and the updates are real.
"""

import json
from itertools import cycle
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer
from trl.trainer.grpo_trainer import GRPOTrainer

from logictrack_training.advantages import Decoded, Episode, GradedLine, advantages, graded_lines
from logictrack_training.grpo import ProofTrainer
from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.audit.actions.grades import ActionGrade, Criterion, Fault
from logictrack_vllm.audit.actions.rules import Inference
from logictrack_vllm.cli.main import main
from logictrack_vllm.rewards import LogicReward, Span
from tests.rewards import chains
from tests.servers import MODEL
from tests.training import test_sft, tiny

PREMISES = {
    "Every pilot is a worker.": "forall x. pilot(x) -> worker(x)",
    "Every worker is insured.": "forall x. worker(x) -> insured(x)",
    "Mara is a pilot.": "pilot(mara)",
    "Tom is a pilot.": "pilot(tom)",
}
ROW = {"premises": list(PREMISES), "claim": "Mara is insured.", "answer": "True"}
LOGIC = {"premises_logic": list(PREMISES.values()), "claim_logic": "insured(mara)"}
RECIPE = """rollouts = 2
batch = 2
device_batch = 1
learning_rate = 0.01
warmup = 0
max_tokens = 200
checkpoint_steps = 1
"""

WORKER = "S1. From P1, P3: Mara is a worker.\n"
IDLE = "S2. From P1, P4: Tom is a worker.\n"
INSURED = "S3. From P2, S1: Mara is insured.\n"
RIGHT = [WORKER, IDLE, INSURED, "Answer: True"]
WRONG = [WORKER, IDLE, "S3. From S1: Mara is not insured.\n", "Answer: False"]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("start"))
        test_sft.base()
        Path("tiny.toml").write_text(test_sft.RECIPE)
        test_sft.save("set.jsonl", *[test_sft.row("Answer: True")] * 4)
        assert test_sft.train() == 0
        return Path("out").resolve()


@pytest.fixture
def grpo(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def grpo(recipe="", row=ROW | LOGIC, flags=()):
        Path("tiny.toml").write_text(RECIPE + recipe)
        Path("mine.jsonl").write_text(json.dumps(row))
        command = ["train", "grpo", "mine.jsonl", "--from", str(start), "--recipe", "tiny.toml"]
        return main([*command, "--out", "out", *flags])

    return grpo


@pytest.fixture
def dictate(monkeypatch):
    """Gives, for each rollout, the advantages that TRL's loss got on each line's tokens."""

    def dictate(*rollouts):
        texts, seen, loss = cycle(map("".join, rollouts)), {}, GRPOTrainer._compute_loss

        def generate(self, prompts, *_):
            return [[*self._tokenizer.encode(next(texts)), tiny.END] for _ in prompts], None, None

        def spy(self, model, inputs):
            (ids,), (values,) = inputs["completion_ids"], inputs["advantages"].tolist()
            lines = self._tokenizer.decode(ids, skip_special_tokens=True).splitlines(keepends=True)
            tokens = iter(values)
            seen[tuple(lines)] = [{next(tokens) for _ in line} for line in lines]
            return loss(self, model, inputs)

        monkeypatch.setattr(ProofTrainer, "_generate_single_turn", generate)
        monkeypatch.setattr(GRPOTrainer, "_compute_loss", spy)
        return lambda: [[only for (only,) in seen[tuple(each)]] for each in rollouts]

    return dictate


def signs(values):
    return "".join("+" if value > 0 else "-" if value < 0 else "0" for value in values)


def test_tokens_outside_the_closure_get_no_outcome_advantage(grpo, dictate):
    found = dictate(RIGHT, WRONG)
    assert grpo("step_weight = 0") == 0
    assert [signs(lines) for lines in found()] == ["+0++", "-0--"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        # The solver does the citing, so citing the idle step does not get it in.
        ([WORKER, IDLE, "S3. From P2, S1, S2: Mara is insured.\n", "Answer: True"], "+0++"),
        ([WORKER, IDLE, "Answer: True"], "000"),
        ([WORKER, "Let me see.\n", "S2. From S1: Mara is insured.\n", "Answer: True"], "+00+"),
    ],
)
def test_a_right_answer_pays_for_no_padding_guess_or_miscited_step(grpo, dictate, lines, expected):
    found = dictate(lines, WRONG)
    assert grpo("step_weight = 0") == 0
    assert signs(found()[0]) == expected


def test_each_step_gets_its_own_checks_on_its_own_tokens_whatever_the_answer(grpo, dictate):
    again = [WORKER, "S2. From P3: Mara is a pilot.\n", "Hm.\n", INSURED, "Answer: True"]
    found = dictate(again, WRONG)
    assert grpo("outcome_weight = 0") == 0
    assert [signs(lines) for lines in found()] == ["+--+0", "00-0"]


def test_a_run_moves_the_adapter_resumes_and_says_where_it_began(
    grpo, dictate, start, monkeypatch, capsys
):
    dictate(RIGHT, WRONG)
    report = ProofTrainer._report

    def interrupted(self, *given):
        if self.state.global_step:
            raise KeyboardInterrupt
        report(self, *given)

    assert grpo("epochs = 2", flags=["--out", "whole"]) == 0
    with monkeypatch.context() as patch:
        patch.setattr(ProofTrainer, "_report", interrupted)
        assert grpo("epochs = 2") == 130
    assert grpo("epochs = 2") == 0
    assert "step 1/2: resuming" in capsys.readouterr().err
    before, whole, resumed = (
        load_file(Path(each, "adapter_model.safetensors")) for each in (start, "whole", "out")
    )
    assert all(not torch.equal(before[name], whole[name]) for name in before)
    torch.testing.assert_close(resumed, whole, atol=1e-3, rtol=0)
    manifest = Manifest.read(Path("out"))
    assert (manifest.role, manifest.steps, bool(manifest.started_from)) == ("reasoner", 1, True)


def test_rollouts_that_the_model_really_samples_are_trained_on_without_fault(
    grpo, any_device, capfd
):
    assert grpo() == 0
    assert "rollouts: 0% right" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"row": ROW}, "no row has formulas"),
        ({"recipe": "step_weight = 0\noutcome_weight = 0"}, "nothing is learnt"),
        ({"flags": ["--from", "."]}, "not an adapter that training finished"),
        (
            {"row": ROW | LOGIC | {"premises": [f"{'Oh ' * 170}{each}" for each in PREMISES]}},
            "the model takes",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(grpo, capsys, given, cause):
    assert (grpo(**given), cause in capsys.readouterr().err) == (2, True)


def gains(*texts):
    """Each line's two advantages, in a group with an honest proof and a wrong answer."""
    attempts = []
    for text in (*texts, chains.PROOF, "S1. From P3: Mara is not insured.\nAnswer: False"):
        places = tuple(range(len(text)))
        lines = graded_lines(Decoded(text, places, places, len(text)), chains.scored(text))
        attempts.append(Episode(lines, 1 if text.endswith("True") else -1))
    found = advantages(attempts, len(attempts))
    return [[(each.step, each.outcome) for each in lines] for lines in found]


def test_a_disputed_reading_gives_no_line_an_advantage():
    with chains.reading_model("ASK 6 | Is Mara insured? | insured(mara)", "No") as settings:
        score = chains.scored(chains.PROOF, LogicReward(**settings), chains.row(reviewed=False))
    places = tuple(range(len(chains.PROOF)))
    assert score.trace.is_disputed
    assert not graded_lines(Decoded(chains.PROOF, places, places, len(places)), score)


@pytest.mark.parametrize(("right", "has_lines"), [(["True"], True), (["False", "Unknown"], False)])
def test_nor_does_a_models_reading_that_the_label_disputes(right, has_lines):
    with chains.reading_model("ASK 6 | Is Mara insured? | insured(mara)", "Yes") as settings:
        score = chains.scored(chains.PROOF, LogicReward(**settings), chains.row(reviewed=False))
    places = tuple(range(len(chains.PROOF)))
    decoded = Decoded(chains.PROOF, places, places, len(places))
    assert bool(graded_lines(decoded, score, right)) == has_lines


PADDING = "S8. From P3, P4: Mara is an adult.\nS9. From S8, P5: Mara is a voter.\n"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("", "0"),
        (PADDING, "000"),
        ("S1. Open: Mara is a cook.\n", "00"),
        (f"{WORKER}S2. From S1, P2, assuming Mara is insured.: Mara is insured.\n", "0-0"),
        (f"{WORKER}S2. From S1, P2, assuming Mara is not a pilot.: Mara is insured.\n", "0-0"),
    ],
)
def test_a_right_answer_with_no_proof_gains_nothing(steps, expected):
    by_checks, by_outcome = zip(*gains(f"{steps}Answer: True")[0], strict=True)
    assert (signs(by_checks), any(by_outcome)) == (expected, False)


@pytest.mark.parametrize("idle", [PADDING, "S8. Open: Mara is a cook.\n"])
def test_padding_makes_a_proof_worth_less(idle):
    padded, honest, _ = gains(idle + chains.PROOF)
    assert padded[-3:] == honest
    assert all(step < 0 == outcome for step, outcome in padded[:-3])


def test_with_no_proof_in_a_batch_trying_costs_no_more_than_silence():
    valid = GradedLine((0,), ActionGrade("S", Inference.MODUS_PONENS), supports=False, sound=False)
    (found,) = advantages([Episode([valid, line(None, Fault(Criterion.SCHEMA, ""))], 0)], group=1)
    assert [each.step for each in found] == [0, 0]


def line(rule, fault=None, *, supports=False):
    return GradedLine((0,), ActionGrade("S", rule, fault), supports, sound=not fault)


def test_a_step_is_compared_with_others_of_its_rule():
    wrong = Fault(Criterion.SEMANTICS, "")
    easy, hard = Inference.MODUS_PONENS, Inference.MODUS_TOLLENS
    lines = [line(easy)] * 4 + [line(hard), *[line(hard, wrong)] * 3]
    (found,) = advantages([Episode(lines, 0)], group=1)
    overall = (5 + 0.3) / 8
    easy_mean, hard_mean = (4 + 4 * overall) / 8, (1.3 + 4 * overall) / 8
    credit = 4 * (1 - easy_mean) + 1 - hard_mean
    expected = [1 - easy_mean, 1 - hard_mean, max(0.1 - hard_mean, -credit / 3)]
    assert [each.step for each in found[3:6]] == pytest.approx(expected)


def test_blame_is_capped_at_a_groups_credit_and_our_own_failure_costs_nothing():
    good = line(Inference.MODUS_PONENS, supports=True)
    unjudged = line(
        Inference.MODUS_PONENS, Fault(Criterion.SEMANTICS, "", ours=True), supports=True
    )
    right, wrong = advantages([Episode([good], 1), Episode([good] * 4 + [unjudged], -1)], group=2)
    assert [each.outcome for each in right + wrong] == [1, -0.25, -0.25, -0.25, -0.25, 0]
    assert wrong[-1].step == 0


def test_lines_find_their_tokens_past_split_characters_and_silent_tokens():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    first, second = tokenizer.encode("Zoë is 𝔸.\n"), tokenizer.encode("Answer: True")
    decoded = Decoded.of([*first, 6, *second, 2], tokenizer, ends=[2], silent=[6])
    assert (decoded.text, decoded.end) == ("Zoë is 𝔸.\nAnswer: True", len(first + second) + 1)
    assert decoded.tokens(Span(0, 10)) == tuple(range(len(first)))
    assert decoded.tokens(Span(10, 22)) == tuple(range(len(first) + 1, decoded.end))
