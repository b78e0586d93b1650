"""Any OpenAI-compatible chat endpoint. It gets text, not token ids, and may know no grammar."""

import os
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any
from urllib.parse import urljoin, urlsplit

import openai
from openai import AsyncOpenAI, AsyncStream
from openai.types import Model
from openai.types.chat import ChatCompletionChunk

from logictrack_vllm.audit.steps import Training
from logictrack_vllm.engines.errors import EngineError
from logictrack_vllm.reading.calibration import Identity
from logictrack_vllm.reading.model import CutOff, Ebnf, Message
from logictrack_vllm.reading.problem import RuleSetId
from logictrack_vllm.search.engine import THINK_END, THINK_START, Piece, Prefill, Reply, Thinking
from logictrack_vllm.settings import ENV_PREFIX

Chunks = AsyncStream[ChatCompletionChunk]

_CONTINUE = "Go on from your last line, in the same format. Write only the new lines."


def connect(url: str, api_key: str | None, timeout: float | None) -> AsyncOpenAI:
    """A bare host stands for its `/v1`."""
    url = url if urlsplit(url).path.strip("/") else urljoin(url, "/v1")
    # With no key given, the client would send OPENAI_API_KEY to whatever URL this is.
    return AsyncOpenAI(base_url=url, api_key=api_key or "none", timeout=timeout)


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
        cause = error.body.get("message") if isinstance(error.body, dict) else None
        status = 400 if isinstance(error, openai.BadRequestError) else 502
        raise EngineError(f"the {role} answered: {cause or error.message}", status) from error
    except (ValueError, TypeError, AttributeError) as error:
        # The client does not validate replies, so a wrong shape only shows when it is read.
        raise EngineError(f"the {role} does not speak the OpenAI API", 502) from error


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
    """A remote model, and what has been learned about it."""

    def __init__(self, role: str, client: AsyncOpenAI, model: str | None) -> None:
        self.role = role
        self.client = client
        self.version = f"{client.base_url} {model}"
        self._model = model
        self._refused: set[str] = set()

    async def model(self) -> str:
        if self._model is None:
            names = [model.id for model in await models(self.client)]
            if len(names) != 1:
                raise EngineError(f"the {self.role} has {len(names)} models, so name one", 502)
            (self._model,) = names
        return self._model

    async def stream(self, vllm_fields: Mapping[str, object], **fields: Any) -> Chunks:
        """OpenAI refuses fields that it does not know. Once it has, each is left out."""
        fields |= {"model": await self.model(), "stream": True}
        create: Callable[..., Awaitable[Chunks]] = self.client.chat.completions.create
        while True:
            sent = {name: each for name, each in vllm_fields.items() if name not in self._refused}
            try:
                return await create(extra_body=sent, **fields)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if not (named := {name for name in sent if name in error.message}):
                    raise
                self._refused |= named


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
        vllm_fields = {
            "structured_outputs": {kind: grammar} if grammar else None,
            "chat_template_kwargs": {"enable_thinking": False},
            # Hashed, so that no client's salt can get this field refused for all the others.
            "cache_salt": engine.cache_salt and sha256(engine.cache_salt.encode()).hexdigest(),
            "logictrack": False,
        }
        thoughts = _ThoughtFilter()
        finish_reason = None
        with failures(engine.endpoint.role):
            stream = await engine.endpoint.stream(
                vllm_fields,
                messages=self._continuing(reply),
                seed=openai.omit if seed is None else seed,
                **engine.sampling,
            )
            async with stream:
                async for chunk in stream:
                    for choice in chunk.choices:
                        if choice.delta.content:
                            # We count, as a server refuses a limit that its context cannot hold.
                            if (max_tokens := max_tokens - 1) < 0:
                                raise CutOff("the reply reached its token limit")
                            yield Piece(thoughts.drop(choice.delta.content))
                        finish_reason = choice.finish_reason or finish_reason
        if finish_reason == "length":
            raise CutOff(f"the {engine.endpoint.role} ran out of context")
        if finish_reason != "stop":
            raise EngineError(f"the {engine.endpoint.role} broke off its reply", 502)

    def _continuing(self, reply: Reply) -> list[Message]:
        """The chat API cannot resume a reply, so the model is shown it and asked to go on."""
        if not reply:
            return list(self._messages)
        so_far = Message(role="assistant", content="".join(piece.text for piece in reply))
        return [*self._messages, so_far, Message(role="user", content=_CONTINUE)]


class _ThoughtFilter:
    """Drops a think block from the start of a reply."""

    def __init__(self) -> None:
        self._held: str | None = ""

    def drop(self, text: str) -> str:
        if self._held is None:
            return text
        held = self._held = (self._held + text).lstrip()
        if held.startswith(THINK_START):
            _, ended, held = held.partition(THINK_END)
            if not ended:
                return ""
        elif THINK_START.startswith(held):
            return ""
        self._held = None
        return held
