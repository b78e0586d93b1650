"""Against the installed vLLM's own grammar backend."""

import re
from functools import cache
from types import SimpleNamespace

import pytest
import xgrammar
from vllm.config import StructuredOutputsConfig
from vllm.v1.structured_output.backend_xgrammar import XgrammarBackend
from vllm.v1.structured_output.request import get_structured_output_key

from logictrack_vllm.audit.steps import BACKTRACK
from logictrack_vllm.runtime import backtrack
from tests.training import tiny

SPARE, STOP, SIZE = range(tiny.END + 1, tiny.END + 4)


@cache
def tokenizer():
    made = tiny.tokenizer("<spare>", "<stop>")
    made.max_token_id = STOP
    return made


def server(backend="auto", tokenizer=tokenizer):
    model = SimpleNamespace(
        get_vocab_size=lambda: SIZE,
        try_get_generation_config=lambda: {"eos_token_id": [tiny.END, STOP]},
        hf_config=SimpleNamespace(model_type="llama"),
    )
    config = SimpleNamespace(
        structured_outputs_config=StructuredOutputsConfig(backend=backend),
        model_config=model,
        speculative_config=None,
    )
    return SimpleNamespace(
        engine_client=SimpleNamespace(vllm_config=config),
        model_config=model,
        renderer=SimpleNamespace(get_tokenizer=tokenizer),
    )


def offered(regex, written):
    backend = XgrammarBackend(server().engine_client.vllm_config, tokenizer(), SIZE)
    key = get_structured_output_key(backtrack.constraint(regex, SPARE))
    grammar = backend.compile_grammar(*key[:2])
    assert grammar.accept_tokens("", tokenizer().encode(written))
    grammar.fill_bitmask(mask := xgrammar.allocate_token_bitmask(1, SIZE), 0)
    return {tokenizer().decode(id) for id in range(SIZE) if mask[0, id // 32] >> id % 32 & 1}


def test_a_grammar_offers_the_spare_token_where_backtrack_may_stand_and_never_its_spelling():
    regex = f"(a\n({BACKTRACK})?)+b"
    assert offered(regex, "") == {"a"}
    assert offered(regex, "a\n") == {"a", "b", "<spare>"}
    assert offered(regex, "a\n<spare>") == {"a", "b"}
    assert offered(regex, "a\n<spare>b") == {"<end>"}


@pytest.mark.parametrize("token", [None, SPARE])
def test_a_spare_token_is_accepted(token):
    backtrack.check(server(), token)


@pytest.mark.parametrize("token", [-1, SIZE, tiny.END, STOP])
def test_a_token_that_is_missing_or_ends_a_reply_is_refused(token):
    with pytest.raises(ValueError, match=f"no token {token} that could stand for"):
        backtrack.check(server(), token)


def test_another_backend_is_refused():
    with pytest.raises(ValueError, match="needs the structured-output backend xgrammar"):
        backtrack.check(server("guidance"), SPARE)


def test_a_token_that_vllm_would_silently_mask_is_refused():
    blanked = tiny.tokenizer("<spare>", "<stop>")
    blanked.max_token_id = STOP
    spellings = blanked.get_vocab()
    spellings[""] = spellings.pop("<spare>")
    blanked.get_vocab = lambda: spellings
    with pytest.raises(ValueError, match=re.escape(f"would never write {BACKTRACK}")):
        backtrack.check(server(tokenizer=lambda: blanked), SPARE)
