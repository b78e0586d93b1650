"""Reinforcement learning from the checks on each step, after Proof-R1."""
