"""What a client gets to see of an answer."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from logictrack_vllm.audit.account import questions
from logictrack_vllm.audit.trace import Given, Status, Trace
from logictrack_vllm.reading.problem import ReadBy
from logictrack_vllm.search.events import Event, Finished, Kept, Text, Translated
from logictrack_vllm.search.streams import Until
from logictrack_vllm.server import metrics
from logictrack_vllm.service import Run, Usage

# What was settled before the reasoner wrote anything.
_HARMLESS = (
    *("method", "search", "reading", "adapters", "rules", "question", "set_aside", "doubts"),
    *("clash", "calibration", "missing"),
)


class Disclosure:
    """All of a run but its think blocks, unless `reasoning`. `record` gets each trace first."""

    def __init__(
        self,
        run: Run,
        record: Callable[[Trace], Awaitable[Trace]],
        *,
        reasoning: bool,
        echo_stop: bool = False,
    ) -> None:
        self._run = run
        self._record = record
        self._reasoning = reasoning
        self._echo_stop = echo_stop

    @property
    def usage(self) -> Usage:
        return self._run.usage

    async def events(self) -> AsyncGenerator[tuple[int, Event]]:
        async with self._run.events() as events:
            async for choice, event in events:
                if isinstance(event, Text) and event.field == "reasoning" and not self._reasoning:
                    continue
                if isinstance(event, Finished):
                    event = replace(event, trace=await self._record(event.trace))
                for shown in self._release(choice, event):
                    if self._echo_stop and isinstance(shown, Finished) and shown.stop:
                        yield choice, Text("content", shown.stop)
                    yield choice, shown

    def _release(self, choice: int, event: Event) -> list[Event]:
        return [event]


class Withholding(Disclosure):
    """Only a verified answer and its proof go out, once that is known.

    Of any other answer a client learns only that it was not verified. A finer status, a budget or
    a count of tokens would let it read the text, by varying `max_tokens` or `logit_bias`. For the
    same reason the run must not know the `stop` strings, which apply here, to what is released.
    """

    def __init__(
        self,
        run: Run,
        record: Callable[[Trace], Awaitable[Trace]],
        stop: Sequence[str] = (),
        *,
        echo_stop: bool = False,
    ) -> None:
        super().__init__(run, record, reasoning=False, echo_stop=echo_stop)
        self._stop = stop
        self._held: defaultdict[int, list[Kept | Text]] = defaultdict(list)
        # Later the prompt holds the reader's words.
        self._prompt_tokens = run.usage.prompt

    @property
    def usage(self) -> Usage:
        """A run counts its choices together, so none is counted while any is held back."""
        kept = 0 if self._held else self._run.usage.kept
        return Usage(self._prompt_tokens, kept, discarded=0, translation=0, judge=0)

    def _release(self, choice: int, event: Event) -> list[Event]:
        held = self._held[choice]
        match event:
            case Translated():
                return [event.model_copy(update=_problem(event))]
            case Kept() | Text():
                held.append(event)
            case Finished(trace=trace) if trace.status is Status.VERIFIED:
                return self._proof(self._held.pop(choice), trace)
            case Finished(trace=trace):
                metrics.WITHHELD.inc()
                return _notice(trace)
        return []

    def _proof(self, held: list[Kept | Text], trace: Trace) -> list[Event]:
        content = Until(self._stop)
        said = [_said(content.feed(each.text)) if isinstance(each, Text) else each for each in held]
        premises = tuple(_bare(each) if each.assumed else each for each in trace.premises)
        unproved = {"rejected": (), "first_answer": None, "premises": premises}
        end = Finished(trace.model_copy(update=unproved), content.marker)
        return [*filter(None, [*said, _said(content.flush())]), end]


def _said(text: str) -> Text | None:
    return Text("content", text) if text else None


def _notice(trace: Trace) -> list[Event]:
    status = Status.INCONSISTENT if trace.clash else Status.UNVERIFIED
    said = questions(trace.missing), f"[withheld: the answer is {status}]"
    harmless = {name: getattr(trace, name) for name in _HARMLESS} | _problem(trace)
    bare = Trace(withheld=True, status=status, answer_status=status, **harmless)
    return [Text("content", "\n\n".join(filter(None, said))), Finished(bare)]


def _problem(source: Trace | Translated) -> dict[str, Any]:
    return {
        "premises": tuple(map(_bare, source.premises)),
        "claim": source.claim and _bare(source.claim),
        "options": tuple(map(_bare, source.options)),
        "quantity": source.quantity and _bare(source.quantity),
    }


def _bare(given: Given) -> Given:
    """A premise can talk to the translator, so none of that model's own words may go out."""
    if given.read_by is ReadBy.MODEL or given.formula is None:
        reason = "it could not be translated" if given.read_by is None else "it is withheld"
        kept = given.model_dump(include={"id", "source", "read_by"})
        return Given(text=given.source or "", reason=reason, **kept)
    return given.model_copy(update={"text": given.source} if given.id and given.typed else {})
