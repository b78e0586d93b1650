import pytest

from logictrack_vllm.engines.adapter import Adapter
from logictrack_vllm.engines.manifest import Manifest
from logictrack_vllm.engines.standalone import translator_model
from logictrack_vllm.settings import Settings
from tests.adapters import V1, adapter_at
from tests.servers import MODEL, mock_openai


def read(path):
    return Adapter.translator(Settings(translator_adapter=path))


def test_a_version_1_manifest_is_read():
    manifest = Manifest.read(V1)
    assert (manifest.role, manifest.base_model, manifest.shorthand) == ("translator", MODEL, 1)
    assert (manifest.recipe["rank"], manifest.examples, manifest.seed) == (16, 600, 0)


def test_the_name_follows_the_weights_and_not_the_folder(tmp_path):
    name = read(adapter_at(tmp_path / "a")).name
    assert read(adapter_at(tmp_path / "b")).name == name
    assert read(adapter_at(tmp_path / "a", weight=2)).name != name


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"role": "reasoner"}, "trained as a reasoner"),
        ({"shorthand": 0}, "writes shorthand 0"),
        ({"version": 2}, "version: Input should be 1"),
        ({"rank": 1024}, "r: Input should be less"),
    ],
)
def test_an_adapter_for_something_else_is_refused(tmp_path, fields, cause):
    with pytest.raises(ValueError, match=cause):
        read(adapter_at(tmp_path, **fields))


@pytest.mark.parametrize(
    "name", ["logictrack.json", "adapter_config.json", "adapter_model.safetensors"]
)
def test_a_cut_or_missing_file_is_named(tmp_path, name):
    file = adapter_at(tmp_path) / name
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(ValueError, match=name):
        read(tmp_path)
    file.unlink()
    with pytest.raises(ValueError, match=name):
        read(tmp_path)


def test_a_local_base_model_is_known_by_any_path(tmp_path, monkeypatch):
    (tmp_path / "base").mkdir()
    monkeypatch.chdir(tmp_path)
    read(adapter_at(tmp_path / "a", base_model=str(tmp_path / "base"))).check_base("./base/")


async def test_a_remote_translator_needs_no_local_model():
    with mock_openai(lambda body: "Yes") as (url, received):
        async with translator_model(Settings(translator_url=url), None, []) as (model, trained):
            for seed in (None, 5):
                assert await model.reply([], grammar="Yes", max_tokens=4, seed=seed) == "Yes"
    assert not trained
    assert [(body["temperature"], body.get("seed")) for body in received[-2:]] == [
        (0, None),
        (1, 5),
    ]
