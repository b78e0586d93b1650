from tests.logic.conftest import pool

__all__ = ["pool"]
