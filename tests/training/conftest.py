import json

import pytest

from logictrack_training.translator import examples
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading import shorthand

LESSONS = [("Mara is a pilot.", "pilot(mara)"), ("Tom is never very late.", "not very_late(tom)")]


@pytest.fixture(autouse=True)
def lessons(monkeypatch):
    """Two examples by turns, in place of those that need the published data."""
    both = [
        {
            "prompt": shorthand.prompt(text),
            "completion": [{"role": "assistant", "content": shorthand.write(parse(formula))}],
        }
        for text, formula in LESSONS
    ]
    monkeypatch.setattr(examples, "examples", lambda _, count, seed: (both * count)[:count])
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
