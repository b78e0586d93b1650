"""Auditing a finished chain from Python."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from logictrack_vllm.audit.chain_request import ChainRequest
from logictrack_vllm.audit.prose.report import Audit
from logictrack_vllm.engines.auditors import chain_auditor

__all__ = ["Audit", "ChainRequest", "audit_chains", "chain_auditor"]


def audit_chains(
    chains: Iterable[Mapping[str, Any]],
    *,
    url: str | None = None,
    model: str | None = None,
    vllm_flags: Sequence[str] = (),
    **settings: object,
) -> list[Audit]:
    """Each chain has the fields of a `ChainRequest`. With no `url`, vLLM starts in this process.

    Raises `ValueError` at bad input, and `ModelError` if the server fails. Inside an event loop,
    use `chain_auditor`.
    """
    requests = [ChainRequest.model_validate(chain) for chain in chains]
    flags = {name: str(value) for name, value in settings.items() if value is not None}

    async def audit_all() -> list[Audit]:
        async with chain_auditor(url, model, flags, vllm_flags) as audit:
            return await asyncio.gather(*map(audit, requests))

    return asyncio.run(audit_all())
