"""Lets vLLM's V2 runner start on a CPU, in Triton's interpreter. Each of its processes loads it."""

from types import SimpleNamespace

from triton import backends
from triton.runtime import interpreter

# vLLM takes Triton to be missing unless there is a backend of this name.
backends.backends["cpu"] = backends.Backend(
    compiler=SimpleNamespace(supports_target=lambda _: False),
    driver=SimpleNamespace(is_active=lambda: False),
)

_store = interpreter.InterpreterBuilder.create_masked_store


def _store_with_boolean_mask(self, pointers, value, mask, *rest):
    mask = interpreter.TensorHandle(mask.data.astype(bool), mask.dtype)
    return _store(self, pointers, value, mask, *rest)


interpreter.InterpreterBuilder.create_masked_store = _store_with_boolean_mask
