"""Fine-tuning, from traces to a LoRA adapter that vLLM can load.

`command` declares each action of `logictrack train`, and the module of that name runs it. One that
trains gathers its examples into a `run.Course`, and hands that and its trainer to `run.train`.
"""
