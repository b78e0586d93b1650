import pytest
import torch
from triton.runtime import interpreter
from triton.runtime.jit import JITFunction


@pytest.fixture
def device(monkeypatch):
    """CUDA if there is one, and otherwise the CPU with Triton's interpreter.

    `TRITON_INTERPRET` counts only before Triton is imported, and would reach other tests' servers.
    """
    if torch.cuda.is_available():
        yield torch.device("cuda")
        return

    def interpreted(method):
        def call(function, *args, **options):
            return getattr(interpreter.InterpretedFunction(function.fn), method)(*args, **options)

        return call

    for method in ("run", "__call__"):
        monkeypatch.setattr(JITFunction, method, interpreted(method))
    # The interpreter leaves some of its patches to the language, and nothing compiles after that.
    patches, patch = [], interpreter._patch_lang
    monkeypatch.setattr(interpreter, "_patch_lang", lambda fn: keep(patches, patch(fn)))
    yield torch.device("cpu")
    for each in reversed(patches):
        each.restore()


def keep(kept, item):
    kept.append(item)
    return item
