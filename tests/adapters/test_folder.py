import numpy as np
import pytest
from safetensors.numpy import save_file

from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.adapters.manifest import Manifest, Tuning
from logictrack_vllm.audit.methods import ledger_format
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.engines.cast import translator_roles
from logictrack_vllm.search.roles import Replies
from logictrack_vllm.settings import Settings
from tests.adapters.folders import V1, adapter_at
from tests.servers import MODEL, mock_openai

REASONS = {"role": "reasoner", "steps": ledger_format.VERSION}


def read(path):
    return Adapter.translator(Settings(translator_adapter=path))


def reasoner(path, **fields):
    return Adapter.read(adapter_at(path, **(REASONS | fields)), "reasoner")


def test_a_version_1_manifest_is_read():
    manifest = Manifest.read(V1)
    assert (manifest.role, manifest.base_model, manifest.shorthand) == ("translator", MODEL, 1)
    assert (manifest.recipe["rank"], manifest.examples, manifest.seed) == (16, 3000, 0)


def test_a_translator_reads_whole_texts_if_it_learnt_any_version_of_the_reader(tmp_path):
    sentences = read(adapter_at(tmp_path / "a"))
    texts = read(adapter_at(tmp_path / "b", version=2, shorthand=None, reader="an earlier one"))
    assert (sentences.tuning.reads, texts.tuning.reads) == (False, True)
    assert sentences.digest() != texts.digest()


def test_the_name_follows_the_weights_and_not_the_folder(tmp_path):
    digest = read(adapter_at(tmp_path / "a")).digest()
    assert read(adapter_at(tmp_path / "b")).digest() == digest
    assert read(adapter_at(tmp_path / "a", weight=2)).digest() != digest


def test_a_reasoners_manifest_gives_its_training_and_counts_in_its_name(tmp_path):
    steps, backtracks = reasoner(tmp_path), reasoner(tmp_path, backtrack_token=6)
    assert steps.tuning == Tuning(Training.STEPS)
    assert backtracks.tuning == Tuning(Training.BACKTRACKS, 6)
    assert steps.digest() != backtracks.digest()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"steps": 0}, "steps of version 0"),
        ({"backtrack_token": 49152, "token_added": True}, "logictrack train export"),
    ],
)
def test_a_reasoner_that_cannot_be_served_is_refused(tmp_path, fields, cause):
    with pytest.raises(ValueError, match=cause):
        reasoner(tmp_path, **fields)


def test_an_export_is_a_trained_model_and_no_adapter(tmp_path):
    assert Tuning.of_model(str(tmp_path)) == Tuning.of_model(MODEL) == Tuning(Training.NONE)
    adapter_at(tmp_path, **REASONS, backtrack_token=49152, token_added=True)
    (tmp_path / "adapter_config.json").rename(tmp_path / "config.json")
    assert Tuning.of_model(str(tmp_path)) == Tuning(Training.BACKTRACKS, 49152)
    with pytest.raises(ValueError, match="a whole model"):
        Adapter.read(tmp_path, "reasoner")


def test_a_plain_peft_folder_must_name_its_base(tmp_path):
    (adapter_at(tmp_path) / "logictrack.json").unlink()
    (tmp_path / "adapter_config.json").write_text(
        '{"peft_type": "LORA", "r": 16, "lora_alpha": 32}'
    )
    with pytest.raises(ValueError, match="does not name its base"):
        Adapter.read(tmp_path, "reasoner")


@pytest.mark.parametrize(
    "name", ["embed_tokens.base_layer.weight", "q_proj.lora_magnitude_vector", "lm_head.weight"]
)
def test_weights_that_vllm_would_skip_are_refused(tmp_path, name):
    save_file({name: np.ones((16, 3))}, adapter_at(tmp_path) / "adapter_model.safetensors")
    with pytest.raises(ValueError, match=f"holds {name}"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"role": "reasoner"}, "trained as a reasoner"),
        ({"shorthand": 0}, "writes shorthand 0"),
        ({"version": 3}, "version: Input should be 1 or 2"),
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
        async with translator_roles(Settings(translator_url=url), None, []) as roles:
            model = Replies(roles.translator)
            for seed in (None, 5):
                assert await model.reply([], grammar="Yes", max_tokens=4, seed=seed) == "Yes"
    assert roles.trained is None
    assert [(body["temperature"], body.get("seed")) for body in received[-2:]] == [
        (0, None),
        (1, 5),
    ]
