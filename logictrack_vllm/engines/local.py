"""vLLM in this process. Its chat handler renders the prompt; from then on we submit token ids."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from datetime import date
from functools import cache, cached_property
from hashlib import sha256
from itertools import repeat, takewhile

from fastapi import Request
from jinja2 import TemplateError
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.entrypoints.serve.engine.protocol import ErrorResponse
from vllm.entrypoints.serve.exception_handling.error_response import create_error_response
from vllm.exceptions import VLLMError
from vllm.inputs import tokens_input
from vllm.logprobs import Logprob
from vllm.outputs import RequestOutput
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.tokenizers import TokenizerLike
from vllm.tokenizers.detokenizer_utils import detokenize_incrementally
from vllm.utils import random_uuid

from logictrack_vllm.adapters.aliases import Aliases, Lineup
from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.adapters.manifest import Tuning
from logictrack_vllm.adapters.register import FIRST_ID
from logictrack_vllm.audit.steps import BACKTRACK, Training
from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.reading.model import CutOff, Ebnf, EngineError, Message
from logictrack_vllm.runtime import hook, internals, releases
from logictrack_vllm.runtime.backtrack import constraint
from logictrack_vllm.runtime.launch import parse_flags, started
from logictrack_vllm.runtime.template import Template
from logictrack_vllm.runtime.weights import fingerprint, identity
from logictrack_vllm.search.decoder import CLOSING
from logictrack_vllm.search.engine import THINK_END, THINK_START, Piece, Prefill, Reply, Thinking
from logictrack_vllm.settings import MAX_BIASES

# The search applies these to the whole answer, so one submission must not.
_LEFT_TO_THE_SEARCH = {
    "n": 1,
    "stop": [],
    "stop_token_ids": [],
    "max_tokens": None,
    "max_completion_tokens": None,
    "stream_interval": None,
}
_BASE_MODEL = Lineup()
# Under these backends the reader writes unconstrained, as a remote one does.
_REGULAR_ONLY = ("outlines", "lm-format-enforcer")


class LocalEngine:
    """`request` supplies sampling, template options, the cache salt and any adapter of vLLM's own.

    `lineup` has our adapters, which the caller holds for as long as it uses this engine.
    """

    def __init__(
        self,
        chat: OpenAIServingChat,
        request: ChatCompletionRequest,
        http: Request | None = None,
        lineup: Lineup = _BASE_MODEL,
    ) -> None:
        self.chat = chat
        reasoner = lineup.reasoner
        self.adapter = reasoner.lora if reasoner else internals.lora_of(chat, request)
        self.tuning = lineup.tuning
        self._translator = lineup.translator
        self._reads_with: str | None = None
        self.request = request.model_copy(update=_LEFT_TO_THE_SEARCH | {"stream": True})
        self.priority = internals.priority_of(chat, request, http)
        self.rank = internals.asked_rank(chat, http)
        self._is_trained = self.training is not Training.NONE
        self._is_helper = False

    @property
    def template(self) -> Template:
        return Template.of(self.chat.renderer.get_tokenizer(), releases.chat_template(self.chat))

    @property
    def training(self) -> Training:
        return self.tuning.training

    @property
    def version(self) -> str:
        """A template that prints the date makes each day's prompts, and replies, different."""
        name = f"{self.chat.models.model_name(self.adapter)} ({self.weights})"
        is_dated = self.template.is_dated and not self._is_trained
        return f"{name} on {date.today()}" if is_dated else name

    @property
    def weights(self) -> str:
        """A hash of the model's, and of an adapter's of vLLM's own. Ours have it in their names."""
        config = self.chat.model_config
        parts = fingerprint(config.model, config.revision, config.quantization)
        if self.adapter and self.adapter.lora_int_id < FIRST_ID:
            parts += fingerprint(self.adapter.lora_path)
        return sha256(parts.encode()).hexdigest()[:16]

    async def identity(self) -> Identity:
        config = self.chat.model_config
        base = await asyncio.to_thread(identity, config.model, config.revision, config.quantization)
        return base.reading_with(self._reads_with) if self._reads_with else base

    def as_helper(self) -> "LocalEngine":
        """The base model as translator and judge: deaf to the client's sampling."""
        request = ChatCompletionRequest(
            messages=[],
            temperature=0,
            top_p=1,
            top_k=0,
            min_p=0,
            repetition_penalty=1,
            cache_salt=self.request.cache_salt,
            priority=self.priority,
        )
        helper = LocalEngine(self.chat, request)
        helper.rank, helper._is_helper = self.rank, True
        return helper

    def as_translator(self, *, reads: bool) -> "LocalEngine | None":
        """Through the translator's adapter, if that is of this kind."""
        if self._translator is None or self._translator.tuning.reads != reads:
            return None
        helper = self.as_helper()
        helper.adapter, helper._is_trained = self._translator.lora, True
        helper._reads_with = self._translator.name if reads else None
        return helper

    async def open(
        self, messages: Sequence[Message], *, temperature: float | None = None
    ) -> "LocalConversation":
        may_think = not (self._is_helper or self._is_trained)
        plain = self.template.messages(messages, switches=may_think)
        request = self.request.model_copy(update={"messages": plain})
        if not may_think:
            request.chat_template_kwargs = self.template.no_thinking
        if temperature is not None:
            request.temperature = temperature
        with _failures():
            if self._is_trained and self.template.is_dated:  # vLLM would print today's date.
                ids = await asyncio.to_thread(self.template.prompt, messages)
                return LocalConversation(self, request, ids)
            rendered = await self.chat.render_chat_request(request)
            if isinstance(rendered, ErrorResponse):
                raise _failure(rendered)
            _, (prompt,) = rendered
            return LocalConversation(self, request, internals.token_ids(self.chat, prompt))


class LocalConversation:
    def __init__(
        self, engine: LocalEngine, request: ChatCompletionRequest, prompt: list[int]
    ) -> None:
        self.prompt_tokens = len(prompt)
        self.room = engine.chat.model_config.max_model_len - len(prompt)
        self._engine = engine
        self._request = request
        self._prompt = prompt
        self._backtrack = engine.tuning.backtrack
        self._template = engine.template
        self._tokenizer = self._template.tokenizer
        self._submitted: list[list[int]] = []

    @cached_property
    def thinking(self) -> Thinking:
        ending = self._tokenizer.decode(self._prompt[-8:], skip_special_tokens=False).rstrip()
        if ending.endswith(THINK_START):
            return Thinking.STARTED
        has_token = len(self._template.encode(THINK_START)) == 1
        return Thinking.MAYBE if has_token and not ending.endswith(THINK_END) else Thinking.NO

    async def generate(
        self,
        reply: Reply,
        *,
        grammar: str | None,
        max_tokens: int,
        seed: int | None,
        avoid: Sequence[Reply] | None = None,
    ) -> AsyncGenerator[Prefill | Piece]:
        written = [token for piece in reply for token in self._ids(piece)]
        ids, room = self._prompt + written, self.room - len(written)
        if room <= 0:
            raise CutOff("the model's context is full")
        speller, own = _Speller(self._tokenizer, ids, self._backtrack), self._own_cache(written)
        with _failures():
            outputs = self._submit(ids, self._params(grammar, min(max_tokens, room), seed, avoid))
            async with aclosing(outputs):
                async for output in outputs:
                    if not speller.started:
                        reused = min(output.num_cached_tokens or 0, own)
                        self._submitted.append(written)
                        yield Prefill(reused, len(ids) - reused)
                    written += output.outputs[0].token_ids
                    for piece in _pieces(output, speller):
                        yield piece

    def _own_cache(self, written: list[int]) -> int:
        """What this conversation has put in the KV cache. More would tell of another client's.

        The last token that was decoded has no entry yet.
        """
        if not self._submitted:
            return 0
        shared = self.prompt_tokens + max(_common(written, each[:-1]) for each in self._submitted)
        return shared - shared % self._engine.chat.engine_client.vllm_config.cache_config.block_size

    def _params(
        self, grammar: str | None, max_tokens: int, seed: int | None, avoid: Sequence[Reply] | None
    ) -> SamplingParams:
        chat = self._engine.chat
        params = self._request.to_sampling_params(max_tokens, chat.default_sampling_params)
        params.seed = seed
        params.detokenize = False
        params.structured_outputs = self._constraint(grammar) if grammar else None
        if grammar:
            params.logit_bias = self._without_tags(params.logit_bias or {}) or None
        if hook.is_loaded(chat.model_config):
            hook.avoid(params, avoid)
        return params

    def _without_tags(self, bias: dict[int, float]) -> dict[int, float]:
        """xgrammar takes `[INST]` or `<think>` for text, and would let it into a sentence."""
        banned = [each for each in _tags(self._engine.chat) if each != self._backtrack]
        return bias | dict.fromkeys(banned[: max(MAX_BIASES - len(bias), 0)], -100.0)

    def _constraint(self, grammar: str) -> StructuredOutputsParams | None:
        if not isinstance(grammar, Ebnf):
            return constraint(grammar, self._backtrack)
        config = self._engine.chat.engine_client.vllm_config.structured_outputs_config
        return None if config.backend in _REGULAR_ONLY else StructuredOutputsParams(grammar=grammar)

    def _submit(self, ids: list[int], params: SamplingParams) -> AsyncGenerator[RequestOutput]:
        engine = self._engine
        return engine.chat.engine_client.generate(
            tokens_input(ids, cache_salt=engine.request.cache_salt),
            params,
            f"logictrack-{random_uuid()}",
            lora_request=engine.adapter,
            priority=engine.priority,
            data_parallel_rank=engine.rank,
            # Otherwise a reasoning parser would hold the grammar back until `</think>`.
            reasoning_ended=True,
        )

    def _ids(self, piece: Piece) -> list[int]:
        if piece.token is not None:
            return [piece.token]
        if piece.text == BACKTRACK and self._backtrack is not None:
            return [self._backtrack]
        text = piece.text if piece == CLOSING else self._template.defused(piece.text)
        return self._template.encode(text)


@cache
def _tags(chat: OpenAIServingChat) -> list[int]:
    """Those that end no turn. Beside speculative decoding, vLLM refuses any bias."""
    if chat.engine_client.vllm_config.speculative_config:
        return []
    template = Template.of(chat.renderer.get_tokenizer(), releases.chat_template(chat))
    listed = chat.model_config.try_get_generation_config().get("eos_token_id") or []
    ends = {template.tokenizer.eos_token_id, *([listed] if isinstance(listed, int) else listed)}
    size = chat.model_config.get_vocab_size()
    return [each for each in template.tags if each not in ends and each < size]


def _common(one: list[int], other: list[int]) -> int:
    return sum(takewhile(bool, map(int.__eq__, one, other)))


class _Speller:
    """Gives each token its own text, where vLLM's output may merge several tokens into one."""

    def __init__(self, tokenizer: TokenizerLike, prompt: list[int], backtrack: int | None) -> None:
        self._backtrack = backtrack
        self._tokenizer = tokenizer
        self._ids = list(prompt)
        self._tokens: list[str] = []
        self._start = self._read = 0

    @property
    def started(self) -> bool:
        return bool(self._tokens)

    def spell(self, token: int, top: Mapping[int, Logprob] | None) -> Piece:
        self._ids.append(token)
        tokens, text, self._start, self._read = detokenize_incrementally(
            self._tokenizer, self._ids, self._tokens or None, self._start, self._read
        )
        self._tokens += tokens
        return Piece(BACKTRACK if token == self._backtrack else text, token, hook.odds(top))


def _pieces(output: RequestOutput, speller: _Speller) -> Iterator[Piece]:
    (completion,) = output.outputs
    tops = completion.logprobs or repeat(None)
    if completion.finish_reason == "stop":
        yield from map(speller.spell, completion.token_ids[:-1], tops)
        yield Piece("")  # The end-of-turn token counts, but must never be resubmitted.
        return
    yield from map(speller.spell, completion.token_ids, tops)
    if completion.finish_reason == "length":
        raise CutOff("the reply reached its token limit")
    if completion.finish_reason:
        raise EngineError(f"vLLM ended the request: {completion.finish_reason}", 503)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (VLLMError, ValueError, TemplateError) as error:
        raise _failure(create_error_response(error)) from error


def _failure(response: ErrorResponse) -> EngineError:
    return EngineError(response.error.message, response.error.code)


@asynccontextmanager
async def embedded(
    flags: Sequence[str],
    temperature: float,
    adapters: Sequence[Adapter] = (),
    hooked: bool = False,
) -> AsyncIterator[LocalEngine]:
    args = parse_flags(flags, adapters, hooked=hooked)
    Tuning.of_model(args.model)  # To refuse an outdated export before it has loaded.
    async with started(args) as chat:
        aliases = await Aliases.start(chat, args.model, adapters)
        request = ChatCompletionRequest(messages=[], temperature=temperature)
        yield LocalEngine(chat, request, lineup=aliases.lineup(None))
