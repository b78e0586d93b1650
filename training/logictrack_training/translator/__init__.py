"""The adapter that translates sentences into formulas."""
