"""The `logictrack train` actions for preferences."""
