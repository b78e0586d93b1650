import io
import re

import pytest

from logictrack_vllm.cli.main import main
from logictrack_vllm.engines import cast
from logictrack_vllm.policies.document import read_document
from logictrack_vllm.policies.rule_set import RuleSet
from tests.policies.leave import COMPILED, DOCUMENT, EXAMPLES
from tests.servers import mock_openai


@pytest.fixture
def policy(tmp_path):
    path = tmp_path / "leave.md"
    path.write_bytes(f"\ufeff{DOCUMENT}".replace("\n", "\r\n").encode())
    return path


@pytest.fixture
def rules(policy):
    assert run("compile", policy) == 0
    return policy.with_suffix(".toml")


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.delattr(cast, "translator_roles")


def run(*words, reply=COMPILED):
    with mock_openai(lambda _: reply) as (url, _):
        return main(["rules", *map(str, words), "--url", url])


def reviewed(path):
    return [each.reviewed for each in RuleSet.read(path).rules]


def test_the_example_passes_its_check_with_no_model_and_holds_its_policys_sentences(no_model):
    assert main(["rules", "check", str(EXAMPLES / "expenses.toml")]) == 0
    passages = read_document((EXAMPLES / "expenses.md").read_text(), "expenses.md")
    rules = RuleSet.read(EXAMPLES / "expenses.toml").rules
    assert [(e.section, e.text) for e in rules] == [(e.section, e.text) for e in passages]


def test_a_plain_policy_starts_no_model_and_its_liberties_are_noted(policy, no_model):
    policy.write_text("Every pilot is a worker. Workers are insured.")
    assert main(["rules", "compile", str(policy)]) == 0
    assert [(e.english, e.note) for e in RuleSet.read(policy.with_suffix(".toml")).rules] == [
        ("Every pilot is a worker.", None),
        ("Every worker is insured.", 'it is taken to be about all, with no "all" or "every"'),
    ]


def test_compile_reviews_nothing_and_serve_refuses_that_before_it_loads_a_model(rules, capsys):
    assert main(["rules", "check", str(rules)]) == 1
    assert main(["serve", "--rules", str(rules)]) == 2
    assert "review P1, P2" in capsys.readouterr().err


def test_a_review_saves_each_decision_and_goes_on_where_it_stopped(rules, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("a\ns\nr\n"))
    assert run("review", rules) == 1
    assert reviewed(rules) == [True, False, False, False, False]
    assert "The person's annual leave allowance is 20 days." in " ".join(
        capsys.readouterr().out.split()
    )

    monkeypatch.setattr("sys.stdin", io.StringIO("a\na\na\nc\nIt takes 5 days.\na\n"))
    mended = "5,6 | A note. | forall x. note(x) <-> days_sick(x) > 5\nEND"
    assert run("review", rules, reply=mended) == 0
    assert RuleSet.read(rules).rules[-1].correction == "It takes 5 days."
    assert sorted(each.name for each in rules.parent.iterdir()) == ["leave.md", "leave.toml"]


def test_a_review_loses_no_comment(rules, monkeypatch):
    rules.write_text(commented := f"# Agreed with Legal.\n{rules.read_text()}")
    monkeypatch.setattr("sys.stdin", io.StringIO("a\n" * 6))
    assert run("review", rules) == 0
    assert [each.read_text() for each in rules.parent.glob("*.bak")] == [commented]


@pytest.mark.parametrize(("answer", "status"), [(25, 0), ('"25 days"', 0), (30, 1)])
def test_a_case_in_english_is_read_as_a_question_would_be(rules, capsys, answer, status):
    case = f'[[cases]]\nquestion = "3 years in. How much holiday?"\nanswer = {answer}\n'
    rules.write_text(rules.read_text().replace("reviewed = false", "reviewed = true") + case)
    reading = "1 | 3 years. | service(user) = 3\nASK 2 | How much? | allowance(user) = ?"
    assert run("check", rules, reply=reading) == status
    shown = "should be 30, but is 25, by P2, P7. It was read as: Your length of service is 3 years."
    assert (shown in capsys.readouterr().out) is bool(status)


def test_a_new_policy_keeps_the_work_on_the_old_and_never_overwrites_it(policy, no_model, capsys):
    old, new = policy.with_suffix(".toml"), policy.with_name("new.toml")
    policy.write_text("Every pilot is a worker. Every worker sings.")
    main(["rules", "compile", str(policy)])
    case = '[[cases]]\nname = "c"\nclaim = "a"\nanswer = "Unknown"\n'
    old.write_text(edited := old.read_text().replace("reviewed = false", "reviewed = true") + case)
    policy.write_text("Every pilot is a worker. Every worker is insured.")
    assert (main(["rules", "compile", str(policy)]), old.read_text()) == (2, edited)
    assert main(["rules", "compile", str(policy), "--from", str(old), "--out", str(new)]) == 0
    assert 'has changed: "Every worker sings."' in capsys.readouterr().out
    assert (reviewed(new), len(RuleSet.read(new).cases)) == ([True, False], 1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((401, "{}"), "refused the API key"),
        ("Sorry.", "not a reading"),
        ("END", "no rule was found"),
    ],
)
def test_a_model_that_gives_no_rules_leaves_no_file(policy, capsys, reply, cause):
    assert run("compile", policy, reply=reply) == 2
    assert cause in capsys.readouterr().err
    assert not policy.with_suffix(".toml").exists()


@pytest.mark.vllm
def test_a_real_model_compiles_under_the_grammar(policy, server, capsys):
    """One this small may find no rule, or ramble to its limit, but vLLM must take the grammar."""
    policy.write_text("Tips are paid, within reason.")
    status = main(["rules", "compile", str(policy), "--url", server, "--repairs", "0"])
    if status == 0:
        assert RuleSet.read(policy.with_suffix(".toml")).rules[0].quoted == policy.read_text()
    else:
        assert re.search("no rule was found|token limit", capsys.readouterr().err)
