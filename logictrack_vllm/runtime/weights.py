"""Telling a local model's weights from any others, whatever they are called."""

import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from logictrack_vllm.reading.calibration import Identity

_SAMPLES = 64
_SAMPLE_BYTES = 16_384
# Mistral publishes its weights twice. vLLM fetches the first kind, and training the second.
_KINDS = ("consolidated*.safetensors", "*.safetensors", "*.bin", "*.pt", "*.gguf")


def identity(model: str, revision: str | None, quantization: str | None) -> Identity:
    return Identity.of(model, fingerprint(model, revision, quantization))


@cache
def fingerprint(model: str, revision: str | None = None, quantization: str | None = None) -> str:
    """Samples each file, since hashing a 70B model whole would take minutes.

    Training changes weights throughout a file. Where no file is found, the name has to do.
    The first result stands, since a running engine does not see its files change.
    """
    digest = sha256(str(quantization).encode())
    files = _files(model, revision)
    for sample in (sample for file in files for sample in _samples(file)):
        digest.update(sample)
    return digest.hexdigest() if files else f"{model} {revision} {quantization}"


def is_downloaded(model: str, revision: str | None) -> bool:
    """A shard's name says how many there are. What lies at a path or a URL is not downloaded."""
    if Path(model).exists() or "://" in model:
        return True
    files = _files(model, revision)
    counts = [int(count) for file in files for count in re.findall(r"-of-(\d+)", file.name)]
    return len(files) >= max(counts, default=1)


def _files(model: str, revision: str | None) -> list[Path]:
    folder = Path(model)
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        try:
            config = try_to_load_from_cache(model, "config.json", revision=revision)
        except ValueError:  # No name on the Hub, but a URL.
            return []
        if not isinstance(config, str):
            return []
        folder = Path(config).parent
    return next(filter(None, (sorted(folder.glob(kind)) for kind in _KINDS)), [])


def _samples(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        for index in range(_SAMPLES):
            file.seek(size * index // _SAMPLES)
            yield file.read(_SAMPLE_BYTES)
