"""Data sets, metrics and accuracy runs."""
