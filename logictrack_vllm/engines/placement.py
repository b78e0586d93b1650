"""Whether a server audits or this process does, and which settings each can take."""

from collections.abc import Mapping

import openai
from openai import AsyncOpenAI

from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.audit.rules.rule_set import load_policies
from logictrack_vllm.engines.remote import failures
from logictrack_vllm.settings import Settings


def only_policy(settings: Settings) -> Mapping[str, Problem]:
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


def refuse_fixed(flags: Mapping[str, str], allowed: set[str]) -> None:
    if fixed := sorted(flags.keys() - allowed):
        flag = fixed[0].replace("_", "-")
        raise ValueError(f"--{flag} is the server's to set: give it to `logictrack serve`")
