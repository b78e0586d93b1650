"""Which token stands for `<backtrack>`, and what is scored around it."""

import pytest
import torch
from tokenizers import normalizers
from transformers import AutoTokenizer

from logictrack_training.backtrack import Backtrack, add_token, silence_twins, spare_token
from logictrack_training.examples import as_reply
from logictrack_training.tokens import UNSCORED, ChatEncoder, load_tokenizer
from tests.random_models import SMOLLM3
from tests.servers import MODEL
from tests.training import tiny

A, B, C = range(tiny.END + 1, tiny.END + 4)
ROWS = C + 5


@pytest.mark.parametrize("tied", [False, True])
def test_a_token_whose_row_stands_apart_has_a_meaning_and_is_not_spare(tied):
    """As with SmolLM3's `<|end_of_text|>`, Granite's `<fim_suffix>` and SmolLM2's `<filename>`."""
    tokenizer, model = tiny.tokenizer("<a>", "<b>", "<c>"), tiny.model(ROWS, tied=tied)
    rows = model.lm_head.weight.data
    rows[A:] += 1e-3 * torch.randn(ROWS - A, 32)  # SmolLM3's twins are 1.6% apart.
    assert spare_token(model, tokenizer) == C
    rows[C] = 3 * rows[0]
    assert spare_token(model, tokenizer) == B
    rows[A] = rows[B] = rows[1]  # Copies of a trained row.
    assert spare_token(model, tokenizer) is None


def test_a_token_that_was_only_ever_read_is_not_spare():
    tokenizer, model = tiny.tokenizer("<a>", "<header>"), tiny.model(ROWS)
    model.get_input_embeddings().weight.data[B] = torch.randn(32)
    assert spare_token(model, tokenizer) == A


@pytest.mark.parametrize("job", ["<tool>", "<stop>", "<think>"])
def test_neither_a_token_that_has_a_job_nor_its_twin_is_spare(job):
    tokenizer, model = tiny.tokenizer("<a>", job), tiny.model(ROWS)
    tokenizer.chat_template += "{% if tools %}<tool>{% endif %}"
    model.generation_config.eos_token_id = [tiny.END, *[B] * (job == "<stop>")]
    assert spare_token(model, tokenizer) is None


def test_silencing_leaves_the_token_no_twin_and_changes_no_other_row():
    model = tiny.model(ROWS)
    rows, before = model.lm_head.weight.data, model.lm_head.weight.data.clone()
    silence_twins(model, A)
    assert (rows != before).any(dim=1).nonzero().flatten().tolist() == list(range(B, ROWS))
    torch.testing.assert_close(rows[B], before.mean(0))


@pytest.mark.vllm
def test_the_test_models_spare_token_is_one_that_it_never_saw():
    token = AutoTokenizer.from_pretrained(MODEL).convert_tokens_to_ids("<empty_output>")
    assert Backtrack.of(MODEL) == Backtrack(token, added=False) == Backtrack(16, added=False)


def test_an_added_token_has_the_same_rows_each_time():
    first, second = tiny.model(A), tiny.model(A)
    assert add_token(first, tiny.tokenizer()) == add_token(second, tiny.tokenizer()) == A
    torch.testing.assert_close(first.state_dict(), second.state_dict())


def test_an_added_token_is_found_by_a_tokenizer_that_puts_a_space_first():
    tokenizer = tiny.tokenizer()
    tokenizer.backend_tokenizer.normalizer = normalizers.Prepend("▁")
    assert add_token(tiny.model(A), tokenizer) in tokenizer.encode("a\n<backtrack>b")


@pytest.mark.parametrize(
    ("reply", "masked"),
    [
        ("bad\n<a>one\nend", "<a>one\nend"),
        ("one\nbäd 高\n<a>two\nbad\n<a>end", "one\n<a>two\n<a>end"),
        ("bad\n<a>worse\n<a>one\nend", "<a><a>one\nend"),
        ("one\nend", "one\nend"),
    ],
)
@pytest.mark.parametrize("mask", [False, True])
def test_the_token_is_always_scored_and_the_prompt_never(reply, masked, mask):
    tokenizer = tiny.tokenizer("<a>")
    example = {
        "prompt": [{"role": "user", "content": "why\n<a>not"}],
        "completion": [{"role": "assistant", "content": reply.replace("<a>", "<backtrack>")}],
    }
    row = ChatEncoder(tokenizer, A).labelled(example, mask_wrong_steps=mask)
    scored = [label for label in row["labels"] if label != UNSCORED]
    assert scored == tokenizer.encode(f"{masked if mask else reply}<end>")
    assert tokenizer.decode(row["input_ids"]).endswith(f"assistant:{reply}<end>")
    pairs = zip(row["input_ids"], row["labels"], strict=True)
    assert all(label in (token, UNSCORED) for token, label in pairs)


def test_smollm3_is_trained_with_no_thinking_and_a_date_that_does_not_move():
    tokenizer = load_tokenizer(SMOLLM3)
    prompt = [{"role": "system", "content": "Be brief. /think"}, {"role": "user", "content": "?"}]
    row = ChatEncoder(tokenizer).labelled({"prompt": prompt, "completion": as_reply("S1.\nYes")})
    text = tokenizer.decode(row["input_ids"])
    assert "Today Date: 01 January 2026\nReasoning Mode: /no_think" in text
    assert text.endswith("assistant\n<think>\n\n</think>\nS1.\nYes<|im_end|>")
    assert tokenizer.decode([each for each in row["labels"] if each >= 0]) == "S1.\nYes<|im_end|>"


def test_a_mistral_learns_no_space_that_its_grammar_would_forbid(tmp_path):
    tokenizer = load_tokenizer(tiny.mistral_at(tmp_path / "mistral"))
    reply = ChatEncoder(tokenizer, 750).reply(as_reply("S1\n<backtrack>S1"))
    tokens = ["S", "1", "<0x0A>", "[control_748]", "S", "1", "</s>"]
    assert tokenizer.convert_ids_to_tokens(reply) == tokens
