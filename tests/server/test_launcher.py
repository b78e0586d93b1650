import os

import pytest
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.multimodal.media import MediaConnector

from logictrack_vllm.cli.main import main
from logictrack_vllm.runtime import startup
from logictrack_vllm.runtime.releases import has_v2_runner
from logictrack_vllm.server.plugin import Plugin
from logictrack_vllm.settings import Settings
from tests.adapters.folders import adapter_at
from tests.servers import MODEL, mock_openai


@pytest.fixture
def started(monkeypatch):
    """The arguments of each server that `serve` would have started."""
    started = []
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(ServeSubcommand, "cmd", started.append)
    monkeypatch.setattr(startup, "download", lambda _: None)
    monkeypatch.setattr(startup, "announce_ready", lambda _: None)
    return started


def test_it_listens_on_loopback_unless_told_otherwise(started):
    main(["serve", "some/model"])
    main(["serve", "some/model", "--host", "::1"])
    assert [args.host for args in started] == ["127.0.0.1", "::1"]


def test_vllms_flags_go_to_vllm_and_ours_to_the_plugin(started):
    main(["serve", "--retries", "5", "some/model", "-tp", "2", "--block_size=64", "--seed", "3"])
    (args,) = started
    assert (args.model, args.tensor_parallel_size, args.block_size) == ("some/model", 2, 64)
    assert Settings().retries == 5


def test_a_switch_does_not_take_the_model_for_its_value(started):
    main(["serve", "--require-audit", "some/model"])
    assert (started[0].model, Settings().require_audit) == ("some/model", True)


def test_a_request_cannot_have_media_fetched_from_a_url(started):
    main(["serve", "some/model"])
    media = MediaConnector(allowed_media_domains=started[0].allowed_media_domains)
    with mock_openai(lambda _: "") as (url, _), pytest.raises(ValueError, match="allowed domains"):
        media.fetch_image(f"{url}/models")


def test_other_plugins_stay_on(started):
    main(["serve", "some/model"])
    assert {"logictrack", "lora_filesystem_resolver"} <= set(os.environ["VLLM_PLUGINS"].split(","))


def test_the_operators_choice_of_plugins_is_kept(started):
    os.environ["VLLM_PLUGINS"] = "theirs"
    main(["serve", "some/model"])
    assert os.environ["VLLM_PLUGINS"] == "logictrack,theirs"


def test_it_refuses_to_start_if_the_plugin_does_not_load(started, monkeypatch, capsys):
    monkeypatch.setattr(Plugin, "__init__", lambda self: 1 / 0)
    assert main(["serve", "some/model"]) == 2
    assert "did not load the LogicTrack plugin" in capsys.readouterr().err
    assert started == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--retries", "many"], "retries: Input should be a valid integer"),
        (["--translator-url", "localhost"], "translator_url"),
        (["--translator-model", "large"], "translator_model needs translator_url"),
        (["--require-audit", "--method", "none"], "rules out method none"),
        (["--withhold-unverified", "--method", "paper"], "needs method ledger"),
        (["--grpc"], "cannot audit"),
        (["--adapters", "nowhere"], "there is no folder nowhere"),
        (["--trace-log", "nowhere/traces.jsonl"], "nowhere/traces.jsonl: No such file"),
    ],
)
def test_a_bad_flag_is_named(started, capsys, flags, cause):
    assert main(["serve", "some/model", *flags]) == 2
    assert cause in capsys.readouterr().err
    assert started == []


@pytest.mark.parametrize(("level", "is_quiet"), [(None, True), ("INFO", False)])
def test_vllm_shows_only_errors_unless_a_level_is_set(started, level, is_quiet):
    os.environ.pop("VLLM_LOGGING_LEVEL", None)
    os.environ.update({"VLLM_LOGGING_LEVEL": level} if level else {})
    main(["serve", "some/model"])
    assert os.environ["VLLM_LOGGING_LEVEL"] == (level or "ERROR")
    assert started[0].use_tqdm_on_load != is_quiet


def test_an_adapter_turns_lora_on_and_names_the_model(started, tmp_path):
    main(["serve", "--translator-adapter", str(adapter_at(tmp_path, rank=24))])
    (args,) = started
    assert (args.model, args.enable_lora) == (MODEL, True)
    assert (args.max_lora_rank, args.max_loras) == (32, 1)


def test_swapping_has_modest_defaults_that_flags_override(started, tmp_path):
    main(["serve", MODEL, "--adapters", str(tmp_path)])
    main(["serve", MODEL, "--adapters", str(tmp_path), "--max-loras=2", "--max-lora-rank=8"])
    rooms = [(args.enable_lora, args.max_loras, args.max_lora_rank) for args in started]
    assert rooms == [(True, 3, 32), (True, 2, 8)]


def test_swapping_goes_with_several_api_processes(started, tmp_path):
    assert main(["serve", MODEL, "--adapters", str(tmp_path), "--data-parallel-size", "2"]) == 0
    assert started[0].data_parallel_size == 2


def test_an_outdated_export_is_refused_before_it_loads(started, tmp_path, capsys):
    assert main(["serve", str(adapter_at(tmp_path, role="reasoner", steps=0))]) == 2
    assert "steps of version 0" in capsys.readouterr().err


def test_an_adapter_takes_none_of_the_operators_slots(started, tmp_path):
    theirs = ["--enable-lora", "--max-loras=2", "--max-cpu-loras=2", "--max-lora-rank=64"]
    main(["serve", MODEL, "--translator-adapter", str(adapter_at(tmp_path)), *theirs])
    (args,) = started
    assert (args.max_lora_rank, args.max_loras, args.max_cpu_loras) == (64, 3, 3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["some/model"], f"trained on {MODEL}, so it cannot run on some/model"),
        (["--translator-url", "http://127.0.0.1:1"], "leave out the URL"),
        (["--translator-adapter", "nowhere"], "there is no adapter at nowhere"),
        (["--lora-target-modules", "q_proj"], "leave out part"),
    ],
)
def test_an_adapter_is_refused_before_the_model_loads(started, tmp_path, capsys, flags, cause):
    assert main(["serve", "--translator-adapter", str(adapter_at(tmp_path)), *flags]) == 2
    assert cause in capsys.readouterr().err
    assert started == []


@pytest.mark.parametrize("theirs", [[], ["their:Own"]])
def test_the_hook_is_loaded_only_if_asked_for_and_logprobs_stay_raw(started, theirs):
    main(["serve", "some/model"])
    main(["serve", "some/model", "--hook=true", *(f"--logits-processors={e}" for e in theirs)])
    ours = f"logictrack_kernels.{'v2' if has_v2_runner() else 'v1'}:Hook"
    assert [args.logits_processors for args in started] == [None, [*theirs, ours]]
    assert started[1].logprobs_mode == "raw_logprobs"


def test_asking_for_the_hook_where_it_cannot_run_is_refused(started, capsys):
    assert main(["serve", "some/model", "--hook=true", "--logprobs-mode=processed_logits"]) == 2
    assert "cannot run with --logprobs-mode" in capsys.readouterr().err
