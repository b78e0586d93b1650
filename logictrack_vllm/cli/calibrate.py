"""Measure a model on labelled problems, and record the result. An answer that rests on a model's
reading is `verified` only once that model has passed. Exits with 1 if it does not pass. With no
--url, vLLM starts in this process, and flags that are not listed here go to it."""

import argparse
import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import TextIO

from openai import AsyncOpenAI
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from logictrack_vllm.adapters.folder import TRANSLATOR, Adapter
from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.api import only_policy
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.calibrate import Calibrating, Labelled, Read, labelled, reading_here
from logictrack_vllm.cli.flags import (
    add_settings,
    add_translator,
    given_settings,
    positive,
    refuse_server_flags,
)
from logictrack_vllm.cli.terminal import printable, take_stdout
from logictrack_vllm.client import audits, require_api
from logictrack_vllm.engines.cast import local_roles
from logictrack_vllm.engines.remote import connect_to_server, failures, require_rules
from logictrack_vllm.reading.calibration import (
    MAX_WRONG_PER_CENT,
    MIN_VERIFIED,
    PROBLEMS,
    Calibration,
    Identity,
    Record,
    standing_failure,
    text_digest,
)
from logictrack_vllm.reading.problem import Policy, RuleSetId
from logictrack_vllm.service import Service
from logictrack_vllm.settings import Settings, read_settings, remote_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    own = 'JSON rows with a "message" and its "answer" (default: the shipped problems)'
    add("file", nargs="?", default=PROBLEMS, metavar="FILE", help=own)
    rules = "a reviewed rule set, to which FILE's rows are put. The record counts for it alone"
    add("--rules", metavar="RULES", help=rules)
    add_translator(parser)
    add("--concurrency", type=positive, default=16, metavar="N", help="problems at once (16)")
    parser.set_defaults(vllm_flags=[])
    translator = ["translator_url", "translator_model", "translator_adapter"]
    add_settings(parser, ["calibrations", "remote_timeout", *translator])


def run(args: argparse.Namespace) -> int:
    if args.rules and args.file is PROBLEMS:
        raise ValueError("--rules needs a FILE of questions about those rules, with their answers")
    rows = labelled(args.file)
    if adapter := Adapter.translator(read_settings(given_settings(args))):
        _refuse_learnt(rows, adapter.path)
    with take_stdout() as out:
        return 0 if asyncio.run(_calibrate(args, rows, out)).passed else 1


def _refuse_learnt(rows: Sequence[Labelled], adapter: Path) -> None:
    """A reader would pass on the problems that it was shown the readings of."""
    learnt = set(Manifest.read(adapter).texts)
    if seen := [row.message for row in rows if text_digest(row.message) in learnt]:
        raise ValueError(
            f"{adapter} was trained on {len(seen)} of these problems, such as {seen[0][:60]!r}. "
            "Calibrate it on others"
        )


async def _calibrate(
    args: argparse.Namespace, rows: Sequence[Labelled], out: TextIO
) -> Calibration:
    with closing(Service(read_settings(given_settings(args)))) as service:
        # The flag alone decides: LOGICTRACK_RULES may be set for a server's sake.
        (policy,) = only_policy(service.settings).values() if args.rules else (None,)
        async with _model(args, service, policy) as (identity, read):
            calibrating = Calibrating(rows, identity, service.records, service.pool, policy)
            columns = *Progress.get_default_columns(), MofNCompleteColumn()
            with Progress(*columns, console=Console(stderr=True)) as progress:
                done = len(calibrating.outcomes)
                bar = progress.add_task("Calibrating", total=len(rows), completed=done)
                record = await calibrating.run(
                    read, args.concurrency, partial(progress.advance, bar)
                )
    for row in rows:
        if (outcome := calibrating.outcomes.get(row.key)) and outcome.wrong:
            wrong = f"wrong: {outcome.answer}, where the answer is {row.answer}: {row.message}"
            print(printable(wrong), file=out)
    failure = standing_failure(identity, record)
    kept = f"The record is {service.records.path(identity)}"
    print(*_summary(record, failure), kept, sep="\n", file=out)
    return failure or record


def _summary(record: Record, failure: Calibration | None) -> list[str]:
    early = ", when it could no longer pass" * (record.asked < record.problems)
    counts = (
        f"After {record.asked} of {record.problems} problems{early}: "
        f"{record.verified} answers would be verified, and {record.wrong} of them are wrong."
    )
    scope = " for this rule set" * bool(record.rules)
    if record.passed and not failure:
        return [counts, printable(f"{record.model} passes{scope}.")]
    test = f"That takes {MIN_VERIFIED} answers, with at most {MAX_WRONG_PER_CENT}% wrong"
    if failure:
        test = (
            f"Its pass is narrow, and in our own run {failure.wrong} of "
            f"{failure.verified} answers were wrong"
        )
    return [
        counts,
        printable(f"{record.model} does not pass{scope}. {test}. Its readings stay conditional."),
    ]


@asynccontextmanager
async def _model(
    args: argparse.Namespace, service: Service, policy: Policy | None
) -> AsyncIterator[tuple[Identity, Read]]:
    """A LogicTrack server reads for itself. Any other model reads for this process."""
    settings, model = service.settings, args.model
    rules = policy.rules if policy else None
    if args.url:
        refuse_server_flags(args.vllm_flags)
        async with connect_to_server(args.url, timeout=None) as client:
            if await audits(client, args.url):
                identity = await _identity(client, model, rules)
                _require_adapter(identity, settings, own_problems=args.file is not PROBLEMS)
                yield identity, partial(_on_server, client, identity, rules)
                return
            await require_api(client, args.url, model)
        settings = read_settings(given_settings(args) | remote_model(args.url, model, "translator"))
    if settings.translator_url:
        settings, model = _remote_alone(settings), None
    bare = settings.model_copy(update={"reasoner_adapter": None})
    async with local_roles(bare, model, args.vllm_flags) as roles:
        identity = await roles.identity()
        read = reading_here(service, roles, policy)
        yield identity.under(rules.sha256) if rules else identity, read


def _remote_alone(settings: Settings) -> Settings:
    """Nothing reasons here, so no vLLM need start."""
    return settings.model_copy(update={"reasoner_url": settings.translator_url})


async def _identity(client: AsyncOpenAI, model: str | None, rules: RuleSetId | None) -> Identity:
    route = "logictrack/reader"
    if rules:
        await require_rules(client, rules)
        route += f"?rules={rules.sha256}"
    with failures("server"):
        identity = Identity(**await client.get(route, cast_to=dict[str, str]))
    if rules and identity.rules != rules.sha256:  # Its key would be that of the general record.
        raise ValueError("the server is too old to keep a record for a rule set: upgrade it")
    if model not in (None, identity.base):
        raise ValueError(f"the server reads with {identity.model}, not with {model}")
    if not identity.key.replace("-", "").isalnum():  # It becomes the name of a file.
        raise ValueError("the server named no model that could be calibrated")
    return identity


def _require_adapter(identity: Identity, settings: Settings, *, own_problems: bool) -> None:
    """Only an adapter's folder says which problems it was trained on."""
    adapter = Adapter.translator(settings)
    given = adapter.version(TRANSLATOR) if adapter and adapter.tuning.reads else None
    if given and given != identity.adapter:
        raise ValueError(f"the server reads with {identity.model}, not with adapter {given}")
    if identity.adapter and own_problems and not given:
        raise ValueError(
            f"the server reads with adapter {identity.adapter}. Give its folder as "
            "--translator-adapter, to check that it was not trained on these problems"
        )


async def _on_server(
    client: AsyncOpenAI, identity: Identity, rules: RuleSetId | None, message: str
) -> Trace:
    body = {"context": message, "reasoning": "", "method": "ledger", "reading": "auto"}
    body |= {"rules": rules.name} if rules else {}
    with failures("server"):
        reply = await client.post("logictrack/audit", body=body, cast_to=object)
        trace = Trace.model_validate(reply)
    if (adapter := trace.adapters.get(TRANSLATOR)) != identity.adapter:
        raise ValueError(
            f"the server now translates with {adapter or 'no adapter'}, which a record of "
            f"{identity.model} would not cover. Leave out --url, or serve it with no adapter "
            "for single sentences and swap none during the run"
        )
    return trace
