"""The model that reads for this server: who it is, and its calibration in the background."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Request
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.platforms import current_platform

from logictrack_vllm.adapters.aliases import Lineup
from logictrack_vllm.calibrate import Calibrating, labelled, reading_here
from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.reading.calibration import PROBLEMS, Identity
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.server.auditing import Auditing

# Few enough to leave the batch to the server's clients.
_CONCURRENCY = 8

router = APIRouter(prefix="/v1/logictrack")
_log = logging.getLogger(__name__)


@router.get("/reader")
async def reader(http: Request, rules: str | None = None) -> Identity:
    """`rules` is a rule set's hash. The key depends on the prompts, so the server works it out."""
    with _roles(http.app.state.logictrack) as roles:
        identity = await roles.identity()
    return identity.under(rules) if rules else identity


def start(auditing: Auditing) -> asyncio.Task[None] | None:
    """A remote model may charge for its calls, and a CPU would be busy for an hour."""
    settings = auditing.service.settings
    wanted = settings.auto_calibrate
    if wanted is None:
        wanted = not (current_platform.is_cpu() or settings.translator_url)
    return asyncio.create_task(_calibrate(auditing)) if wanted else None


async def _calibrate(auditing: Auditing) -> None:
    service = auditing.service
    try:
        with _roles(auditing) as roles:
            identity = await roles.identity()
            if service.records.find(identity):
                return
            _log.info(
                "calibrating %s: its readings are conditional until it passes", identity.model
            )
            run = Calibrating(labelled(PROBLEMS), identity, service.records, service.pool)
            record = await run.run(reading_here(service, roles), _CONCURRENCY)
    except (ModelError, SolverError, OSError, ValueError) as error:
        _log.warning("calibration stopped, and goes on at the next start: %s", error)
        return
    _log.log(
        logging.INFO if record.passed else logging.WARNING,
        "%s %s calibration: %d answers would be verified, and %d of them are wrong",
        *(identity.model, "passed" if record.passed else "failed", record.verified, record.wrong),
    )


@contextmanager
def _roles(auditing: Auditing) -> Iterator[Roles]:
    with auditing.aliases.holding(None) as lineup:
        request, reading = ChatCompletionRequest(messages=[]), Lineup(translator=lineup.translator)
        yield auditing.cast.roles(LocalEngine(auditing.chat, request, lineup=reading), {})
