import pytest

from logictrack_benchmarks.data import Row


@pytest.fixture
def puzzles(monkeypatch):
    """Every row is read literally, since the test model cannot read a whole problem."""
    monkeypatch.setattr(Row, "is_literal", True)
