"""What the plugin costs requests that are not audited: tokens a second, against plain vLLM.

Start `vllm serve` and `logictrack serve` with the same model and flags, on one otherwise idle
machine. On a CPU, give the plain one our defaults too, which docs/reference.md lists. The arms take
turns, in an order that rotates, on the same greedy, streamed requests.
"""

import argparse
import asyncio
import time
from secrets import token_hex

from openai import AsyncOpenAI

from logictrack_vllm.engines.remote import connect_to_server

_PROMPT = "Write a long story about a lighthouse keeper who finds {} letters in a bottle."


async def tokens(client: AsyncOpenAI, number: int, extra: dict[str, object]) -> int:
    stream = await client.chat.completions.create(
        model=None,  # type: ignore[call-overload]
        messages=[{"role": "user", "content": _PROMPT.format(number + 2)}],
        temperature=0,
        max_tokens=96,
        stream=True,
        stream_options={"include_usage": True},
        extra_body=extra,
    )
    return sum([chunk.usage.completion_tokens async for chunk in stream if chunk.usage])


async def rate(client: AsyncOpenAI, extra: dict[str, object], concurrency: int) -> float:
    await asyncio.sleep(1.5)  # For a second after its last request, an engine still spins.
    extra, start = extra | {"cache_salt": token_hex(16)}, time.perf_counter()
    counts = await asyncio.gather(*(tokens(client, n, extra) for n in range(concurrency)))
    return sum(counts) / (time.perf_counter() - start)


async def main(plain_url: str, url: str, concurrency: int, rounds: int) -> None:
    async with connect_to_server(plain_url, 600) as plain, connect_to_server(url, 600) as ours:
        arms: dict[str, tuple[AsyncOpenAI, dict[str, object]]] = {
            "Plain vLLM": (plain, {}),
            "Auditing turned off": (ours, {"logictrack": False}),
            "No problem in the messages": (ours, {}),
        }
        names = list(arms)
        rates: dict[str, list[float]] = {name: [] for name in names}
        for turn in range(rounds + 1):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                measured = await rate(*arms[name], concurrency)
                rates[name] += [measured] if turn else []  # The first round warms up.
    print("| Arm | Tokens a second | ÷ plain | In single rounds |\n| --- | --- | --- | --- |")
    base = rates[names[0]]
    for name, own in rates.items():
        ratios = [a / b for a, b in zip(own, base, strict=True)]
        spread = f"{min(ratios):.2f}–{max(ratios):.2f}"
        print(f"| {name} | {sum(own) / rounds:.0f} | {sum(own) / sum(base):.3f} | {spread} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plain_url", help="of `vllm serve`")
    parser.add_argument("url", help="of `logictrack serve`")
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=9)
    asyncio.run(main(**vars(parser.parse_args())))
