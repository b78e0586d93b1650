from pathlib import Path

import pytest

from logictrack_vllm.cli.main import main
from logictrack_vllm.engines import standalone
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.policies.rule_set import RuleSet
from logictrack_vllm.reading.messages import read_policy
from tests.servers import mock_openai

EXAMPLE = Path(__file__).parents[2] / "examples" / "expenses"
POLICY = "\ufeff# Policy\r\n\r\n- Every pilot is a worker.\r\n- Most workers sing.\r\n"


@pytest.fixture
def policy(tmp_path):
    path = tmp_path / "crew.md"
    path.write_bytes(POLICY.encode())
    return path


def compiled(policy, *flags, reply=lambda _: "?"):
    with mock_openai(reply) as (url, _):
        return main(["rules", "compile", str(policy), "--url", url, *map(str, flags)])


def test_the_example_passes_its_check_and_holds_its_policys_sentences():
    assert main(["rules", "check", f"{EXAMPLE}.toml"]) == 0
    sentences = read_policy(EXAMPLE.with_suffix(".md").read_text()).premises
    rule_set = RuleSet.read(EXAMPLE.with_suffix(".toml"))
    assert rule_set.version == 2
    assert [rule.text for rule in rule_set.rules] == [each.text for each in sentences]


def test_compile_lists_what_it_could_not_translate_and_reviews_nothing(policy, capsys):
    assert compiled(policy) == 0
    assert 'P2 has no formula: "Most workers sing."' in capsys.readouterr().out
    first, second = RuleSet.read(policy.with_suffix(".toml")).rules
    assert first.english == "Every pilot is a worker."
    assert (first.reviewed, second.reviewed, bool(second.note)) == (False, False, True)
    assert main(["rules", "check", str(policy.with_suffix(".toml"))]) == 1


def test_a_plain_policy_starts_no_model_and_its_liberties_are_noted(policy, monkeypatch):
    monkeypatch.delattr(standalone, "translator_roles")
    policy.write_text("Every pilot is a worker. Workers are insured.")
    assert main(["rules", "compile", str(policy)]) == 0
    rule_set = RuleSet.read(policy.with_suffix(".toml"))
    assert (rule_set.version, [(each.english, each.note) for each in rule_set.rules]) == (
        2,
        [
            ("Every pilot is a worker.", None),
            ("Every worker is insured.", 'it is taken to be about all, with no "all" or "every"'),
        ],
    )


@pytest.mark.parametrize(
    ("predicate", "note"),
    [
        ("insured", "a model wrote this formula"),
        ("covered", 'a model wrote this formula; "covered" is not in the sentence'),
    ],
)
def test_a_model_is_asked_only_for_what_is_not_plain_and_its_formula_is_noted(
    policy, predicate, note
):
    formula, asked = f"forall x. worker(x) -> {predicate}(x)", []

    def reply(body):
        asked.append(body["messages"][-1]["content"])
        return formula

    policy.write_text("Every pilot is a worker. Insured is what every worker is.")
    assert compiled(policy, reply=reply) == 0
    _, rule = RuleSet.read(policy.with_suffix(".toml")).rules
    assert (rule.formula, rule.note, rule.reviewed) == (parse(formula), note, False)
    assert set(asked) == {"Step: Insured is what every worker is."}


def test_a_new_policy_keeps_the_work_on_the_old_and_never_overwrites_it(policy, capsys):
    compiled(policy)
    old, new = policy.with_suffix(".toml"), policy.with_name("new.toml")
    case = '[[cases]]\nname = "c"\nclaim = "a"\nanswer = "Unknown"\n'
    edited = old.read_text().replace("reviewed = false", "reviewed = true") + case
    old.write_text(edited)
    policy.write_text("Every pilot is a worker. Every worker is insured.")
    assert (compiled(policy), old.read_text()) == (2, edited)
    assert compiled(policy, "--from", old, "--out", new) == 0
    assert 'does not say it: "Most workers sing."' in capsys.readouterr().out
    rule_set = RuleSet.read(new)
    assert ([rule.reviewed for rule in rule_set.rules], len(rule_set.cases)) == ([True, False], 1)


def test_a_translator_that_is_down_leaves_no_file(policy, capsys):
    assert compiled(policy, reply=lambda _: (401, "{}")) == 2
    assert "refused the API key" in capsys.readouterr().err
    assert not policy.with_suffix(".toml").exists()


def test_serve_refuses_an_unreviewed_set_before_it_loads_a_model(policy, capsys):
    compiled(policy)
    assert main(["serve", "--rules", str(policy.with_suffix(".toml"))]) == 2
    assert "review P1, P2" in capsys.readouterr().err


@pytest.mark.vllm
def test_a_real_model_is_asked_for_what_the_grammar_leaves(policy, server):
    policy.write_text("Every pilot is a worker. A pilot is what Mara is.")
    assert main(["rules", "compile", str(policy), "--url", server]) == 0
    plain, loose = RuleSet.read(policy.with_suffix(".toml")).rules
    assert plain.formula and loose.note and "the translator failed" not in loose.note


def test_a_title_is_no_part_of_a_rule_and_leaves_a_doubt_for_the_reviewer():
    policy = read_policy("# Contractor policy\n\nEvery visitor signs in.")
    assert [each.text for each in policy.premises] == ["Every visitor signs in."]
    assert policy.doubts == ('The heading "Contractor policy" may limit what the rules cover.',)
