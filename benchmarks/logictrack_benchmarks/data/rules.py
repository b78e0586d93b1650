"""The rule set that a user's questions are put to."""

from logictrack_benchmarks.row import Rules
from logictrack_vllm.engines.placement import only_policy
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.settings import read_settings


def read_rules(path: str) -> Rules:
    (policy,) = only_policy(read_settings({"rules": path})).values()
    # A question that states nothing has the rules for its only premises.
    problem = read_problem([{"role": "user", "content": "Is it so?"}], policy=policy)
    assert problem.rules
    return Rules(problem.rules, tuple(each.text for each in problem.premises))
