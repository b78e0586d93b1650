"""Installed with pip into a new environment, and run away from the checkout."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import openai
import pytest

from tests.chains.auditing import ChainReader
from tests.scripted import PREMISES
from tests.server.chat import chat, trace_of
from tests.servers import MODEL, get, mock_openai, vllm_server

ROOT = Path(__file__).parents[1]


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def git_url():
    """It gives the last commit."""
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of the source is not a git repository")
    return f"git+{ROOT.as_uri()}"


def wheel():
    pip("wheel", "--no-deps", ROOT)
    (built,) = Path().glob("*.whl")
    return built


@pytest.fixture(scope="module", autouse=True)
def _no_way_to_the_checkout():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        yield


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """Runs `logictrack` as installed from a git URL, with no extras."""
    folder = tmp_path_factory.mktemp("bare")
    venv.create(folder)
    pip("--python", folder, "install", "--no-compile", git_url())

    def run(*arguments, stdin=""):
        command = [folder / "bin" / "logictrack", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, cwd=folder)

    return run


@pytest.fixture
def remote():
    def reply(body):
        if body["messages"][0]["content"].startswith("Reason"):
            return "S1. From P1, P2, P3: Mara is insured.\nAnswer: True"
        return ChainReader().reply(body["messages"])

    with mock_openai(reply) as (url, _):
        yield url


def test_with_no_extras_it_proves(bare):
    row = json.dumps({"premises": ["a", "a -> b"], "claim": "b"})
    assert json.loads(bare("prove", "-", stdin=row).stdout)["result"] == "true"


def test_with_no_extras_it_asks_replays_and_reports(bare, remote, tmp_path):
    trace = bare("ask", f"{' '.join(PREMISES)} Is Mara insured?", "--url", remote, "--json").stdout
    assert json.loads(trace)["status"] == "verified"
    assert bare("replay", "-", stdin=trace).stdout == "1 of 1 traces hold\n"
    bare("report", "-", "--out", tmp_path / "report.html", stdin=trace)
    assert "Mara is insured." in (tmp_path / "report.html").read_text()


def test_with_no_extras_it_audits(bare, remote):
    done = bare("audit", ROOT / "examples" / "chain.txt", "--url", remote, "--json")
    assert json.loads(done.stdout)["first_bad"]["text"] == "Mara is a cook."


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["serve"], "cpu"),
        (["ask", "Mara is a pilot. Is Mara a pilot?"], "gpu"),
        (["eval", "everyday"], "eval"),
        (["train", "translator"], "train"),
    ],
)
def test_a_missing_extra_gets_its_command(bare, arguments, extra):
    done = bare(*arguments)
    assert (done.returncode, f"install 'logictrack-vllm[{extra}]'" in done.stderr) == (2, True)


@pytest.mark.vllm
@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_serves_and_answers(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    venv.create("env")
    pip("--python", "env", "install", "--no-deps", "--no-compile", source())
    # This lends it our vLLM, but not the link to the checkout, which is a .pth file itself.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "lent.pth").write_text(sysconfig.get_path("purelib"))
    command = [tmp_path / "env" / "bin" / "logictrack", "serve", MODEL, "--step-budget", "3"]
    with (
        vllm_server(command, tmp_path / "log") as url,
        openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client,
    ):
        assert trace_of(chat(client, seed=0)).answer
        assert "<title>" in get(f"{url}/logictrack/")
