import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.extremes import LIMITS

SECONDS = 5
"""Of CPU time. The slowest takes under one."""


@pytest.fixture(scope="module")
def tries():
    command, root = [sys.executable, "-m", "tests.extremes"], Path(__file__).parents[1]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return {row.pop("limit"): row for row in map(json.loads, done.stdout.splitlines())}


@pytest.mark.parametrize("limit", LIMITS)
def test_input_at_a_limit_is_taken_and_past_it_refused_under_a_cap(tries, limit):
    sizes, (*_, words) = tries[limit], LIMITS[limit]
    assert (sizes["half"]["refusal"], sizes["at"]["refusal"]) == (None, None)
    assert words in sizes["past"]["refusal"]
    assert sizes["far past"]["refusal"]
    assert max(each["seconds"] for each in sizes.values()) < SECONDS
