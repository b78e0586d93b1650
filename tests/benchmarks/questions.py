"""A rule set, and files of questions to it."""

import json
from dataclasses import asdict
from pathlib import Path

from logictrack_vllm.policies.rule_set import load_policies

RULES = Path(__file__).parents[2] / "examples" / "expenses.toml"


def as_served(path=RULES):
    """How a server names that rule set."""
    return asdict(load_policies(path)[path.stem].rules)


def amended(folder):
    """Other rules under the same name."""
    (path := folder / RULES.name).write_text(RULES.read_text().replace("75", "80"))
    return path


def write_questions(path, answers):
    rows = ({"message": message, "answer": answer} for message, answer in answers.items())
    path.write_text("\n".join(map(json.dumps, rows)))
    return path
