"""The adapter that reads text into formulas."""
