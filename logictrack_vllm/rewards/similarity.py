"""How alike sentences are, by the cosine of their embeddings."""

import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from logictrack_vllm.installed import install
from logictrack_vllm.reading.model import ModelError

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from torch import Tensor

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

_lock = threading.Lock()
"""A fast tokenizer cannot be used by two threads at once."""


class NoEmbedder(ModelError):
    """It is not installed, or did not load."""


def nearest(embedder: str, sentence: str, others: Sequence[str]) -> tuple[int, float]:
    """The first of the most alike, and its similarity from 0 to 1. A copy needs no model."""
    for index, other in enumerate(others):
        if same_words(sentence, other):
            return index, 1.0
    with _lock:
        vector = _vector(embedder, sentence)
        cosines = [float(vector @ _vector(embedder, other)) for other in others]
    return cosines.index(max(cosines)), min(max(*cosines, 0.0), 1.0)


def same_words(left: str, right: str) -> bool:
    return left.casefold().rstrip(" .").split() == right.casefold().rstrip(" .").split()


@lru_cache(maxsize=8192)
def _vector(embedder: str, sentence: str) -> "Tensor":
    return _model(embedder).encode(
        sentence, convert_to_tensor=True, normalize_embeddings=True, show_progress_bar=False
    )


@cache
def _model(name: str) -> "SentenceTransformer":
    try:
        from sentence_transformers import SentenceTransformer
    except ModuleNotFoundError as error:
        raise NoEmbedder(f"premise validity needs an extra: {install('similarity')}") from error
    try:
        # The GPU is the trainer's.
        return SentenceTransformer(name, device="cpu")
    except (OSError, ValueError) as error:
        raise NoEmbedder(f"the embedder {name} did not load: {error}") from error
