"""The aliases on disk. `test_routes` restarts a real server on them."""

import json
import os
import shutil

import pytest

from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.adapters.saved import SavedAlias, SavedAliases
from tests.adapters.folders import adapter_at
from tests.servers import MODEL

NAME = "translator"


def server(folder, model=MODEL, weights="abc", address="8000"):
    return SavedAliases.of_server(folder, model, weights, address)


def load(saved, source, weight):
    version = Adapter.read(adapter_at(source, weight=weight), NAME).version(NAME)
    old = saved.read().get(NAME)
    saved.write(NAME, SavedAlias(current=version, previous=old and old.current), {version: source})
    return version


def test_the_last_two_versions_outlive_their_source_and_older_copies_go(tmp_path):
    _, previous, current = (load(server(tmp_path), tmp_path / "run", n) for n in (1, 2, 3))
    shutil.rmtree(tmp_path / "run")
    saved = server(tmp_path)
    assert saved.read() == {NAME: SavedAlias(current=current, previous=previous)}
    assert saved.adapter(NAME, previous).version(NAME) == previous
    assert {each.name for each in saved.folder.glob("*@*")} == {previous, current}
    saved.write(NAME, None, {})
    assert (saved.read(), list(saved.folder.glob("*@*"))) == ({}, [])


@pytest.mark.parametrize("other", [{"model": "other"}, {"weights": "new"}, {"address": "8001"}])
def test_another_model_or_port_neither_gets_the_aliases_nor_spoils_them(tmp_path, other, caplog):
    version = load(server(tmp_path), tmp_path / "run", 1)
    assert server(tmp_path, **other).read() == {}
    assert "are for another model or port" in caplog.text
    load(server(tmp_path, **other), tmp_path / "run", 2)
    assert server(tmp_path).read() == {NAME: SavedAlias(current=version)}
    assert server(tmp_path).adapter(NAME, version)


def test_a_copy_that_was_changed_is_refused_until_it_is_saved_again(tmp_path):
    saved = server(tmp_path)
    version = load(saved, tmp_path / "run", 1)
    adapter_at(saved.folder / version, weight=2)
    with pytest.raises(ValueError, match="has changed since it was saved"):
        saved.adapter(NAME, version)
    load(saved, tmp_path / "run", 1)
    assert saved.adapter(NAME, version)


def test_a_failure_in_mid_copy_leaves_the_alias_as_it_was(tmp_path, monkeypatch):
    saved = server(tmp_path)
    version = load(saved, tmp_path / "run", 1)
    monkeypatch.setattr(shutil, "copyfile", lambda _, copy: (copy / "nowhere").touch())
    with pytest.raises(FileNotFoundError):
        load(saved, tmp_path / "run", 2)
    assert saved.adapter(NAME, saved.read()[NAME].current).version(NAME) == version


@pytest.mark.parametrize("text", [json.dumps({"version": 2, "model": MODEL}), "{"])
def test_a_record_that_cannot_be_read_is_named_and_never_overwritten(tmp_path, text):
    saved = server(tmp_path)
    load(saved, tmp_path / "run", 1)
    (saved.folder / "aliases.json").write_text(text)
    with pytest.raises(ValueError, match=r"aliases\.json"):
        saved.write(NAME, None, {})
    assert (saved.folder / "aliases.json").read_text() == text


def test_a_read_only_adapters_folder_has_its_aliases_in_the_users_data(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    version = load(server(tmp_path), tmp_path / "run", 1)
    assert server(tmp_path).folder.is_relative_to(os.environ["XDG_DATA_HOME"])
    assert server(tmp_path).read()[NAME].current == version
