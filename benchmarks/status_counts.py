"""Sends problems to a LogicTrack server, and counts the traces by status and by correctness.

PROBLEMS has a JSON object a line: an `id`, a chat `message` and the gold `answer`. Replies are
appended to TRACES as they come, so a second run goes on where the first stopped.
"""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path
from typing import Any

from openai import AsyncOpenAI

from logictrack_vllm.cli.files import json_lines

Row = dict[str, Any]


def read(path: Path) -> dict[str, Row]:
    rows = (json.loads(text) for _, text in json_lines(str(path)))
    return {row["id"]: row for row in rows}


async def collect(problems: list[Row], traces: Path, url: str, concurrency: int) -> None:
    pending = iter(problems)

    async def work(client: AsyncOpenAI) -> None:
        for problem in pending:
            reply = await client.chat.completions.create(
                model="",
                messages=[{"role": "user", "content": problem["message"]}],
                seed=0,
                extra_body={"logictrack": True},
            )
            with traces.open("a", encoding="utf-8") as out:
                print(json.dumps(reply.to_dict() | {"id": problem["id"]}), file=out)

    async with AsyncOpenAI(base_url=url, api_key="none", timeout=None) as client:
        await asyncio.gather(*(work(client) for _ in range(concurrency)))


def report(problems: dict[str, Row], replies: dict[str, Row]) -> None:
    total, right = Counter[str](), Counter[str]()
    for name, problem in problems.items():
        trace = replies[name]["logictrack"]
        answer = "Inconsistent" if trace["status"] == "inconsistent" else trace["answer"]
        total[trace["status"]] += 1
        right[trace["status"]] += answer == problem["answer"]
    for status, count in total.most_common():
        print(f"{status:<13}{count:>4} traces{right[status]:>4} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path, metavar="PROBLEMS")
    parser.add_argument("traces", type=Path, metavar="TRACES")
    parser.add_argument("--url", default="http://127.0.0.1:8000/v1")
    parser.add_argument("--concurrency", type=int, default=8)
    args = parser.parse_args()
    args.traces.touch()
    problems, done = read(args.problems), read(args.traces)
    left = [problem for name, problem in problems.items() if name not in done]
    asyncio.run(collect(left, args.traces, args.url, args.concurrency))
    report(problems, read(args.traces))


if __name__ == "__main__":
    main()
