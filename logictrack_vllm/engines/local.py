"""vLLM in this process. Its chat handler renders the prompt; from then on we submit token ids."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Container, Iterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager
from functools import cache, cached_property
from hashlib import sha256
from itertools import repeat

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
from logictrack_vllm.runtime import hook
from logictrack_vllm.runtime.backtrack import constraint
from logictrack_vllm.runtime.launch import parse_flags, started
from logictrack_vllm.runtime.weights import fingerprint, identity
from logictrack_vllm.search.decoder import CLOSING
from logictrack_vllm.search.engine import THINK_END, THINK_START, Piece, Prefill, Reply, Thinking

# It takes only the opening bracket, since one tag may lie inside another.
_TAG = re.compile(r"(?=(<[^<>\s]+>|\[[^\[\]\s]+\])).")


@cache
def control_tokens(tokenizer: TokenizerLike) -> frozenset[str]:
    return frozenset({*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens})


def defused(text: str, tokens: Container[str]) -> str:
    """`<|im_end|>` becomes `< |im_end|>`."""
    return _TAG.sub(lambda start: f"{start[0]} " if start[1] in tokens else start[0], text)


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
        self.adapter = reasoner.lora if reasoner else chat._maybe_get_adapters(request)
        self.tuning = lineup.tuning
        self._translator = lineup.translator
        self._reads_with: str | None = None
        self.request = request.model_copy(update=_LEFT_TO_THE_SEARCH | {"stream": True})
        if self.training is not Training.NONE:  # Its examples were rendered so.
            options = request.chat_template_kwargs or {}
            self.request.chat_template_kwargs = options | {"enable_thinking": False}
        self.priority = chat._get_priority(request, http)
        self.rank = chat._get_data_parallel_rank(http)

    @property
    def training(self) -> Training:
        return self.tuning.training

    @property
    def version(self) -> str:
        return f"{self.chat.models.model_name(self.adapter)} ({self.weights})"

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
            chat_template_kwargs={"enable_thinking": False},
            cache_salt=self.request.cache_salt,
            priority=self.priority,
        )
        helper = LocalEngine(self.chat, request)
        helper.rank = self.rank
        return helper

    def as_translator(self, *, reads: bool) -> "LocalEngine | None":
        """Through the translator's adapter, if that is of this kind."""
        if self._translator is None or self._translator.tuning.reads != reads:
            return None
        helper = self.as_helper()
        helper.adapter = self._translator.lora
        helper._reads_with = self._translator.name if reads else None
        return helper

    async def open(
        self, messages: Sequence[Message], *, temperature: float | None = None
    ) -> "LocalConversation":
        controls = control_tokens(self.chat.renderer.get_tokenizer())
        plain = [{**each, "content": defused(each["content"], controls)} for each in messages]
        request = self.request.model_copy(update={"messages": plain})
        if temperature is not None:
            request.temperature = temperature
        with _failures():
            rendered = await self.chat.render_chat_request(request)
            if isinstance(rendered, ErrorResponse):
                raise _failure(rendered)
            _, (prompt,) = rendered
            ids = self.chat._extract_prompt_components(prompt).token_ids
            return LocalConversation(self, request, ids)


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
        self._tokenizer = engine.chat.renderer.get_tokenizer()

    @cached_property
    def thinking(self) -> Thinking:
        ending = self._tokenizer.decode(self._prompt[-8:], skip_special_tokens=False).rstrip()
        if ending.endswith(THINK_START):
            return Thinking.STARTED
        has_token = len(self._encode(THINK_START)) == 1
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
        ids = self._prompt + [token for piece in reply for token in self._ids(piece)]
        room = self.room - (len(ids) - self.prompt_tokens)
        if room <= 0:
            raise CutOff("the model's context is full")
        speller = _Speller(self._tokenizer, ids, self._backtrack)
        with _failures():
            outputs = self._submit(ids, self._params(grammar, min(max_tokens, room), seed, avoid))
            async with aclosing(outputs):
                async for output in outputs:
                    if not speller.started:
                        reused = output.num_cached_tokens or 0
                        yield Prefill(reused, len(ids) - reused)
                    for piece in _pieces(output, speller):
                        yield piece

    def _params(
        self, grammar: str | None, max_tokens: int, seed: int | None, avoid: Sequence[Reply] | None
    ) -> SamplingParams:
        chat = self._engine.chat
        params = self._request.to_sampling_params(max_tokens, chat.default_sampling_params)
        params.seed = seed
        params.detokenize = False
        params.structured_outputs = self._constraint(grammar) if grammar else None
        if hook.is_loaded(chat.model_config):
            hook.avoid(params, avoid)
        return params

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
        if piece == CLOSING:
            return self._encode(piece.text)
        return self._encode(defused(piece.text, control_tokens(self._tokenizer)))

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)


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
