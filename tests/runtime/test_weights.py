import random
from pathlib import Path
from unittest.mock import Mock

import pytest
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.runtime import weights
from logictrack_vllm.runtime.weights import identity, is_downloaded
from tests.training import tiny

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


def test_mistrals_second_copy_of_its_weights_changes_nothing(saved):
    served, trained = saved("served"), saved("trained", RETRAINED)
    for folder in served, trained:
        Path(folder, "consolidated.safetensors").write_bytes(WEIGHTS)
    assert key(served) == key(trained)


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


def test_replies_are_cached_by_the_weights_of_a_model_and_of_a_lora_of_vllms_own(saved):
    def version(model, lora=None):
        chat = Mock(model_config=Mock(model=model, revision=None, quantization=None))
        chat.renderer.get_tokenizer.return_value = tiny.tokenizer()
        chat.chat_template = None
        chat.models.model_name.return_value = "the same name"
        chat._maybe_get_adapters.return_value = lora and Mock(lora_int_id=1, lora_path=lora)
        return LocalEngine(chat, ChatCompletionRequest(messages=[])).version

    old, new = saved("old", WEIGHTS), saved("new", RETRAINED)
    assert version(old) == version(saved("copy", WEIGHTS))
    assert len({version(old), version(new), version(old, old), version(old, new)}) == 4


def test_with_no_files_the_name_and_revision_have_to_do(saved):
    names = ["org/absent", "org/other", "s3://bucket/model", saved("empty")]
    assert len({key("org/absent", "v2"), *map(key, names)}) == 5


def test_a_model_is_downloaded_once_all_its_shards_are(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *_, **__: f"{tmp_path}/config")
    for shard in 1, 2:
        assert not is_downloaded("org/model", None)
        (tmp_path / f"model-0000{shard}-of-00002.safetensors").touch()
    assert is_downloaded("org/model", None)
