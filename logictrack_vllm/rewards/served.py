"""Audits by a LogicTrack server."""

from dataclasses import dataclass

from openai import AsyncOpenAI

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Chain
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.rewards.local import AuditChain
from logictrack_vllm.rewards.written import as_line
from logictrack_vllm.settings import ReadingMode


@dataclass(frozen=True)
class Served:
    """Its audits raise `ModelError` if the server fails."""

    client: AsyncOpenAI
    reading: ReadingMode

    async def open(self, problem: Problem) -> AuditChain:
        async def audit(chain: Chain) -> Trace:
            reasoning = _text(chain, Ledger.untranslated(problem))
            body = _given(problem) | {
                "reasoning": reasoning,
                "method": "ledger",
                "reading": self.reading,
            }
            with failures("server"):
                reply = await self.client.post("logictrack/audit", body=body, cast_to=object)
                trace = Trace.model_validate(reply)
            if len(trace.steps) + len(trace.rejected) != len(chain.drafts):
                raise ModelError("the server read other steps than were sent")
            return trace

        # Sent together, each chain would miss the server's cache and translate the premises.
        await audit(Chain((), None))
        return audit


def _given(problem: Problem) -> dict[str, object]:
    premises = [_statement(each) for each in problem.premises]
    if problem.claim:
        return {"premises": premises, "claim": _statement(problem.claim)}
    if problem.options:
        return {"premises": premises, "options": [_statement(each) for each in problem.options]}
    return {"premises": premises, "messages": [{"role": "user", "content": problem.question}]}


def _statement(given: Statement) -> dict[str, str | None]:
    return {"text": given.text, "formula": to_text(given.formula) if given.formula else None}


def _text(chain: Chain, ledger: Ledger) -> str:
    return "".join(as_line(each, ledger) for each in (*chain.drafts, chain.answer) if each)
