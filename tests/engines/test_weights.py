import random
from pathlib import Path

import pytest

from logictrack_vllm.engines import weights
from logictrack_vllm.engines.weights import identity

WEIGHTS, RETRAINED = (random.Random(seed).randbytes(4 * 2**20) for seed in (0, 1))


@pytest.fixture
def saved(tmp_path):
    def save(name, *shards, kind="safetensors"):
        (tmp_path / name).mkdir()
        for number, shard in enumerate(shards):
            (tmp_path / name / f"model-{number}.{kind}").write_bytes(shard)
        return str(tmp_path / name)

    return save


def key(model, revision=None, quantization=None):
    return identity(model, revision, quantization).key


def test_a_copy_under_another_name_is_the_same_model(saved, monkeypatch):
    first, copy = saved("first", WEIGHTS), saved("copy", WEIGHTS)
    monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *_, **__: f"{copy}/config.json")
    assert key(first) == key(copy) == key(f"{copy}/model-0.safetensors") == key("org/cached")


@pytest.mark.parametrize("kind", ["safetensors", "bin", "gguf"])
def test_training_any_shard_or_quantizing_makes_another_model(saved, kind):
    base = saved("base", WEIGHTS, WEIGHTS, kind=kind)
    last_layers = saved("tuned", WEIGHTS, WEIGHTS[: 3 * 2**20] + RETRAINED[: 2**20], kind=kind)
    assert len({key(base), key(last_layers), key(base, quantization="fp8")}) == 3


def test_new_weights_in_an_old_folder_count_from_the_next_start(saved):
    folder = saved("model", WEIGHTS)
    loaded = key(folder)
    Path(folder, "model-0.safetensors").write_bytes(RETRAINED)
    assert key(folder) == loaded
    weights.fingerprint.cache_clear()
    assert key(folder) != loaded


def test_with_no_files_the_name_and_revision_have_to_do(saved):
    names = ["org/absent", "org/other", "s3://bucket/model", saved("empty")]
    assert len({key("org/absent", "v2"), *map(key, names)}) == 5
