"""The vLLM endpoint plugin and its launcher."""
