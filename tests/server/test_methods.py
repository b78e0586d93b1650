"""Choosing a method and a search, and auditing a finished chain, on real vLLM."""

import re

import openai
import pytest

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.audit.steps import Expect, Steer
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.formula import predicates
from tests.server.chat import REVIEWED, chat, content_of, trace_of

pytestmark = pytest.mark.vllm


def audit(client, **body):
    return client.post("logictrack/audit", body=REVIEWED | body, cast_to=object)


def test_base_in_the_papers_format_obeys_its_grammar_and_costs_no_translation(client):
    reply = chat(client, logictrack=REVIEWED | {"method": "none", "format": "paper"}, seed=0)
    grammar = PaperFormat().grammar(Ledger((), Given(text="")), Expect.STEP, Steer())
    assert re.fullmatch(grammar, reply.choices[0].message.content)
    assert trace_of(reply).status == "not_audited"
    assert reply.usage.completion_tokens_details.translation_tokens == 0


@pytest.mark.parametrize("search", ["beam", "mcts"])
def test_a_seeded_tree_search_gives_the_same_content_streamed_and_not(client, search):
    request = {"logictrack": REVIEWED | {"search": search}, "seed": 1}
    reply = chat(client, **request)
    assert trace_of(reply).search == search
    assert content_of(chat(client, stream=True, **request)) == reply.choices[0].message.content


@pytest.mark.parametrize("method", ["ledger", None])
def test_a_finished_chain_is_audited(client, method):
    trace = audit(client, reasoning="S1. From P2: Mara is a worker.\r\nAnswer: True", method=method)
    assert (trace["status"], trace["steps"][0]["uses"]) == ("verified", ["P1", "P2"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "reasoning: Field required"),
        ({"reasoning": "Because I say so.", "method": "ledger"}, "line 1 of reasoning is neither"),
        ({"reasoning": "S1. From P1: A.\n" * 7, "method": "ledger"}, "than the budget of 6"),
        ({"reasoning": "", "method": "paper", "reflect": True}, "leave out method"),
        ({"reasoning": "", "method": "none"}, "method: Input should be"),
        ({"reasoning": "", "claim": None}, "not a question"),
    ],
)
def test_a_bad_chain_gets_a_400_with_the_cause(client, body, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        audit(client, **body)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"method": "none", "search": "beam"}, "no rewards"),
        ({"method": "paper", "format": "ledger"}, "only method none"),
        ({"beam_width": 16}, "Extra inputs"),
    ],
)
def test_choices_that_do_not_fit_get_a_400(client, fields, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        chat(client, logictrack=REVIEWED | fields)


def test_the_server_tells_its_settings_but_no_url_or_key(client):
    settings = client.get("logictrack/about", cast_to=object)["settings"]
    assert settings["step_budget"] == 6
    assert not [name for name in settings if "url" in name or "key" in name]


def test_a_request_names_a_rule_set_and_its_trace_has_the_hash(client):
    message = "The wine is an alcohol purchase. Is the wine reimbursed?"
    trace = trace_of(chat(client, message, {"rules": "expenses", "reading": "literal"}, seed=0))
    (loaded,) = client.get("logictrack/about", cast_to=object)["rules"]
    assert (trace.rules.name, trace.rules.sha256) == ("expenses", loaded["sha256"])
    assert [each.reviewed for each in trace.premises] == [True] * 6 + [False]
    with pytest.raises(openai.BadRequestError, match="the server has expenses"):
        chat(client, message, {"rules": "../expenses"})


def test_a_models_name_picks_a_rule_set_and_a_real_model_reads_in_its_vocabulary(client):
    assert "rules/expenses" in [each.id for each in client.models.list()]
    message = "my cab was 40 bucks, no booze. will I get it back"
    trace = trace_of(chat(client, message, None, model="rules/expenses", seed=0))
    assert trace.rules.name == "expenses"
    assert not [each for each in trace.doubts if "translator failed" in each]
    known = {name for each in trace.premises[:6] for name in predicates(each.formula)}
    read = [each.formula for each in (*trace.premises[6:], trace.claim) if each and each.formula]
    assert all(predicates(each) <= known for each in read)
    with pytest.raises(openai.BadRequestError, match="requires an audit"):
        chat(client, message, False, model="rules/expenses")


def test_the_review_routes_show_a_loaded_set_and_change_only_a_copy(client):
    shown = client.get("logictrack/rules/expenses", cast_to=object)
    assert shown["rules"][3]["forbids"] == ["It is an alcohol purchase.", "It is reimbursed."]
    body = {"toml": shown["toml"], "remove": ["P4"]}
    assert len(client.post("logictrack/rules", body=body, cast_to=object)["rules"]) == 5
    assert client.get("logictrack/rules/expenses", cast_to=object) == shown
    with pytest.raises(openai.BadRequestError, match="is not TOML"):
        client.post("logictrack/rules", body={"toml": "["}, cast_to=object)
