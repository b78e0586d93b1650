"""Any OpenAI-compatible chat endpoint. It gets text, not token ids, and may know no grammar."""

import json
import os
import re
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai
from cachetools import TTLCache
from openai import AsyncOpenAI, AsyncStream
from openai.types import Model
from openai.types.chat import ChatCompletionChunk

from logictrack_vllm.audit.steps import Training
from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.reading.model import CutOff, Ebnf, EngineError, Message
from logictrack_vllm.reading.problem import RuleSetId
from logictrack_vllm.runtime.template import NO_THINKING, alternating, defused
from logictrack_vllm.search.engine import THINK_END, THINK_START, Piece, Prefill, Reply, Thinking
from logictrack_vllm.settings import ENV_PREFIX

Chunks = AsyncStream[ChatCompletionChunk]
_Feature = tuple[str, float | None]
"""What a provider may refuse. Sampling goes by value: one `temperature` may do and another not."""

_CONTINUE = "Go on from your last line, in the same format. Write only the new lines."
_MAX_THOUGHT = 16_384
"""Chunks of thinking, which do not count against a reply's limit."""
_RATE_LIMIT_ROUNDS = 3
"""The client itself tries three times in each, and waits for as long as the provider asks."""
_ENDED = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"}
_FULL = {"length", "max_tokens", "model_length"}
_SYSTEM_ROLE: _Feature = "system", None
_CALLED = {"system": r"system|roles?|developer", "chat_template_kwargs": r"chat_template\w*"}
"""How refusals name these."""
_REFUSAL_SECONDS = 600
"""A refusal may have been about one request's grammar, so it is not believed for ever."""


def connect(url: str, api_key: str | None, timeout: float | None) -> AsyncOpenAI:
    """A bare host stands for its `/v1`. A query, such as `?api-version=`, goes with each call."""
    parts = urlsplit(url)
    base = parts._replace(path=parts.path if parts.path.strip("/") else "/v1", query="")
    return AsyncOpenAI(
        base_url=base.geturl(),
        default_query=dict(parse_qsl(parts.query)),
        # With no key given, the client would send OPENAI_API_KEY to whatever URL this is.
        api_key=api_key or "none",
        timeout=timeout,
    )


def connect_to_server(url: str, timeout: float | None) -> AsyncOpenAI:
    """To a LogicTrack server, whose key is in the environment."""
    return connect(url, os.environ.get(f"{ENV_PREFIX}API_KEY"), timeout)


@contextmanager
def failures(role: str) -> Iterator[None]:
    """Messages end up in traces, so they name the role and leave the operator's URL out."""
    try:
        yield
    except openai.APITimeoutError as error:
        raise EngineError(f"the {role} timed out", 504) from error
    except openai.APIConnectionError as error:
        raise EngineError(f"the {role} could not be reached", 502) from error
    except openai.AuthenticationError as error:
        raise EngineError(f"the {role} refused the API key", 502) from error
    except openai.APIError as error:
        passed_on = openai.BadRequestError, openai.RateLimitError
        status = error.status_code if isinstance(error, passed_on) else 502
        cause = _encodable(_cause(error.body) or error.message)
        raise EngineError(f"the {role} answered: {cause}", status) from error
    except (ValueError, TypeError, AttributeError) as error:
        # The client does not validate replies, so a wrong shape only shows when it is read.
        raise EngineError(f"the {role} does not speak the OpenAI API", 502) from error


def _cause(body: object) -> str | None:
    """Providers wrap an error's message in lists and objects of their own."""
    match body:
        case [inner, *_] | {"error": inner}:
            return _cause(inner)
        case {"message": message}:
            return message if isinstance(message, str) else _cause(message) or json.dumps(message)
    return None


def _encodable(text: str) -> str:
    """JSON can hold half a surrogate pair, and UTF-8 cannot."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


async def models(client: AsyncOpenAI) -> list[Model]:
    """A LogicTrack server lists its rule sets too, for clients that can only name a model."""
    return [each async for each in client.models.list() if "rules" not in each.to_dict()]


async def require_rules(client: AsyncOpenAI, wanted: RuleSetId) -> None:
    """A request gives only a rule set's name, and the server's may have other rules under it."""
    with failures("server"):
        about = await client.get(
            "logictrack/about", cast_to=dict[str, Any], options={"timeout": 30}
        )
        hashes = {each["name"]: each["sha256"] for each in about.get("rules", ())}
    if wanted.name not in hashes:
        fault = f"the server has no rule set {wanted.name} (it has {', '.join(hashes) or 'none'})"
    elif (theirs := hashes[wanted.name]) != wanted.sha256:
        fault = (
            f"the server's rule set {wanted.name} differs from the file "
            f"(its hash is {theirs:.12}, not {wanted.sha256:.12})"
        )
    else:
        return
    raise ValueError(f"{fault}: start it with this file as its --rules")


class Endpoint:
    """A remote model, and what has been learned about it.

    It `thinks_unopened` if its thoughts have only a closing tag. That is None until it has replied.
    """

    def __init__(self, role: str, client: AsyncOpenAI, model: str | None) -> None:
        self.role = role
        self.client = client
        self.version = f"{client.base_url} {model}"
        self._model = model
        self._refused: TTLCache[_Feature, bool] = TTLCache(256, _REFUSAL_SECONDS)
        self.thinks_unopened: bool | None = None

    async def model(self) -> str:
        if self._model is None:
            names = [model.id for model in await models(self.client)]
            if len(names) != 1:
                raise EngineError(f"the {self.role} has {len(names)} models, so name one", 502)
            (self._model,) = names
        return self._model

    async def stream(
        self,
        messages: Sequence[Message],
        fields: Mapping[str, object],
        sampling: Mapping[str, float],
    ) -> Chunks:
        """What the provider refuses is left out, and stays out if that was what was wrong.

        If a refusal names nothing, what matters least goes first.
        """
        wanted = {(name, sampling.get(name)): each for name, each in {**fields, **sampling}.items()}
        sent = {key for key, each in wanted.items() if each is not None} | {_SYSTEM_ROLE}
        sent -= self._refused.keys()
        blamed, last = set[_Feature](), set[_Feature]()
        while True:
            turns = alternating(messages, system=_SYSTEM_ROLE in sent)
            try:
                chunks = await self._create(turns, {k[0]: wanted[k] for k in wanted if k in sent})
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                named = _named(sent, error.response.text)
                blamed |= named
                last = named or _suspects(sent)
                if not last:
                    raise
                sent -= last
            else:
                self._refused.update(dict.fromkeys(blamed | last, True))
                return chunks

    async def _create(self, messages: Sequence[Message], fields: Mapping[str, object]) -> Chunks:
        create: Callable[..., Awaitable[Chunks]] = self.client.chat.completions.create
        asked = {"model": await self.model(), "messages": messages, "extra_body": fields}
        for _ in range(_RATE_LIMIT_ROUNDS - 1):
            with suppress(openai.RateLimitError):
                return await create(stream=True, **asked)
        return await create(stream=True, **asked)


def _named(sent: set[_Feature], refusal: str) -> set[_Feature]:
    """A refusal may quote the messages, roles and all, so a field that it names comes first."""
    named = {
        key for key in sent if re.search(rf"\b({_CALLED.get(key[0], key[0])})\b", refusal, re.I)
    }
    return named - {_SYSTEM_ROLE} or named


def _suspects(sent: set[_Feature]) -> set[_Feature]:
    """Without `cache_salt` clients share a cache, and without `logictrack` a helper is audited."""
    for names in (
        {"structured_outputs", "chat_template_kwargs", "seed"},
        {"cache_salt", "logictrack"},
    ):
        if found := {key for key in sent if key[0] in names}:
            return found
    return sent - {_SYSTEM_ROLE}


@dataclass(frozen=True)
class RemoteEngine:
    endpoint: Endpoint
    sampling: Mapping[str, float] = field(default_factory=dict)
    cache_salt: str | None = None

    @property
    def training(self) -> Training:
        return Training.NONE

    @property
    def version(self) -> str:
        return self.endpoint.version

    async def identity(self) -> Identity:
        """An API does not show its weights, so its address stands for them."""
        with failures(self.endpoint.role):
            model = await self.endpoint.model()
        return Identity.of(model, f"{self.endpoint.client.base_url} {model}")

    async def open(
        self, messages: Sequence[Message], *, temperature: float | None = None
    ) -> "RemoteConversation":
        chosen = {} if temperature is None else {"temperature": temperature}
        return RemoteConversation(replace(self, sampling={**self.sampling, **chosen}), messages)


class RemoteConversation:
    """A chunk counts as one token, and the prompt as none: an aborted stream reports no usage."""

    prompt_tokens = 0
    room = None
    thinking = Thinking.NO

    def __init__(self, engine: RemoteEngine, messages: Sequence[Message]) -> None:
        self._engine = engine
        self._messages = messages

    async def generate(
        self,
        reply: Reply,
        *,
        grammar: str | None,
        max_tokens: int,
        seed: int | None,
        avoid: Sequence[Reply] | None = None,
    ) -> AsyncGenerator[Prefill | Piece]:
        engine = self._engine
        kind = "grammar" if isinstance(grammar, Ebnf) else "regex"
        fields = {
            "structured_outputs": {kind: grammar} if grammar else None,
            "chat_template_kwargs": NO_THINKING,
            # Hashed, so that no client's salt can get this field refused for all the others.
            "cache_salt": engine.cache_salt and sha256(engine.cache_salt.encode()).hexdigest(),
            "logictrack": False,
            "seed": seed,
        }
        with failures(engine.endpoint.role):
            stream = await engine.endpoint.stream(self._continuing(reply), fields, engine.sampling)
            async with (
                stream,
                aclosing(_texts(stream, engine.endpoint)) as texts,
                aclosing(_after_thoughts(texts, engine.endpoint)) as spoken,
            ):
                async for text in spoken:
                    # We count, as a server refuses a limit that its context cannot hold.
                    if (max_tokens := max_tokens - 1) < 0:
                        # Those may have been thoughts, so the next reply is held back to see.
                        engine.endpoint.thinks_unopened = engine.endpoint.thinks_unopened or None
                        raise CutOff("the reply reached its token limit")
                    yield Piece(text)

    def _continuing(self, reply: Reply) -> list[Message]:
        """The chat API cannot resume a reply, so the model is shown it and asked to go on."""
        turns = [(each["role"], each["content"]) for each in self._messages]
        if so_far := "".join(piece.text for piece in reply):
            turns += [("assistant", so_far), ("user", _CONTINUE)]
        return [Message(role=role, content=defused(text)) for role, text in turns]


async def _texts(stream: Chunks, endpoint: Endpoint) -> AsyncGenerator[str]:
    """Raises unless the reply is whole. Providers leave out, or reshape, any part of a chunk."""
    ending, role = "", endpoint.role
    async for chunk in stream:
        if hasattr(chunk, "prompt_token_ids"):
            endpoint.thinks_unopened = False  # It is vLLM, which holds a reply to its grammar.
        for choice in chunk.choices or ():
            content: Any = choice.delta and choice.delta.content
            if isinstance(content, list):
                content = "".join(each["text"] for each in content if each.get("type") == "text")
            if content:
                yield _encodable(content)
            ending = _encodable(choice.finish_reason or ending).lower()
    if ending in _FULL:
        raise CutOff(f"the {role} ran out of context")
    if ending.startswith(("content_filter", "safety", "refusal")):
        raise EngineError(f"the {role}'s content filter stopped its reply", 502)
    if ending not in _ENDED:
        raise EngineError(f"the {role} broke off its reply{f' ({ending})' * bool(ending)}", 502)


async def _after_thoughts(texts: AsyncIterator[str], endpoint: Endpoint) -> AsyncGenerator[str]:
    """Text is held back for as long as it may be thinking."""
    held: list[str] = []
    opening = ""
    async for text in texts:
        held.append(text)
        opening = (opening + text).lstrip()[: len(THINK_START)]
        _, closed, rest = "".join(held[-len(THINK_END) :]).partition(THINK_END)
        if closed:
            endpoint.thinks_unopened = endpoint.thinks_unopened or opening != THINK_START
            held, opening = [rest] * bool(rest), ""
            break
        if len(held) > _MAX_THOUGHT:
            endpoint.thinks_unopened = bool(endpoint.thinks_unopened)
            raise CutOff("the reply reached its token limit")
        if endpoint.thinks_unopened is False and not THINK_START.startswith(opening):
            break
    else:
        endpoint.thinks_unopened = bool(endpoint.thinks_unopened)
    for text in held if opening != THINK_START else ():
        yield text
    async for text in texts:
        endpoint.thinks_unopened = endpoint.thinks_unopened or THINK_END in text
        yield text
