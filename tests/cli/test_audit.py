import json
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from logictrack_vllm import api
from logictrack_vllm.api import audit_chains
from logictrack_vllm.cli.audit import read_entries
from tests.chains.auditing import ChainReader
from tests.scripted import FORMULAS, LOOSE_PREMISES, PREMISES, Scripted, roles
from tests.servers import LOGICTRACK, QuietHandler, mock_openai, serving

EXAMPLE = Path(__file__).parents[2] / "examples" / "chain.txt"
GOOD = {"premises": PREMISES, "claim": "Mara is insured.", "reasoning": "So Mara is insured."}
LOOSE = GOOD | {"premises": LOOSE_PREMISES}
REVIEWED = GOOD | {
    "premises": [{"text": text, "formula": FORMULAS[text]} for text in PREMISES],
    "claim": {"text": "Mara is insured.", "formula": "insured(mara)"},
}


def logictrack(*args, stdin=""):
    command = [LOGICTRACK, *map(str, args)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=900)


@pytest.fixture
def url():
    def reply(body):
        asked = body["messages"][-1]["content"]
        return GOOD["reasoning"] if "Findings:" in asked else ChainReader().reply(body["messages"])

    with mock_openai(reply) as (url, _):
        yield url


def test_a_text_file_is_shown_with_its_first_bad_step_and_its_reflection(url):
    done = logictrack("audit", EXAMPLE, "--url", url, "--reflect")
    shown = [
        "Mara is a worker.  verified from P1, P3",
        "Mara is a cook.  unsupported",
        "skipped as asserting nothing",
        "Answer: True  unverified",
        "First bad step (claim 3, line 5): Mara is a cook.",
        "After reflection",
        "Answer: True  verified",
    ]
    places = [done.stdout.index(each) for each in shown]
    assert (places, done.returncode) == (sorted(places), 1)


def test_json_lines_keep_their_order_survive_a_bad_row_and_replay(url):
    rows = [
        GOOD | {"id": "a", "gold": "yes"},
        {"id": "b", "reasoning": "Hello."},
        GOOD | {"id": "c", "gold": True, "reasoning": "Answer: False"},
    ]
    done = logictrack("audit", "-", "--url", url, "--json", stdin="\n".join(map(json.dumps, rows)))
    good, bad, wrong = done.stdout.splitlines()
    assert [json.loads(each)["status"] for each in (good, wrong)] == ["verified", "refuted"]
    assert (list(json.loads(bad)), done.returncode) == (["id", "error", "status"], 2)
    assert "Pass rate 50.0% (1/2), Precision 100.0% (1/1), VCAR 50.0% (1/2)" in done.stderr
    assert "Faulted 50.0% (1/2), Not fully checked 0.0% (0/2)" in done.stderr
    assert logictrack("replay", "-", stdin=f"{good}\n{wrong}").returncode == 0


def test_a_gold_that_is_no_answer_is_named_and_not_scored(url):
    rows = [GOOD | {"gold": "A"}, GOOD | {"gold": "Cannot be determined", "reasoning": "Hi all."}]
    done = logictrack("audit", "-", "--url", url, stdin="\n".join(map(json.dumps, rows)))
    assert 'line 1: gold is "A", but the answer must be True, False, Unknown' in done.stderr
    assert "Faulted 0.0% (0/2), Not fully checked 50.0% (1/2)" in done.stderr
    assert ("line 2" in done.stderr, "VCAR" in done.stderr, done.returncode) == (False, False, 2)


@pytest.mark.parametrize(
    ("path", "model"), [("/chat/completions", None), ("/chat/completions", "mock"), ("/x", None)]
)
def test_a_wrong_url_is_refused(url, path, model):
    with pytest.raises(ValueError, match=f"no OpenAI API at {url}{path}"):
        audit_chains([GOOD], url=url + path, model=model)


def test_a_translator_that_fails_is_no_verdict_on_the_chain():
    with mock_openai(lambda _: (404, '{"error": {"message": "no such model"}}')) as (url, _):
        done = logictrack("audit", "-", "--url", url, "--model", "nope", stdin=json.dumps(LOOSE))
    assert ("no such model" in done.stderr, done.stdout, done.returncode) == (True, "", 2)


@pytest.mark.parametrize("model", ["nope", "adapter"])
def test_a_logictrack_server_is_not_asked_for_a_model_that_it_would_not_use(model):
    class Listing(QuietHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            models = [{"id": "base"}, {"id": "adapter", "parent": "base"}]
            self.wfile.write(json.dumps({"data": models}).encode())

    with serving(Listing) as url:
        assert audit_chains([], url=url, model="base") == []
        with pytest.raises(ValueError, match=f"audits with base, not with {model}"):
            audit_chains([GOOD], url=url, model=model)


def test_the_python_call_takes_a_files_rows_and_survives_bad_ones(url):
    rows = [{"reasoning": "Hello."}, GOOD | {"id": 1, "gold": True}, GOOD | {"reasonning": ""}]
    unposed, good, misspelt = audit_chains(rows, url=url)
    assert [each.status for each in (unposed, good)] == ["not_audited", "verified"]
    assert "Give a context" in unposed.error
    assert misspelt.error == "reasonning: Extra inputs are not permitted"


def test_the_python_call(url):
    (audit,) = audit_chains([GOOD], url=url, repairs=0)
    assert (audit.status, audit.claims[0].uses) == ("verified", ("P1", "P2", "P3"))


@pytest.fixture
def started(monkeypatch):
    """What becomes of the default model, for which a scripted one stands in."""
    events = []

    @asynccontextmanager
    async def local_roles(*_):
        events.append("started")
        try:
            yield roles(Scripted(), ChainReader())
        finally:
            events.append("stopped")

    monkeypatch.setattr(api, "local_roles", local_roles)
    return events


def test_plain_chains_start_no_model(started):
    chains = ["Let's think step by step. So Mara is insured.", "Answer: False", "57 + 18 = 65"]
    chains += ["Mara is a cook. So Mara is insured."]
    audits = audit_chains([GOOD | {"reasoning": each, "reading": "literal"} for each in chains])
    assert [each.status for each in audits] == ["verified", "refuted", "unverified", "unverified"]
    assert ([bool(each.first_bad) for each in audits], started) == ([False, False, True, True], [])


@pytest.mark.parametrize(
    "needy",
    [
        LOOSE,
        GOOD | {"reasoning": "A worker is what Mara is. So Mara is insured."},
        GOOD | {"premises": [*PREMISES, "Mara is rich."]},
    ],
    ids=["a reading", "a step", "a second opinion"],
)
def test_the_default_model_starts_once_when_chains_need_it(started, needy):
    audits = audit_chains([GOOD, needy, needy])
    assert [each.status for each in audits] == ["verified", "conditional", "conditional"]
    assert started == ["started", "stopped"]


def test_a_model_that_is_named_starts_at_once(started):
    audit_chains([GOOD], model="named")
    assert started == ["started", "stopped"]


@pytest.mark.parametrize(
    "text",
    [json.dumps([GOOD, GOOD], indent=1), f"\ufeff{json.dumps(GOOD)}\r\n\r\n{json.dumps(GOOD)}"],
)
def test_json_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "chains").write_bytes(text.encode())
    entries = read_entries(str(tmp_path / "chains"))
    assert [each.request.reasoning for each in entries] == [GOOD["reasoning"]] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "holds no chain"),
        ("Mara is a pilot. So she flies.", 'a line "Reasoning:"'),
        (f"{json.dumps(GOOD)}\n\n{{", "line 3: not JSON"),
        (json.dumps(GOOD | {"reasonning": ""}), "line 1: reasonning: Extra inputs"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "chains").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_entries(str(tmp_path / "chains"))


@pytest.mark.vllm
def test_a_server_audits_and_reflects(server):
    rows = [REVIEWED, REVIEWED | {"reasoning": "Mara is not insured.\nAnswer: No"}]
    stdin = "\n".join(map(json.dumps, rows))
    done = logictrack("audit", "-", "--url", server, "--json", "--reflect", stdin=stdin)
    good, bad = map(json.loads, done.stdout.splitlines())
    assert (good["status"], good["reflection"]) == ("verified", None)
    assert (bad["status"], bad["first_bad"]["status"]) == ("refuted", "contradicted")
    assert bad["reflection"]["claims"] if bad["reflection"] else "limit" in bad["reflection_error"]


@pytest.mark.vllm
def test_a_real_model_reads_a_chain_under_the_grammar_and_cannot_hide_a_sum(server):
    chain = "### First\nWell, Mara flies.\nShe has $57 + 18 = 65$ hours.\n**Answer: Yes**"
    (audit,) = audit_chains([REVIEWED | {"reasoning": chain}], url=server)
    assert (audit.status, audit.is_faulted) == ("unverified", True)
    sums = [(each.line, each.status) for each in audit.claims if each.kind == "sum"]
    assert sums == [(3, "contradicted")]
    assert len({each.line for each in audit.claims}) + len(audit.skipped) == 4
    assert not any(
        each.status == "error" or each.reason == "it has no line" for each in audit.claims
    )
