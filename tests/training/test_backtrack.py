"""Which token stands for `<backtrack>`, and what is scored around it."""

import pytest
import torch
from tokenizers import normalizers

from logictrack_training.lora.backtrack import Backtrack, add_token, spare_token
from logictrack_training.lora.tokens import UNSCORED, tokenized
from tests.servers import MODEL
from tests.training import tiny

A, B, C = range(tiny.END + 1, tiny.END + 4)


def test_the_spare_token_is_one_that_the_weights_tell_apart():
    tokenizer, model = tiny.tokenizer("<a>", "<b>", "<c>"), tiny.model(C + 1)
    rows = model.lm_head.weight.data
    rows[A] = rows[C] + 1e-3
    assert spare_token(model, tokenizer) == B
    rows[B] = rows[0]
    assert spare_token(model, tokenizer) is None


def test_a_token_that_has_a_job_is_not_spare():
    tokenizer, model = tiny.tokenizer("<tool>", "<stop>", "<think>"), tiny.model(C + 1)
    tokenizer.chat_template += "{% if tools %}<tool>{% endif %}"
    model.generation_config.eos_token_id = [tiny.END, B]
    assert spare_token(model, tokenizer) is None


@pytest.mark.vllm
def test_the_test_models_spare_token_is_not_one_of_those_that_share_a_row():
    assert Backtrack.of(MODEL) == Backtrack(6, added=False)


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
    (row,) = tokenized([example], tokenizer, A, mask_wrong_steps=mask)
    scored = [label for label in row["labels"] if label != UNSCORED]
    assert scored == tokenizer.encode(f"{masked if mask else reply}<end>")
    assert tokenizer.decode(row["input_ids"]).endswith(f"assistant:{reply}<end>")
    pairs = zip(row["input_ids"], row["labels"], strict=True)
    assert all(label in (token, UNSCORED) for token, label in pairs)
