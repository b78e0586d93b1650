"""What the manual shows is true. A `console` block needs no model, and `...` skips its lines."""

import ast
import os
import re
import runpy
import shlex
import subprocess
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from logictrack_vllm.audit.trace import Status, StepStatus, Trace
from logictrack_vllm.cli import main
from logictrack_vllm.settings import Settings
from tests.servers import LOGICTRACK

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text("utf-8") for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
MANUAL = "\n".join(text for page, text in PAGES.items() if page.parent.name == "docs")
FENCE = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
SHOWN_URL = "http://127.0.0.1:8000"
PASSED_ON = {"--host", "--tensor-parallel-size", "--gpu-memory-utilization", "--max-lora-rank"}
PASSED_ON |= {"--kv-cache-memory-bytes"}
PASSED_ON |= {f"--{name.replace('_', '-')}" for name in Settings.model_fields}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(*languages):
    return [
        pytest.param(body, id=f"{page.stem}-{number}")
        for page, text in PAGES.items()
        for number, (language, body) in enumerate(FENCE.findall(text), 1)
        if language in languages
    ]


def commands():
    text = "".join(block.values[0] for block in blocks("sh", "console")).replace("\\\n", "")
    return sorted(set(re.findall(r"^(?:\$ |\w+=\S+ )?logictrack ([^<>#\n]+)", text, re.MULTILINE)))


def snippets(*, served):
    """Those that train are left to the tests of examples/grpo.py."""
    return [
        block
        for block in blocks("python")
        if (SHOWN_URL in block.values[0]) == served and ".train()" not in block.values[0]
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    code = re.findall(r"\b\w+(?:/\w+)*\.(?:py|sh)\b", PAGES[page])
    inputs = re.findall(r"\b(?:examples|training)/[\w/]+\.\w+", PAGES[page])
    for name in code + inputs:
        places = ROOT, ROOT / "logictrack_vllm", *(ROOT / "training").iterdir()
        assert any((place / name).exists() for place in places), name


def test_the_pages_that_the_source_names_exist():
    folders = "logictrack_vllm", "training", "benchmarks", "kernels", "examples"
    files = [
        *(file for folder in folders for file in (ROOT / folder).rglob("*.*")),
        *(ROOT / name for name in ("Dockerfile", "Makefile", "pyproject.toml")),
    ]
    for file in files:
        if file.suffix in ("", ".py", ".sh", ".toml", ".js", ".html"):
            for name in re.findall(r"(?<![\w/])docs/[\w-]+\.md", file.read_text("utf-8")):
                assert ROOT / name in PAGES, f"{file} names {name}"


def test_the_reference_has_the_codes_settings_and_limits():
    current = runpy.run_path(str(ROOT / "docs/generate.py"))["current"]()
    assert PAGES[ROOT / "docs/reference.md"] == current, "run python docs/generate.py"


def test_every_command_status_and_field_of_a_trace_is_in_the_manual():
    assert not [name for name in main.COMMANDS if f"logictrack {name} " not in MANUAL]
    fields = Trace.model_fields.keys() - {"similar_symbols"}  # Only version 1 fills that one.
    assert not [name for name in (*Status, *StepStatus, *fields) if f"`{name}`" not in MANUAL]


@pytest.mark.parametrize("command", commands())
def test_a_command_that_is_shown_parses(command, monkeypatch):
    def without_running(name):
        return SimpleNamespace(add_arguments=import_module(name).add_arguments, run=check)

    def check(args):
        assert {word for word in args.vllm_flags if word.startswith("--")} <= PASSED_ON
        return 0

    monkeypatch.setattr(main, "import_module", without_running)
    assert main.main(shlex.split(command.replace("URL", SHOWN_URL))) == 0


@pytest.mark.parametrize("block", blocks("console"))
def test_a_console_block_prints_what_it_shows(block, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(LOGICTRACK).parent}{os.pathsep}{os.environ['PATH']}"
    no_models = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    for command, shown in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        printed = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {command}"],
            cwd=tmp_path,
            env=os.environ | no_models | {"PATH": path},
            stdout=subprocess.PIPE,
            text=True,
        ).stdout
        pattern = "(?s:.*)".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern + r"\s*", printed), printed


@pytest.mark.parametrize("snippet", blocks("python"))
def test_the_names_that_a_snippet_imports_from_us_exist(snippet):
    for node in ast.walk(ast.parse(snippet)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("logictrack"):
            assert all(hasattr(import_module(node.module), each.name) for each in node.names)


@pytest.mark.parametrize("snippet", snippets(served=False))
def test_a_snippet_with_no_server_meets_its_own_assertion(snippet):
    assert "\nassert " in snippet
    exec(snippet, {})


@pytest.mark.vllm
@pytest.mark.parametrize("snippet", snippets(served=True))
def test_a_snippet_prints_a_verdict_from_a_real_server(snippet, server, capsys):
    exec(snippet.replace(SHOWN_URL, server), {})
    assert set(capsys.readouterr().out.split()) & (set(Status) - {Status.NOT_AUDITED})
