import json

import pytest

from logictrack_benchmarks.data import Row


@pytest.fixture
def puzzles(monkeypatch):
    """Every row is read literally, since the test model cannot read a whole problem."""
    monkeypatch.setattr(Row, "is_literal", True)


@pytest.fixture
def problems(tmp_path):
    """Four rows with gold logic: Mara is a pilot in all, and a cook in the first three."""
    path = tmp_path / "mine.jsonl"
    with path.open("w") as out:
        for number, name in enumerate(["Ann", "Bob", "Cy", "Di"]):
            job = "cook" if number < 3 else "judge"
            row = {
                "id": name,
                "premises": ["Mara is a pilot.", f"Every pilot is a {job}.", f"{name} is tall."],
                "premises_logic": ["pilot(mara)", f"forall x. pilot(x) -> {job}(x)", "tall(a)"],
                "claim": "Mara is a cook.",
                "claim_logic": "cook(mara)",
                "answer": "True" if number < 3 else "Unknown",
            }
            print(json.dumps(row), file=out)
    return path
