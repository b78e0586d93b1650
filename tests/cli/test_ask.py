import json
import subprocess
import sys
from contextlib import nullcontext

import pytest

from logictrack_vllm.cli import ask as command
from logictrack_vllm.cli.main import main
from tests.scripted import PREMISES, Reader
from tests.servers import LOGICTRACK, MODEL, SMALL, free_port, mock_openai
from tests.stories import AMOUNT

NOBODY = f"http://127.0.0.1:{free_port()}/v1"
PROBLEM = f"{' '.join(PREMISES)} Is Mara insured?"


def launched(*args):
    return subprocess.run([LOGICTRACK, "ask", *args], capture_output=True, text=True, timeout=900)


@pytest.fixture
def ask(capfd, monkeypatch, tmp_path):
    """In this process, which saves a launch. Nothing here starts vLLM, which would print."""
    monkeypatch.setattr(command, "take_stdout", lambda: nullcontext(sys.stdout))

    def run(*args, stdin=""):
        (tmp_path / "stdin").write_text(stdin, encoding="utf-8")
        with (tmp_path / "stdin").open() as file:
            monkeypatch.setattr(sys, "stdin", file)
            try:
                code = main(["ask", *args])
            except SystemExit as exit:
                code = exit.code
        return subprocess.CompletedProcess(args, code, *capfd.readouterr())

    return run


def test_any_openai_compatible_url_is_audited_here_and_shown_in_order(ask):
    steps = iter(
        [
            "S1. From P1: Mara is a cook.\n",
            "S1. From P1: \x1b[2J[bold]Mara?\n",
            "S1. From P1, P2: Mara is insured.\nAnswer: True",
        ]
    )

    def reply(body):
        if body["messages"][0]["content"].startswith("Reason"):
            return next(steps)
        return Reader().reply(body["messages"])

    with mock_openai(reply) as (url, _):
        done = ask("-", "--url", url, stdin=f"\ufeff{PROBLEM}\r\n")
    shown = [
        "P1    Every pilot is a worker.",
        "forall x. pilot(x) -> worker(x)",
        "Mara is a cook.  rewound: unsupported",
        "It could be that Mara is not a cook.",
        "[2J[bold]Mara?  rewound: untranslatable",
        "S1    Mara is insured.  verified from P1, P2, P3, hinted",
        "Answer: True  verified",
    ]
    places = [done.stdout.index(each) for each in shown]
    assert (places, done.returncode) == (sorted(places), 0)
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["Hello there."], "not a question"),
        ([PROBLEM, "--retries", "-1"], "retries: Input should be greater"),
        ([PROBLEM, "--url", NOBODY], "could not be reached"),
        (["--dtype", "float32", PROBLEM], "before any of vLLM's flags"),
        ([PROBLEM, "--reasoner-url", NOBODY, "--typo"], "unknown arguments: --typo"),
        ([PROBLEM, "--url", "nowhere"], "URL"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(ask, args, cause):
    done = ask(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_models_reading_is_shown_beside_the_words_that_it_came_from(ask):
    def reply(body):
        is_reasoner = body["messages"][0]["content"].startswith("Reason")
        return AMOUNT.proof if is_reasoner else AMOUNT.reader().reply(body["messages"])

    with mock_openai(reply) as (url, received):
        assert (ask("Mara is a pilot. Thanks!", "--url", url).returncode, received) == (2, [])
        done = ask(AMOUNT.text, "--url", url)
    shown = [
        "P1    A ticket costs $12.50.",
        'from "Tickets are $12.50 each."',
        "Asked How much does the user pay?",
        "Answer: 1255  conditional",
        "calibrate",
        "second opinion: 1255",
    ]
    places = [done.stdout.index(each) for each in shown]
    assert (places, done.returncode) == (sorted(places), 0)


def test_help_imports_nothing_heavy():
    script = (
        "import sys, contextlib, logictrack_vllm.cli.main as cli\n"
        "for args in [], *([name] for name in cli.COMMANDS):\n"
        "    with contextlib.suppress(SystemExit): cli.main([*args, '--help'])\n"
        "assert not {'vllm', 'torch', 'transformers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.vllm
def test_a_logictrack_server_is_followed_live(ask, server):
    done = ask(PROBLEM, "--url", server, "--retries", "0", "--seed", "0", "--reading", "literal")
    assert done.returncode == 0, done.stderr
    assert done.stdout.index("Claim Mara is insured.") < done.stdout.index("Answer: ")


@pytest.mark.vllm
def test_an_embedded_model_prints_only_its_progress_and_a_trace_that_replays():
    done = launched(PROBLEM, "--model", MODEL, "--json", "--step-budget", "2", *SMALL)
    assert done.returncode == 0, done.stderr
    progress = done.stderr.partition("Loading")[2].splitlines()
    assert progress == [f" {MODEL}", "Warming up", "Ready"]
    assert json.loads(done.stdout)["question"] == "Is Mara insured?"
    subprocess.run([LOGICTRACK, "replay", "-"], input=done.stdout, text=True, check=True)


def test_an_answer_that_method_paper_did_not_check_is_not_shown_as_verified(ask):
    steps = iter(["Step 1:\nPremises:\n- A.\nDerived Fact: A.\n", "\\boxed{False}"])

    def reply(body):
        task = body["messages"][0]["content"].split()[0]
        return {"Translate": "1. a\n2. a", "Reply": "Yes"}.get(task) or next(steps)

    with mock_openai(reply) as (url, _):
        shown = ask(PROBLEM, "--url", url, "--method", "paper").stdout
    assert ("A.  verified" in shown, "Answer: False  not checked" in shown) == (True, True)
