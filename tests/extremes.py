"""The worst inputs that we know, at each limit and past it.

`python -m tests.extremes` tries each under a cap on memory and time, and prints a JSON line for it.
"""

import asyncio
import io
import json
import resource
import time

from logictrack_vllm.audit.actions import records
from logictrack_vllm.audit.methods import base
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.chains import request as prose
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.files import json_rows
from logictrack_vllm.logic import parser
from logictrack_vllm.logic.decision import decide
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading import messages as reader
from logictrack_vllm.reading.problem import Problem, Statement

MEMORY_BYTES = 2**30
CPU_SECONDS = 60
TOM = Problem((Statement("Tom is ill."),), claim=Statement("Tom rests."))


def fill(unit, size):
    return (unit * size)[:size]


def name(number):
    return "N" + "".join(chr(ord("a") + int(digit)) for digit in str(number))


def formula(text):
    parsed = parser.parse(text)
    assert parser.parse(to_text(parsed)) == parsed
    to_english(parsed)


def problem(*texts):
    reader.read_problem([{"role": "user", "content": text} for text in texts], required=True)


def premises(sentence, count):
    problem("\n".join([*map(sentence, range(count)), "Is he ill?"]))


def steps(text, format):
    base.read_chain(text, TOM, format, max_steps=32)


def proof(premises=1, actions=1):
    row = {"premises": ["a"] * premises, "claim": "a", "actions": [{}] * actions}
    records.Proof.model_validate(row)


def rule_over(count):
    """Each line can matter, or the solver would be spared it."""
    lines = {name(n): f"p(c{n}) <-> r(c{n}, c{n}, c{n})" for n in range(count)}
    lines["rule"] = "forall x, y, z. r(x, y, z)"
    with SolverPool(threads=1, timeout=0.2) as pool:
        parsed = {line: parser.parse(text) for line, text in lines.items()}
        reason = asyncio.run(decide(pool, parsed, parser.parse("q"), scenarios=False)).reason
    if reason and "0.2 s" not in reason:
        raise ValueError(reason)


def long_rule(n):
    return f"If {name(n)} {fill(f'likes his hat{n} and he sees it and ', 470)}."


# For each: how to try a size, the largest size that is taken, and words of the refusal.
LIMITS = {
    "name": (lambda n: formula("a" * n), parser.MAX_LENGTH, "20,000 characters"),
    "brackets": (lambda n: formula(f"{'(' * n}a{')' * n}"), 9_999, "20,000 characters"),
    "printed length": (lambda n: formula("¬" + "a" * n), 19_996, "20,000 characters"),
    "arguments": (lambda n: formula(f"p({','.join('a' * n)})"), 999, "1,000 parts"),
    "minus signs": (lambda n: formula(f"p({','.join(['-a'] * n)})"), 249, "1,000 parts"),
    "negations": (lambda n: formula("¬" * n + "a"), 99, "100 operators"),
    "deep minus": (lambda n: formula("¬" * n + "-a = 1"), 96, "100 operators"),
    "chain": (lambda n: formula("⊕".join("a" * n)), parser.MAX_DEPTH, "100 operators"),
    "product": (lambda n: formula("a = " + "*".join(["9" * 30] * n)), 99, "100 operators"),
    "quantifiers": (lambda n: formula("∀x " * n + "a"), parser.MAX_QUANTIFIERS, "12 quantifiers"),
    "digits": (lambda n: formula("a = " + "9" * n), parser.MAX_DIGITS, "30 digits"),
    "grounding": (rule_over, 79, "too large"),
    "premises": (lambda n: premises(long_rule, n), reader.MAX_PREMISES, "400 premises"),
    "sentence": (
        lambda n: problem(f"Tom {fill('A. ', n - 6)}x.\nIs Tom ill?"),
        reader.MAX_SENTENCE_CHARACTERS,
        "in one sentence",
    ),
    "sentences": (
        lambda n: problem("Answer. " * (n - 2) + "Tom is ill. Is he ill?"),
        reader.MAX_SENTENCES,
        "1,000 sentences",
    ),
    "lines": (lambda n: problem("Al is ill." + "\n" * n + "Is he?"), 9_999, "10,000 lines"),
    "messages": (lambda n: problem(*[""] * n, "Al is ill. Is he?"), 9_999, "10,000 lines"),
    "characters": (
        lambda n: problem("Al is ill. Is he?".ljust(n)),
        reader.MAX_CHARACTERS,
        "200,000 characters",
    ),
    "steps": (lambda n: steps("S1. From P1: A.\n" * n, LedgerFormat()), 32, "budget of 32"),
    "step length": (
        lambda n: steps("S1. From P1:".ljust(n - 2) + "A", LedgerFormat()),
        base.MAX_STEP_CHARACTERS,
        "10,000 characters",
    ),
    "step lines": (
        lambda n: steps("Premises:\n" + "- A.\n" * (n - 2) + "Derived Fact: A.", PaperFormat()),
        base.MAX_STEP_LINES,
        "100 lines",
    ),
    "prose": (
        lambda n: prose.Prose.of(fill("A. ", n)),
        prose.MAX_CHARACTERS,
        "50,000 characters",
    ),
    "chain sentences": (
        lambda n: prose.Prose.of(" ".join(f"{name(i)} is ill." for i in range(n))),
        prose.MAX_SENTENCES,
        "1,000 sentences",
    ),
    "proof premises": (lambda n: proof(premises=n), records.MAX_PREMISES, "at most 1000"),
    "proof actions": (lambda n: proof(actions=n), records.MAX_ACTIONS, "at most 100"),
    "nesting": (
        lambda n: next(json_rows(io.StringIO('{"a":' * n + "1" + "}" * n))).value(),
        200,
        "recursion limit",
    ),
}


def attempt(work, size):
    start = time.process_time()
    try:
        work(size)
        refusal = None
    except ValueError as error:
        refusal = str(error)
    return {"refusal": refusal, "seconds": round(time.process_time() - start, 3)}


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    for limit, (work, most, _) in LIMITS.items():
        sizes = {"half": most // 2, "at": most, "past": most + 1, "far past": 20 * most}
        tries = {where: attempt(work, size) for where, size in sizes.items()}
        print(json.dumps({"limit": limit} | tries), flush=True)
