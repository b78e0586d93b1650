"""The baseline for `eval-audit`: a model is simply asked for a chain's first wrong line.

python benchmarks/chain_judge.py SET... --url URL
"""

import argparse
import asyncio
import re
from pathlib import Path

from logictrack_benchmarks.data import CHAIN_SETS, Written, load_chains
from logictrack_benchmarks.harness.report import markdown_table, turned
from logictrack_benchmarks.harness.runner import run_all
from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.chains.report import share
from logictrack_vllm.cli.flags import positive
from logictrack_vllm.engines.remote import connect
from logictrack_vllm.reading.problem import option_id

INSTRUCTIONS = (
    "Grade the reasoning on this problem. Check each numbered line, and the final answer, against "
    'the premises. Think briefly, and end with "Verdict: sound" if every step and the answer are '
    'right, or else with "Verdict: line N" for the first line that has a mistake.'
)
SOUND = 0


def shown(chain: Written) -> str:
    row = chain.row
    lines = [f"Premise {n}: {text}" for n, text in enumerate(row.premises or (), 1)]
    lines += [f"{row.message} {row.claim or ''}"]
    lines += [f"({option_id(n)}) {text}" for n, text in enumerate(row.options)]
    numbered = enumerate(chain.reasoning.split("\n"), 1)
    return "\n".join([*lines, "", *(f"[{n}] {text}" for n, text in numbered if text.strip())])


def verdict(reply: str) -> int | None:
    """The line that the reply names, or `SOUND`. None if it gives no verdict."""
    found = re.findall(r"verdict\W+(?:sound|line\W*(\d+))", reply, re.IGNORECASE)
    return int(found[-1] or SOUND) if found else None


def is_right(chain: Written) -> bool:
    options = {option_id(n): text for n, text in enumerate(chain.row.options)}
    found = AnswerReader(claim=not options, options=options).final(chain.reasoning)
    return found is not None and found.answer.value in chain.row.right


def scores(judged: list[tuple[Written, int | None]]) -> dict[str, str]:
    right = [line == SOUND for chain, line in judged if is_right(chain)]
    wrong = [line == SOUND for chain, line in judged if not is_right(chain)]
    marked = [line == chain.mistake for chain, line in judged if chain.mistake]
    return {
        "Right answers passed": share(sum(right), len(right)),
        "Wrong answers passed": share(sum(wrong), len(wrong)),
        "Marked step named first bad": share(sum(marked), len(marked)),
        "No verdict": share(sum(line is None for _, line in judged), len(judged)),
    }


async def main(args: argparse.Namespace) -> None:
    async with connect(args.url, None, timeout=None) as client:
        model = args.model or (await client.models.list()).data[0].id

        async def judge(chain: Written) -> tuple[Written, int | None]:
            reply = await client.chat.completions.create(
                model=model,
                messages=[
                    {"role": "system", "content": INSTRUCTIONS},
                    {"role": "user", "content": shown(chain)},
                ],
                temperature=0,
            )
            return chain, verdict(reply.choices[0].message.content or "")

        columns = {}
        for name in args.names:
            chains = load_chains(name, args.data, "test", args.problems, args.samples)
            columns[name] = scores(await run_all(judge, chains, args.concurrency, name))
    print(markdown_table(turned(columns)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=CHAIN_SETS, metavar="SET")
    parser.add_argument("--data", type=Path, help="default: download the publishers' files")
    parser.add_argument("--url", required=True, help="any OpenAI-compatible server")
    parser.add_argument("--model")
    parser.add_argument("--problems", type=positive)
    parser.add_argument("--samples", type=positive, default=1)
    parser.add_argument("--concurrency", type=positive, default=8)
    asyncio.run(main(parser.parse_args()))
