"""An adapter that an earlier run saved."""

from pathlib import Path

from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from safetensors import SafetensorError, safe_open

from logictrack_vllm.adapters.manifest import MANIFEST, Manifest


def finished_adapter(path: Path, role: str) -> Manifest:
    """Raises a `ValueError` before any model loads, and before PEFT looks for it on the Hub."""
    for name in (CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME, MANIFEST):
        if not (path / name).is_file():
            raise ValueError(f"{path} is not an adapter that training finished: it has no {name}")
    manifest = Manifest.read(path)
    if manifest.role != role:
        raise ValueError(f"{path} was trained as a {manifest.role}, not as a {role}")
    try:
        with safe_open(path / SAFETENSORS_WEIGHTS_NAME, "pt"):
            return manifest
    except SafetensorError as error:
        raise ValueError(f"{path / SAFETENSORS_WEIGHTS_NAME} is damaged: {error}") from None
