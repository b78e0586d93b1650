import json
import math
import subprocess
import sys

import pytest

from logictrack_kernels.arguments import (
    KEY,
    MAX_CHARACTERS,
    MAX_STEPS,
    MAX_TOKEN_ID,
    MAX_TOKENS,
    RefutedStep,
    read_steps,
    write_steps,
)


def one_step(**fields):
    return json.dumps([{"tokens": [1], "logprobs": [-1]} | fields])


def test_the_largest_request_is_read_back_as_it_was_written():
    step = RefutedStep([MAX_TOKEN_ID] * MAX_TOKENS, [-1.2345678901234567e-100] * MAX_TOKENS)
    assert read_steps(write_steps([step] * MAX_STEPS)) == [step] * MAX_STEPS


@pytest.mark.parametrize("extra_args", [None, {}, {"other": 1}, {KEY: "[]"}])
def test_a_request_need_not_use_the_hook(extra_args):
    assert read_steps(extra_args) == []


MISTAKES = {
    "JSON in a string": [3, None, [1, 2], " " * MAX_CHARACTERS + "[]"],
    "not valid JSON": ["", "[{", "[" * 100_000, "9" * 10_000],
    "a list of at most": ["{}", "null", json.dumps([{}] * (MAX_STEPS + 1))],
    "must look like": ["[[1]]", '[{"tokens": [1]}]', one_step(tokens="1"), one_step(text="a")],
    "1 to 256 tokens": [one_step(tokens=[]), one_step(tokens=[1] * (MAX_TOKENS + 1))],
    "for each token": [one_step(logprobs=[]), one_step(logprobs=[-1, -1])],
    "must be an integer": [one_step(tokens=[each]) for each in (-1, 2**31, 1.0, True, "1", [1])],
    "must be a number": [
        one_step(logprobs=[each]) for each in (0.1, math.nan, -math.inf, -(10**400), False, None)
    ],
}


@pytest.mark.parametrize("reason", MISTAKES)
def test_a_mistake_is_refused_with_its_reason(reason):
    for value in MISTAKES[reason]:
        with pytest.raises(ValueError, match=f"^{KEY}: .*{reason}"):
            read_steps({KEY: value})


def test_arguments_can_be_written_without_torch_or_vllm():
    code = "import sys, logictrack_kernels.arguments; assert not {'torch', 'vllm'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)
