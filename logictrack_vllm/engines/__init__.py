"""Where tokens come from: vLLM in this process, or an OpenAI-compatible URL."""
