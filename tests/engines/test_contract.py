"""What the search relies on, asked of the scripted engine, of vLLM, and of vLLM over HTTP.

In this process vLLM has Mistral's tokenizer, and then SmolLM3's.
"""

import re
from contextlib import aclosing
from datetime import date

import pytest
import pytest_asyncio

from logictrack_kernels.arguments import KEY
from logictrack_vllm.adapters.aliases import Lineup
from logictrack_vllm.adapters.manifest import Tuning
from logictrack_vllm.audit.steps import BACKTRACK, Training
from logictrack_vllm.engines.local import LocalEngine, embedded
from logictrack_vllm.engines.remote import Endpoint, RemoteEngine, connect
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.search.engine import Piece, Thinking
from tests.random_models import MISTRAL_FLAGS, mistral_at, smollm3_at
from tests.scripted import Scripted
from tests.servers import BLOCK_SIZE, SMALL

pytestmark = [pytest.mark.vllm, pytest.mark.asyncio(loop_scope="module")]

TEXT = "Zoë naps at 5 € an hour 🙂\nShe wakes at noon\n"
GRAMMAR = TEXT.replace("\n", r"\n")
MESSAGES = [{"role": "user", "content": "Tell me about Zoë. " * 20}]
THINK = [{"role": "system", "content": "Write steps. /think"}, *MESSAGES]


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=["mistral", "smollm3"])
async def local(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    is_mistral = request.param == "mistral"
    flags = [mistral_at(folder), *MISTRAL_FLAGS] if is_mistral else [smollm3_at(folder)]
    async with embedded([*flags, *SMALL], temperature=1.0, hooked=True) as engine:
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


async def test_what_another_conversation_left_in_the_cache_is_not_told(local):
    theirs, ours = await local.open(MESSAGES), await local.open(MESSAGES)
    _, *pieces, _ = await decode(theirs, grammar=GRAMMAR * 4, max_tokens=300)
    first, *_ = await decode(ours, grammar="Yes")
    second, *_ = await decode(ours, tuple(pieces), grammar="Yes")
    assert (first.reused, second.reused) == (0, ours.prompt_tokens // BLOCK_SIZE * BLOCK_SIZE)


async def test_no_control_token_gets_into_a_sentence(local):
    (tag,) = {"[INST]", "<think>"} & local.template.controls
    token = local.template.tokenizer.convert_tokens_to_ids(tag)
    request = local.request.model_copy(update={"logit_bias": {str(token): 100}})
    conversation = await LocalEngine(local.chat, request).open(MESSAGES)
    _, *pieces = await decode(conversation, grammar=r"[^\n]" * 12, seed=0)
    assert len(text_of(pieces)) == 12
    assert not {each.token for each in pieces} & {*local.template.tags}


@pytest.fixture
def submitted(local, monkeypatch):
    """The token ids that vLLM is given."""
    prompts, generate = [], local.chat.engine_client.generate

    def listening(prompt, *args, **options):
        prompts.append(prompt["prompt_token_ids"])
        return generate(prompt, *args, **options)

    monkeypatch.setattr(local.chat.engine_client, "generate", listening)
    return prompts


async def test_a_trained_reasoner_gets_its_training_prompt_and_exact_feedback(local, submitted):
    asked = {"chat_template_kwargs": {"enable_thinking": True}, "reasoning_effort": "high"}
    request = local.request.model_copy(update=asked)
    engine = LocalEngine(local.chat, request, lineup=Lineup(tuning=Tuning(Training.STEPS)))
    conversation = await engine.open(THINK)
    await decode(conversation, (Piece("S1.\n"), Piece("Checker: no.\n")), grammar="Yes")
    prompt = local.template.prompt(THINK)
    assert submitted[0][: len(prompt)] == prompt
    reply = local.template.tokenizer.decode(submitted[0][len(prompt) :], skip_special_tokens=True)
    assert reply == "S1.\nChecker: no.\n"
    assert str(date.today()) not in engine.version


async def test_a_client_can_make_the_reasoner_think_and_never_a_helper(local, submitted):
    is_smollm3 = "<think>" in local.template.controls
    assert (await local.open(THINK)).thinking is (Thinking.MAYBE if is_smollm3 else Thinking.NO)
    helper = local.as_helper()
    conversation = await helper.open(THINK)
    assert (conversation.thinking, text_of(await decode(conversation))) == (Thinking.NO, TEXT)
    has_date = f"{date.today():%d %B %Y}" in local.template.tokenizer.decode(submitted[0])
    assert has_date == (str(date.today()) in helper.version) == is_smollm3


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
    # By their tokens: a random model also spells a line in bytes, which makes it another line.
    assert len(set(attempts)) == 4


async def test_a_clients_arguments_to_the_hook_do_not_reach_an_audit(local):
    request = local.request.model_copy(update={"vllm_xargs": {KEY: "not even JSON"}})
    conversation = await LocalEngine(local.chat, request).open(MESSAGES)
    assert text_of(await decode(conversation)) == TEXT


async def test_backtrack_is_one_token_both_ways_and_cannot_be_spelt_out(local):
    tokenizer = local.chat.renderer.get_tokenizer()
    token = local.template.tags[9]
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


async def test_a_full_context_is_a_cut_off(local):
    conversation = await local.open(MESSAGES)
    with pytest.raises(CutOff):
        await decode(conversation, (Piece(" word" * conversation.room),))
