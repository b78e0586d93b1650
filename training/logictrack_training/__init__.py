"""Fine-tuning: examples, recipes and LoRA runs."""
