"""Proof actions: steps that name their dependencies and their rule, after Proof-R1."""
