"""Launching vLLM, and every private use or patch of it."""
