"""A supervised LoRA run, whatever the adapter is for."""
