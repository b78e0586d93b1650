import pytest
import torch
from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import JITFunction


@pytest.fixture
def device(monkeypatch):
    """CUDA if there is one, and otherwise the CPU with Triton's interpreter.

    `TRITON_INTERPRET` counts only before Triton is imported, and would reach other tests' servers.
    """
    if torch.cuda.is_available():
        return torch.device("cuda")

    def interpreted(method):
        def call(function, *args, **options):
            return getattr(InterpretedFunction(function.fn), method)(*args, **options)

        return call

    for method in ("run", "__call__"):
        monkeypatch.setattr(JITFunction, method, interpreted(method))
    return torch.device("cpu")
