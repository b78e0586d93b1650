"""What the search relies on, asked of the scripted engine, of vLLM, and of vLLM over HTTP."""

import re
from contextlib import aclosing

import pytest
import pytest_asyncio

from logictrack_kernels.arguments import KEY
from logictrack_vllm.adapters.aliases import Lineup
from logictrack_vllm.adapters.manifest import Tuning
from logictrack_vllm.audit.steps import BACKTRACK, Training
from logictrack_vllm.engines.local import LocalEngine, embedded
from logictrack_vllm.engines.remote import Endpoint, RemoteEngine, connect
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.runtime import backtrack
from logictrack_vllm.search.engine import Piece
from tests.scripted import Scripted
from tests.servers import BLOCK_SIZE, MODEL, SMALL

pytestmark = [pytest.mark.vllm, pytest.mark.asyncio(loop_scope="module")]

TEXT = "Zoë naps at 5 € an hour 🙂\nShe wakes at noon\n"
GRAMMAR = TEXT.replace("\n", r"\n")
MESSAGES = [{"role": "user", "content": "Tell me about Zoë. " * 20}]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def local():
    async with embedded([MODEL, *SMALL], temperature=1.0, hooked=True) as engine:
        yield engine


@pytest_asyncio.fixture(params=["scripted", "local", "remote"], loop_scope="module")
async def conversation(request, local, server):
    async with connect(f"{server}/v1", None, 60) as client:
        remote = RemoteEngine(Endpoint("reasoner", client, None))
        engine = {"scripted": Scripted(TEXT, TEXT), "local": local, "remote": remote}
        yield await engine[request.param].open(MESSAGES)


async def decode(conversation, reply=(), grammar=GRAMMAR, max_tokens=9999, seed=None):
    stream = conversation.generate(reply, grammar=grammar, max_tokens=max_tokens, seed=seed)
    return [item async for item in stream]


def text_of(items):
    return "".join(item.text for item in items if isinstance(item, Piece))


async def test_the_pieces_spell_the_grammar_with_no_end_token(conversation):
    assert text_of(await decode(conversation)) == TEXT


async def test_the_token_limit_raises_cut_off(conversation):
    with pytest.raises(CutOff):
        await decode(conversation, max_tokens=3)


async def test_a_conversation_goes_on_from_a_reply_that_was_aborted(conversation):
    kept = []
    stream = conversation.generate((), grammar=GRAMMAR, max_tokens=99, seed=None)
    async with aclosing(stream):
        while "\n" not in text_of(kept):
            kept += [item for item in [await anext(stream)] if isinstance(item, Piece)]
    assert text_of(await decode(conversation, (*kept, Piece("Again:\n")))) == TEXT


async def test_vllm_reuses_the_blocks_that_it_decoded(local):
    conversation = await local.open(MESSAGES)
    _, *pieces, _ = await decode(conversation, grammar=GRAMMAR * 4, max_tokens=300)
    prefill, *_ = await decode(conversation, tuple(pieces), grammar="Yes")
    assert prefill.reused + prefill.recomputed == conversation.prompt_tokens + len(pieces)
    assert prefill.recomputed <= BLOCK_SIZE < len(pieces)


async def test_vllm_repeats_a_seed(local):
    conversation = await local.open(MESSAGES)
    letters = "[a-z]" * 12
    texts = [text_of(await decode(conversation, grammar=letters, seed=n)) for n in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]
    assert re.fullmatch(letters, texts[0])


@pytest.mark.parametrize("temperature", [0, 0.7])
async def test_the_hook_has_each_line_written_once(local, temperature):
    conversation = await local.open(MESSAGES, temperature=temperature)
    attempts = []
    for seed in range(4):
        stream = conversation.generate(
            (), grammar=r"[12][12]\.\n", max_tokens=9, seed=seed, avoid=attempts
        )
        _, *pieces, _ = [item async for item in stream]
        attempts.append(tuple(pieces))
    assert sorted(map(text_of, attempts)) == ["11.\n", "12.\n", "21.\n", "22.\n"]


async def test_a_clients_arguments_to_the_hook_do_not_reach_an_audit(local):
    request = local.request.model_copy(update={"vllm_xargs": {KEY: "not even JSON"}})
    conversation = await LocalEngine(local.chat, request).open(MESSAGES)
    assert text_of(await decode(conversation)) == TEXT


async def test_backtrack_is_one_token_both_ways_and_cannot_be_spelt_out(local):
    tokenizer = local.chat.renderer.get_tokenizer()
    token = tokenizer.convert_tokens_to_ids("<filename>")
    request = local.request.model_copy(
        update={"logit_bias": {str(tokenizer.convert_tokens_to_ids("<")): 100}}
    )
    lineup = Lineup(tuning=Tuning(Training.BACKTRACKS, token))
    engine = LocalEngine(local.chat, request, lineup=lineup)
    assert (engine.training, engine.as_helper().training) == (Training.BACKTRACKS, Training.NONE)
    conversation = await engine.open(MESSAGES)
    prefill, *pieces = await decode(conversation, (Piece(BACKTRACK),), grammar=f"A{BACKTRACK}B")
    assert prefill.reused + prefill.recomputed == conversation.prompt_tokens + 1
    assert (text_of(pieces), pieces[1]) == (f"A{BACKTRACK}B", Piece(BACKTRACK, token))


async def test_a_backend_that_cannot_name_a_token_is_refused(local, monkeypatch):
    config = local.chat.engine_client.vllm_config.structured_outputs_config
    monkeypatch.setattr(config, "backend", "guidance")
    backtrack.check(local.chat, Tuning(Training.STEPS))
    with pytest.raises(ValueError, match="needs the structured-output backend xgrammar"):
        backtrack.check(local.chat, Tuning(Training.BACKTRACKS, 6))


async def test_a_full_context_is_a_cut_off(local):
    conversation = await local.open(MESSAGES)
    with pytest.raises(CutOff):
        await decode(conversation, (Piece(" word" * conversation.room),))
