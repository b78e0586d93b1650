"""Other people's packages, which only their own arms need."""

import sys
from importlib import import_module
from types import ModuleType

from logictrack_vllm.installed import install


def peer(module: str, package: str, python: tuple[int, int] = (3, 11)) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError:
        newer = f" on Python {python[0]}.{python[1]} or later" if sys.version_info < python else ""
        raise ValueError(
            f"one of these arms needs {package}{newer}. Run\n  {install('peers')}"
        ) from None
