"""LoRA adapters: their manifests, their versions in vLLM, and the aliases that name them."""
