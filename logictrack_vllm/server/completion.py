"""An audited run as an OpenAI chat completion, streamed or whole."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.search.events import Event, Finished, Text
from logictrack_vllm.server.bodies import Json, error_body, sse, usage_body
from logictrack_vllm.server.disclosure import Disclosure
from logictrack_vllm.service import Run


class Completion:
    """`finish` gets each choice's trace, and gives the one to disclose."""

    def __init__(
        self,
        run: Run,
        finish: Callable[[Trace], Awaitable[Trace]],
        disclosure: Disclosure,
        *,
        id: str,
        model: str,
        n: int,
    ) -> None:
        self._run = run
        self._finish = finish
        self._head = {"id": id, "created": int(time.time()), "model": model}
        self._n = n
        self._disclosure = disclosure

    async def whole(self) -> Json:
        """The top-level trace is the first choice's. With several choices, each has its own too."""
        messages = [{"role": "assistant", "content": ""} for _ in range(self._n)]
        ends: dict[int, Finished] = {}
        async with aclosing(self._events()) as events:
            async for index, event in events:
                if isinstance(event, Text):
                    messages[index][event.field] = messages[index].get(event.field, "") + event.text
                elif isinstance(event, Finished):
                    ends[index] = event
        choices = [
            _choice(index, end.finish_reason, message=messages[index])
            | (_trace(end) if self._n > 1 else {})
            for index, end in sorted(ends.items())
        ]
        body = {
            "object": "chat.completion",
            "choices": choices,
            "usage": usage_body(self._run.usage),
        }
        return self._head | body | _trace(ends[0])

    async def stream(self, *, usage: bool, progress: bool) -> AsyncGenerator[str]:
        """Rejected steps travel only as `progress`, which a client has to ask for."""
        for index in range(self._n):
            yield self._chunk(_choice(index, delta={"role": "assistant", "content": ""}))
        try:
            async with aclosing(self._events()) as events:
                async for index, event in events:
                    if isinstance(event, Text):
                        yield self._chunk(_choice(index, delta={event.field: event.text}))
                    elif isinstance(event, Finished):
                        choice = _choice(index, event.finish_reason, delta={})
                        yield self._chunk(choice, **_trace(event))
                    elif progress:
                        news = event.model_dump(mode="json")
                        yield self._chunk(_choice(index, delta={}), logictrack_event=news)
        except EngineError as error:
            yield sse(error_body(error))
        else:
            if usage:
                yield self._chunk(usage=usage_body(self._run.usage))
        yield "data: [DONE]\n\n"

    async def _events(self) -> AsyncGenerator[tuple[int, Event]]:
        async with self._run.events() as events:
            async for index, event in events:
                if isinstance(event, Finished):
                    event = Finished(await self._finish(event.trace))
                for shown in self._disclosure.release(index, event):
                    yield index, shown

    def _chunk(self, *choices: Json, **fields: object) -> str:
        return sse(self._head | {"object": "chat.completion.chunk", "choices": choices} | fields)


def _choice(index: int, finish_reason: str | None = None, **fields: object) -> Json:
    return {"index": index, **fields, "logprobs": None, "finish_reason": finish_reason}


def _trace(end: Finished) -> Json:
    return {"logictrack": end.trace.model_dump(mode="json")}
