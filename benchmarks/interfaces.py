"""How long each interface takes, on small inputs and at its limits.

A case is a function that writes its input into a folder, and returns the arguments of a Python
process. That process is timed whole, with its start-up and imports, in seconds of CPU time.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import tomli_w

DEADLINE = "forall x. p0(x) and filed(x) > 2027-02-15 -> late(x)"
Case = Callable[[Path], list[str]]
Json = dict[str, object]


def chain(count: int) -> list[str]:
    return [f"forall x. p{n}(x) -> p{n + 1}(x)" for n in range(count)]


def web(count: int, seed: int = 0) -> list[str]:
    """Rules that lead round in circles, with amounts, and with bans that some of them break."""
    rng, rules = Random(seed), []
    for _ in range(count):
        first, second, result = (f"p{n}(x)" for n in rng.sample(range(count // 4 + 3), 3))
        bound = f"amount{rng.randrange(4)}(x) {rng.choice('<>')} {rng.randrange(500)}"
        second = rng.choice([second, second, f"not {second}", bound])
        rules.append(f"forall x. {first} and {second} -> {'not ' * (rng.random() < 0.1)}{result}")
    return rules


def command(*words: object) -> list[str]:
    return ["-m", "logictrack_vllm", *map(str, words)]


def written(folder: Path, rows: Iterable[Json]) -> Path:
    path = folder / "rows.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def rules_check(formulas: list[str], folder: Path) -> list[str]:
    rules = [{"text": each, "formula": each, "reviewed": True} for each in formulas]
    (folder / "rules.toml").write_text(tomli_w.dumps({"version": 1, "rules": rules}))
    return command("rules", "check", folder / "rules.toml")


def prove(rows: int, rules: int, folder: Path) -> list[str]:
    facts = ["p0(ann)", "p1(ann)", "p2(ann)", "amount0(ann) = 250", "p3(bo)"]
    problems: list[Json] = [
        {"premises": [*web(rules, seed), *facts], "claim": "p4(ann)"} for seed in range(rows)
    ]
    return command("prove", written(folder, problems))


def actions(steps: int, premises: int, folder: Path) -> list[str]:
    ids = ["P1", *(f"s{n}" for n in range(1, steps)), "True"]
    taken = [
        {
            "id": ids[n],
            "dependencies": [f"P{n + 1}", ids[n - 1]],
            "conclusion": f"p{n}(ann)",
            "rule": "modus_ponens",
        }
        for n in range(1, steps + 1)
    ]
    given = ["p0(ann)", *chain(premises - 1)]
    proof: Json = {"premises": given, "claim": f"p{steps}(ann)", "actions": taken}
    return command("actions", written(folder, [proof]))


def wide_action(clauses: int, folder: Path) -> list[str]:
    """One use of a rule of many clauses, beside facts that name 64 things."""
    rule = "forall x. " + " and ".join(f"(p(x) -> q{n}(x))" for n in range(clauses))
    facts = " and ".join(f"p(c{n})" for n in range(64))
    step = {"dependencies": ["P1", "P2"], "conclusion": "q0(c0)", "rule": "modus_ponens"}
    proof: Json = {
        "premises": [rule, facts],
        "claim": "q0(c0)",
        "actions": [{"id": "True", **step}],
    }
    return command("actions", written(folder, [proof]))


def trace(premises: list[str], steps: int, status: str) -> Json:
    """A proof along a chain."""
    given = ["p0(ann)", *premises]
    taken = [
        {
            "id": f"S{n}",
            "text": f"Step {n}.",
            "formula": f"p{n}(ann)",
            "status": "verified" if status == "verified" else "undecided",
            "settles": "True" if n == steps and status == "verified" else None,
            **dict.fromkeys(["cited", "uses"], (f"P{n + 1}", f"S{n - 1}" if n > 1 else "P1")),
        }
        for n in range(1, steps + 1)
    ]
    return {
        "version": 1,
        "status": status,
        "answer": "True",
        "answer_status": status,
        "premises": [{"id": f"P{n}", "text": f, "formula": f} for n, f in enumerate(given, 1)],
        "claim": {"text": "The claim.", "formula": f"p{steps}(ann)"},
        "steps": taken,
    }


def proved(count: int, premises: int, steps: int) -> list[Json]:
    return [trace(chain(premises - 1), steps, "verified")] * count


def undecided(count: int) -> list[Json]:
    """Twelve pigeons in eleven holes keep Z3 busy for minutes."""
    pigeons, holes = range(12), range(11)
    housed = [" or ".join(f"in_{p}_{h}" for h in holes) for p in pigeons]
    alone = [
        " and ".join(f"not (in_{p}_{h} and in_{q}_{h})" for h in holes)
        for p in pigeons
        for q in range(p)
    ]
    return [trace(housed + alone, 1, "unverified")] * count


def replay(traces: list[Json], folder: Path) -> list[str]:
    return command("replay", written(folder, traces))


def report(traces: list[Json], folder: Path) -> list[str]:
    return command("report", written(folder, traces), "--out", folder / "report.html")


def story(premises: int, steps: int, seed: int) -> tuple[list[Json], list[Json]]:
    """Plain sentences with their formulas: premises, and the facts that follow one by one."""
    kinds = [f"kind{seed}no{n}" for n in range(premises)]
    facts: list[Json] = [{"text": f"Ann is a {k}.", "formula": f"{k}(ann)"} for k in kinds]
    rules: list[Json] = [
        {"text": f"Every {a} is a {b}.", "formula": f"forall x. {a}(x) -> {b}(x)"}
        for a, b in pairwise(kinds)
    ]
    return [facts[0], *rules], facts[1 : steps + 1]


def prove_text(rows: int, premises: int, folder: Path) -> list[str]:
    stories = (story(premises, 5, seed) for seed in range(rows))
    problems: Iterable[Json] = (
        {"premises": [{"text": e["text"]} for e in given], "claim": {"text": facts[-1]["text"]}}
        for given, facts in stories
    )
    return command("prove", written(folder, problems))


def rules_compile(rules: int, folder: Path) -> list[str]:
    (folder / "policy.md").write_text("\n\n".join(str(e["text"]) for e in story(rules, 0, 0)[0]))
    return command("rules", "compile", folder / "policy.md")


def audit(chains: int, premises: int, steps: int, folder: Path) -> list[str]:
    rows: Iterable[Json] = (
        {
            "premises": [each["text"] for each in given],
            "claim": facts[-1]["text"],
            "reasoning": " ".join(f"So {each['text']}" for each in facts) + "\nAnswer: True",
        }
        for given, facts in (story(premises, steps, seed) for seed in range(chains))
    )
    return command("audit", written(folder, rows), "--reading", "literal", "--json")


def rewards(problems: int, premises: int, steps: int, folder: Path) -> list[str]:
    """Eight completions a problem, as GRPO would ask for."""
    rows: list[Json] = []
    for given, facts in (story(premises, steps, seed) for seed in range(problems)):
        grounds = ["P1", *(f"S{n}" for n in range(1, steps))]
        lines = [
            f"S{n}. From P{n + 1}, {grounds[n - 1]}: {e['text']}" for n, e in enumerate(facts, 1)
        ]
        completion = "\n".join([*lines, "Answer: True"])
        rows += [
            {"completions": completion, "premises": given, "claim": facts[-1], "answer": "True"}
        ] * 8
    return ["-c", _SCORE, str(written(folder, rows))]


_SCORE = """
import json, sys
from logictrack_vllm.rewards import LogicReward
rows = [json.loads(line) for line in open(sys.argv[1])]
assert all(LogicReward()(**{name: [row[name] for row in rows] for name in rows[0]}))
"""

CASES: dict[str, Case] = {
    "prove, 200 rows of 20 sentences": partial(prove_text, 200, 20),
    "prove, 5 rows of 400 sentences": partial(prove_text, 5, 400),
    "rules compile, 400 plain rules": partial(rules_compile, 400),
    "audit, 1 plain chain": partial(audit, 1, 20, 5),
    "audit, 100 plain chains": partial(audit, 100, 20, 5),
    "audit, 30 steps on 400 premises": partial(audit, 1, 400, 30),
    "rewards, 1 problem": partial(rewards, 1, 20, 5),
    "rewards, 16 problems": partial(rewards, 16, 20, 5),
    "rewards, 30 steps on 400 premises": partial(rewards, 1, 400, 30),
    "prove, 1 row of 20 premises": partial(prove, 1, 15),
    "prove, 200 rows of 20 premises": partial(prove, 200, 15),
    "prove, 5 rows of 400 premises": partial(prove, 5, 395),
    "rules check, 10 rules": partial(rules_check, web(10)),
    "rules check, a chain of 400 rules": partial(rules_check, chain(400)),
    "rules check, 400 rules, one with a date": partial(rules_check, [*chain(399), DEADLINE]),
    "rules check, a web of 400 rules": partial(rules_check, web(400)),
    "actions, 5 actions on 20 premises": partial(actions, 5, 20),
    "actions, 100 actions on 1,000 premises": partial(actions, 100, 1000),
    "actions, a rule of 90 clauses and 64 names": partial(wide_action, 90),
    "replay, 1 trace of 5 steps": partial(replay, proved(1, 20, 5)),
    "replay, 100 traces of 5 steps": partial(replay, proved(100, 20, 5)),
    "replay, 32 steps on 400 premises": partial(replay, proved(1, 400, 32)),
    "replay, 2 traces that timed out": partial(replay, undecided(2)),
    "report, 1 trace": partial(report, proved(1, 20, 5)),
    "report, 500 traces": partial(report, proved(500, 20, 5)),
}


def seconds(arguments: list[str], limit: float) -> float | None:
    """None if it ran past the limit. Exit status 1 is a finding, such as a rule that is dead."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    try:
        ended = subprocess.run(
            [sys.executable, *arguments], capture_output=True, text=True, timeout=limit
        )
    except subprocess.TimeoutExpired:
        return None
    if ended.returncode > 1 or ended.returncode < 0 or "Traceback" in ended.stderr:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{ended.stderr}")
    return used() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", default="", metavar="TEXT", help="the cases whose names have this text")
    add("--limit", type=float, default=120, metavar="SECONDS", help="stop a case after so long")
    args = parser.parse_args()
    print("| Case | Seconds of CPU |\n| --- | --- |")
    for name in (name for name in CASES if args.only in name):
        with TemporaryDirectory() as folder:
            used = seconds(CASES[name](Path(folder)), args.limit)
        print(f"| {name} | {'stopped' if used is None else f'{used:.2f}'} |", flush=True)


if __name__ == "__main__":
    main()
