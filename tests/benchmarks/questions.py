"""A rule set, and files of questions to it."""

import json
import re
from dataclasses import asdict
from pathlib import Path

from logictrack_vllm.policies.rule_set import load_policies
from logictrack_vllm.reading import case

RULES = Path(__file__).parents[2] / "examples" / "expenses.toml"
WINE = "I bought wine, which is alcohol. Will it be reimbursed?"
DESK = "I bought a desk, as an expense. Will it be reimbursed?"
_ASK = "ASK 2 | Is it reimbursed? | reimbursed"


def on_expenses(body):
    """A model in every role. It finds that wine is not reimbursed, and a desk may be."""
    system, task = body["messages"][0]["content"], body["messages"][-1]["content"]
    is_wine = "wine" in task.lower()
    if system != case.PROMPT.instructions.strip():
        proof = "S1. From P4, P7: Wine is not reimbursed.\n" * system.startswith("Reason")
        return f"{proof}Answer: False" if is_wine else "Answer: Unknown"
    if task.startswith("Step: "):
        return "not reimbursed(wine)"
    if is_wine:
        return f"1 | The wine is alcohol. | alcohol_purchase(wine)\n{_ASK}(wine)"
    return f"1 | The desk is an expense. | expense(desk)\n{_ASK}(desk)"


def as_served(path=RULES):
    """How a server names that rule set."""
    return asdict(load_policies(path)[path.stem].rules)


def amended(folder):
    """Other rules under the same name."""
    by_hand = re.sub("approved = .*", "", RULES.read_text())
    (path := folder / RULES.name).write_text(by_hand.replace("75", "80"))
    return path


def question_counts(report):
    """The first line of that table in `eval`'s report."""
    return re.findall(r"\d+/\d+", report.partition("## Questions to the rule set")[2])[:3]


def write_questions(path, answers):
    rows = ({"message": message, "answer": answer} for message, answer in answers.items())
    path.write_text("\n".join(map(json.dumps, rows)))
    return path
