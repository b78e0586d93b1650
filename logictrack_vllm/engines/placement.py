"""Whether a server audits or this process does, and which settings each can take."""

from collections.abc import Mapping
from contextlib import suppress

import openai
from openai import AsyncOpenAI

from logictrack_vllm.engines.remote import failures
from logictrack_vllm.policies.rule_set import load_policies
from logictrack_vllm.reading.problem import Policy
from logictrack_vllm.settings import Settings


def only_policy(settings: Settings) -> Mapping[str, Policy]:
    policies = load_policies(settings.rules)
    if len(policies) > 1:
        raise ValueError(f"--rules must name one rule set, and {settings.rules} has several")
    return policies


async def audits(client: AsyncOpenAI, url: str) -> bool:
    """Whether it is a LogicTrack server."""
    with failures(f"server at {url}"):
        try:
            await client.get("logictrack/status", cast_to=object, options={"timeout": 30})
        except openai.APIStatusError:
            return False
    return True


async def require_api(client: AsyncOpenAI, url: str, model: str | None) -> None:
    """Some servers list no models, and will do as long as one is named."""
    is_route = url.rstrip("/").endswith(("/completions", "/responses", "/models", "/audit"))
    if model and not is_route:
        return
    with failures(f"server at {url}"), suppress(openai.NotFoundError, openai.BadRequestError):
        await client.models.list(timeout=30)
        return
    raise ValueError(f"there is no OpenAI API at {url}: give the base URL, which often ends in /v1")


async def refuse_other_model(client: AsyncOpenAI, url: str, model: str | None) -> None:
    """A LogicTrack server audits with its base model, whatever adapters it lists."""
    if model is None:
        return
    with failures(f"server at {url}"):
        listed = [each async for each in client.models.list(timeout=30)]
    served = [each.id for each in listed if not getattr(each, "parent", None)]
    if model not in served:
        raise ValueError(f"the server audits with {', '.join(served)}, not with {model}")


def refuse_fixed(flags: Mapping[str, str], allowed: set[str]) -> None:
    if fixed := sorted(flags.keys() - allowed):
        flag = fixed[0].replace("_", "-")
        raise ValueError(f"--{flag} is the server's to set: give it to `logictrack serve`")
