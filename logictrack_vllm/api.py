"""Auditing a finished chain from Python."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from logictrack_vllm.chains.report import Audit
from logictrack_vllm.chains.request import ChainRequest, ChainRow
from logictrack_vllm.engines.auditors import ChainAuditor, Unaudited, attempt, chain_auditor
from logictrack_vllm.settings import explain

__all__ = ["Audit", "ChainRequest", "Unaudited", "audit_chains", "chain_auditor"]


def audit_chains(
    chains: Iterable[Mapping[str, Any]],
    *,
    url: str | None = None,
    model: str | None = None,
    vllm_flags: Sequence[str] = (),
    concurrency: int = 8,
    **settings: object,
) -> list[Audit | Unaudited]:
    """One result a chain, in order. Each chain has the fields of a `ChainRow`.

    With no `url`, vLLM starts in this process. Raises `ValueError` or `ModelError` only if no audit
    can start. Inside an event loop, use `chain_auditor`.
    """
    if isinstance(chains, str | Mapping):
        raise ValueError("chains must be a list, even of one chain")
    if concurrency < 1:
        raise ValueError("concurrency must be 1 or more")
    flags = {name: str(value) for name, value in settings.items() if value is not None}

    async def audit_all() -> list[Audit | Unaudited]:
        async with chain_auditor(url, model, flags, vllm_flags, concurrency) as audit:
            return await asyncio.gather(*(_audit_row(audit, each) for each in chains))

    return asyncio.run(audit_all())


async def _audit_row(audit: ChainAuditor, fields: Mapping[str, Any]) -> Audit | Unaudited:
    try:
        row = ChainRow.model_validate(fields)
    except ValidationError as error:
        return Unaudited(explain(error))
    return await attempt(audit, row.request)
