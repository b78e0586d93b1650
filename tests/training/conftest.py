import pytest

from logictrack_training.translator import examples
from logictrack_vllm.audit.translation import shorthand
from logictrack_vllm.audit.translation.words import split
from logictrack_vllm.logic.parser import parse

LESSONS = [("Mara is a pilot.", "pilot(mara)"), ("Tom is not very rich.", "not very_rich(tom)")]


@pytest.fixture(autouse=True)
def lessons(monkeypatch):
    """Two examples by turns, in place of those that need the published data."""
    both = [
        {
            "prompt": shorthand.prompt(split(text)),
            "completion": [{"role": "assistant", "content": shorthand.write(parse(formula))}],
        }
        for text, formula in LESSONS
    ]
    monkeypatch.setattr(examples, "examples", lambda _, count, seed: (both * count)[:count])
    return both
