"""The file, and how a loaded rule set joins a problem."""

import tomllib
from pathlib import Path

import pytest

from logictrack_vllm.policies.rule_set import RuleSet, load_policies
from logictrack_vllm.reading.messages import read_problem
from tests.scripted import Scripted, audit, statement

STORED = Path(__file__).with_name("rules-v1.toml")
RULE = (
    '[[rules]]\ntext = "Pilots fly."\nformula = "forall x. pilot(x) -> fly(x)"\nreviewed = true\n'
)
FILE = f"version = 1\n{RULE}"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="crew.toml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("stored", [STORED, STORED.with_name("rules-v2.toml")])
def test_a_stored_rule_set_opens_whole_and_keeps_its_hash(stored):
    assert tomllib.loads(RuleSet.read(stored).as_toml()) == tomllib.loads(stored.read_text())
    (policy,) = load_policies(stored).values()
    assert policy.rules.sha256.startswith("2a72219b63091025")


@pytest.mark.parametrize(
    ("formula", "facts"),
    [
        ("forall x. pilot(x) and age(x) < 65 -> fly(x)", {"pilot", "age"}),
        ("forall x. fly(x) <-> pilot(x) or bird(x)", {"pilot", "bird"}),
        ("forall x. pilot(x) or bird(x) <-> fly(x)", {"pilot", "bird"}),
        ("forall x. pay(x) = 2 * hours(x)", {"hours"}),
        ("forall x. pilot(x) -> limit(x) >= 500", {"pilot"}),
        ("forall x. age(x) >= 0", {"age"}),
        ("forall x. not wine(x) or not paid(x)", set()),
        ("approved(taxi)", set()),
    ],
)
def test_with_no_vocabulary_a_symbol_is_a_fact_unless_a_rule_concludes_it(formula, facts):
    rule_set = RuleSet(version=1, rules=[{"text": "A rule.", "formula": formula}])
    assert {name for name, each in rule_set.glossary().glosses.items() if each.ask} == facts


def test_the_hash_covers_what_staff_may_state(saved):
    word = '[[vocabulary]]\nsymbol = "fly"\nmeaning = "flies"\nask = {}\n'
    files = (FILE, FILE + word.format("true"), FILE + word.format("false"))
    assert len({load_policies(saved(each))["crew"].rules.sha256 for each in files}) == 3


def test_the_hash_follows_the_rules_and_not_the_way_that_they_were_saved(saved):
    def digest(text):
        return load_policies(saved(text))["crew"].rules.sha256

    assert digest(f"\ufeff# Notes\n{FILE}".replace("\n", "\r\n").replace(" -> ", "→")) == digest(
        FILE
    )
    assert digest(FILE.replace("-> ", "-> not ")) != digest(FILE)


def test_a_folder_gives_each_file_its_own_name(saved):
    saved(FILE, "b.toml")
    assert list(load_policies(saved(FILE, "a.toml").parent)) == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.replace("true", "false"), "review P1"),
        (FILE.replace("true", '"no"'), "rule P1, reviewed"),
        (FILE.replace("formula", "fromula"), "rule P1, fromula: Extra inputs"),
        (FILE.replace("fly(x)", "fly(x"), "rule P1, formula"),
        (FILE + RULE.replace("fly(x)", "fly(x) > x"), "crew.toml"),
        (FILE.replace("version = 1", "version = 4"), "version"),
        ("version = 1\n", "rules: Field required"),
        (FILE.replace('"Pilots', "“Pilots"), "is not TOML.*line 3"),
        (FILE.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_server_refuses_a_file_that_it_cannot_trust(saved, text, cause):
    with pytest.raises(ValueError, match=cause):
        load_policies(saved(text))


@pytest.mark.parametrize("claim", [None, statement("Mara flies.")])
def test_the_rules_come_first_and_the_facts_of_the_message_still_count(saved, claim):
    policy = load_policies(saved(f'version = 1\ndoubts = ["Cadets?"]\n{RULE}'))["crew"]
    messages = [{"role": "user", "content": "Mara is a pilot. Does she fly?"}]
    problem = read_problem(messages, policy=policy, claim=claim)
    assert [each.text for each in problem.premises] == ["Pilots fly.", "Mara is a pilot."]
    assert (problem.doubts, problem.rules) == (("Cadets?",), policy.rules)


async def test_facts_in_english_meet_the_reviewed_symbols_and_the_trace_names_the_set():
    (policy,) = load_policies(STORED).values()
    text = (
        "The flight is an expense. The flight costs $900. "
        "Does the flight need a director signature?"
    )
    posed = read_problem([{"role": "user", "content": text}], policy=policy)
    reasoner = Scripted("S1. From P2: The flight needs a director signature.\nAnswer: True")
    trace = (await audit(reasoner, posed)).trace
    assert (trace.status, trace.steps[0].uses) == ("verified", ("P2", "P7", "P8"))
    assert trace.rules == policy.rules
    assert [each.read_by for each in trace.premises] == ["review"] * 6 + ["grammar"] * 2
