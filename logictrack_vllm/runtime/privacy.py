from logictrack_vllm.runtime.patches import apply as quiet_crash_dump

__all__ = ["quiet_crash_dump"]
