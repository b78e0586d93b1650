"""A part of examples/leave.md as a model compiles it, and asking it questions."""

from pathlib import Path

from logictrack_vllm.policies.compile import compile_rules
from logictrack_vllm.policies.document import read_document
from logictrack_vllm.policies.review import decided
from logictrack_vllm.policies.rule_set import load_policies
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.search.roles import Replies
from tests.scripted import Reader

EXAMPLES = Path(__file__).parents[2] / "examples"
DOCUMENT = (EXAMPLES / "leave.md").read_text()
EXPENSES = load_policies(EXAMPLES / "expenses.toml")["expenses"]
COMPILED = """\
SUBJECT | the person
FACT | service(x) | length of service | years
FACT | hours(x) | working week | hours
FACT | birth_parent(x) | is the birth parent |
FACT | adopted(x) | has adopted a child |
FACT | days_sick(x) | time off sick | days
FACT | hospital(x) | was admitted to hospital |
FACT | start(x) | first day of leave | date
DECIDED | allowance(x) | annual leave allowance | days
DECIDED | deadline(x) | last day to ask | date
DECIDED | parental(x) | is eligible for paid parental leave |
DECIDED | note(x) | needs a doctor's note |
4,5 | Under 2 years gives 20 days. | forall x. service(x) < 2 -> allowance(x) = 20
4,6 | 2 to 5 years gives 25. | forall x. service(x) >= 2 and service(x) <= 5 -> allowance(x) = 25
4,7 | Over 5 years gives 30 days. | forall x. service(x) > 5 -> allowance(x) = 30
9 | A formula cannot name a day without its year. | ?
10 | Requests are due 14 days ahead. | forall x. deadline(x) = start(x) - 14
13 | Who is eligible for parental leave. | forall x. parental(x) <-> service(x) >= 1 \
and hours(x) >= 20 and (birth_parent(x) or adopted(x))
20,21 | Who needs a note. | forall x. note(x) <-> days_sick(x) > 3 and not hospital(x)
END"""


async def compiled(*replies, document=DOCUMENT, earlier=None):
    model = Replies(Reader(*replies or [COMPILED]))
    return await compile_rules(read_document(document, "leave.md"), model, earlier)


def approved(rule_set):
    return decided(rule_set, approve=[f"P{n + 1}" for n in range(len(rule_set.rules))])


def asked(policy, *turns, **given):
    """A turn that starts with "(assistant) " or "(system) " has that role."""
    messages = []
    for turn in turns:
        role, _, text = turn[1:].partition(") ") if turn.startswith("(") else ("user", "", turn)
        messages.append({"role": role, "content": text})
    return read_problem(messages, policy=policy, required=True, **given)
