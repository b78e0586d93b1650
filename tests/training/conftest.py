import json

import pytest
import torch

from logictrack_training import hardware, translator
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading import shorthand

LESSONS = [("Mara is a pilot.", "pilot(mara)"), ("Tom is never very late.", "not very_late(tom)")]


@pytest.fixture(autouse=True)
def _on_one_cpu(request, monkeypatch):
    """Most tests compare weights exactly, or patch a trainer that must run in this process."""
    if "any_device" not in request.fixturenames and "url" not in request.fixturenames:
        monkeypatch.setattr(hardware, "on_cpu", lambda: True)
        monkeypatch.setattr(hardware, "dtype", lambda: torch.float32)


@pytest.fixture
def any_device():
    """The test trains on whatever the machine has."""


@pytest.fixture
def lessons(monkeypatch):
    """Two examples by turns, in place of those that need the published data."""
    both = [
        {
            "prompt": shorthand.prompt(text),
            "completion": [{"role": "assistant", "content": shorthand.write(parse(formula))}],
        }
        for text, formula in LESSONS
    ]

    def examples(_, count, seed):
        return [("a lesson", each) for each in (both * count)[:count]]

    monkeypatch.setattr(translator, "sentence_examples", examples)
    return both


@pytest.fixture
def problems(tmp_path):
    """Two claims about each of five people."""
    rows = [
        {"premises": [f"{name} is a pilot."], "claim": f"{name} is {claim}.", "answer": answer}
        for name in ("Ann", "Bo", "Cy", "Di", "Ed")
        for claim, answer in (("a pilot", "True"), ("a cook", "Unknown"))
    ]
    path = tmp_path / "mine.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return str(path)
