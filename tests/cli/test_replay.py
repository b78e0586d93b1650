import asyncio
import copy
import json
import sys
from pathlib import Path

import pytest

from logictrack_vllm.audit.agreement import Unchecked
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.main import main
from logictrack_vllm.logic import cvc5_solver
from logictrack_vllm.policies.rule_set import load_policies
from tests.scripted import Scripted, audit, calibrated, typed
from tests.stories import LOOSE

SAVED = Path(__file__).with_name("trace-v1.json")
PROOF = "S1. From P3, P1: Mara is a worker.\nS2. From S1, P2: Mara is insured.\nAnswer: True"


@pytest.fixture(scope="module")
def trace():
    return asyncio.run(audit(Scripted(PROOF))).trace.model_dump(mode="json")


@pytest.fixture
def replay(tmp_path, capsys):
    def run(text, *flags):
        path = tmp_path / "traces.jsonl"
        path.write_text(text, encoding="utf-8")
        code = main(["replay", str(path), *flags])
        return code, "".join(capsys.readouterr())

    return run


def opens_whole(stored):
    """But for `english` and `scenarios`, which are read back anew, and an empty `section`."""

    def kept(trace):
        return json.loads(
            json.dumps(trace), object_hook=lambda e: {"section": None} | e | {"english": None}
        )

    opened = Trace.model_validate(stored).model_dump(mode="json", exclude_unset=True)
    del opened["scenarios"]
    return kept(opened) == kept(stored)


def test_a_stored_version_1_trace_opens_whole_and_holds(replay):
    stored = json.loads(SAVED.read_text(encoding="utf-8"))
    assert opens_whole(stored)
    unchecked = f"not checked in 1 of 1 traces: {Unchecked.WORDING}\n"
    assert replay(json.dumps(stored)) == (0, f"{unchecked}1 of 1 traces hold\n")


def test_a_version_1_trace_log_opens_whole_and_holds_by_the_rules_of_its_day(replay):
    log = SAVED.with_name("trace-log-v1.jsonl").read_text(encoding="utf-8")
    stored = [json.loads(line)["logictrack"] for line in log.splitlines()]
    assert all(map(opens_whole, stored))
    code, out = replay(log)
    assert (code, out.splitlines()[-1]) == (0, "26 of 26 traces hold")
    with_an_unused_premise = stored[16]
    assert replay(json.dumps(with_an_unused_premise | {"version": 2}))[0] == 1


@pytest.mark.parametrize(("version", "answer", "code"), [(1, "C", 0), (1, "A", 1), (2, "C", 1)])
def test_version_1_refuted_an_option_where_several_others_follow(replay, version, answer, code):
    lines = [{"id": name, "text": "", "formula": name.lower()} for name in "ABC"]
    stored = {"version": version, "status": "refuted", "answer_status": "refuted"}
    stored |= {"premises": [{"id": "P1", "text": "", "formula": "a and b"}], "options": lines}
    assert replay(json.dumps(stored | {"answer": answer}))[0] == code


@pytest.mark.parametrize(
    "change",
    [
        {"second_opinion": None},
        {"second_opinion": "False"},
        {"calibration": None},
        {"calibration": {"verified": 100, "wrong": 3}},
    ],
)
def test_a_models_reading_holds_only_with_its_opinion_and_its_record(replay, change, tmp_path):
    trace = asyncio.run(LOOSE.audit(**calibrated(tmp_path))).trace.model_dump(mode="json")
    assert (trace["status"], replay(json.dumps(trace))[0]) == ("verified", 0)
    code, out = replay(json.dumps(trace | change))
    assert (code, "the answer is marked verified" in out) == (1, True)


@pytest.mark.parametrize(
    ("saved", "count"),
    [
        (lambda t: f"\ufeff{json.dumps(t)}\r\n\r\n{json.dumps(t)}\r\n", 2),
        (lambda t: json.dumps({"choices": [{}], "logictrack": t}, indent=2), 1),
        (lambda t: json.dumps({"choices": [{"logictrack": t}] * 3, "logictrack": t}), 3),
        (lambda t: json.dumps([t, t], indent=1), 2),
        (lambda t: Trace.not_audited("no problem").model_dump_json(), 1),
    ],
)
def test_traces_are_found_however_they_were_saved(trace, replay, saved, count):
    assert replay(saved(trace)) == (0, f"{count} of {count} traces hold\n")


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        (("steps", 0, "formula"), "cook(mara)", "S1 is marked verified, but it is unsupported"),
        (("steps", 0, "formula"), None, "S1 is marked verified, but it is untranslatable"),
        (("steps", 1, "uses"), ["P1"], "does not follow from the lines that it uses"),
        (("steps", 0, "uses"), ["P1", "P3", "S2"], "does not follow from the lines that it uses"),
        (("steps", 0, "settles"), "True", "does not amount to the answer True"),
        (("steps", 0, "status"), "contradicted", "S1 is marked contradicted, but it is verified"),
        (("steps",), [], "the answer is marked verified, but is unverified"),
        (("answer",), "False", "the answer is marked verified, but is refuted"),
        (("premises", 0, "formula"), "not pilot(mara)", "the premises contradict each other"),
        (("premises", 1, "id"), "P1", "its ids are not"),
        (("premises", 1, "id"), None, "its ids are not"),
        (("steps", 0, "assumptions"), [{"id": "P1", "text": "", "formula": "a"}], "its ids are"),
        (("doubts",), ["who?"], "the trace is marked verified, but is conditional"),
        (("status",), "inconsistent", "the trace is marked inconsistent, but is verified"),
        (("clash",), ["P1", "P2"], "P1, P2 do not contradict each other"),
        (("claim", "formula"), "insured(", "not a trace: claim.formula"),
        (("claim", "formula"), "insured(mara) > 3", "insured"),
        (("claim", "text"), "Mara is a thief.", "is not that of its source"),
        (("steps", 0, "text"), "Mara is rich.", "the text of S1 says `rich(mara)`"),
        (("premises", 0, "reviewed"), True, "P1 is marked as reviewed, and is in no rule set"),
        (("claim", "read_by"), "review", "is marked as reviewed, and is in no rule set"),
        (("answer_text",), "No", "its answer is True, and answer_text says otherwise"),
        (("answer_text",), "Pay Mara $900", "its answer is True, and answer_text says otherwise"),
        (("conclusion",), "Mara is rich.", "it has a conclusion"),
        (("method",), "paper", "this method checks none"),
        (("method",), "none", "method none gives no verdicts"),
        (("version",), 3, "the trace has version 3"),
    ],
)
def test_a_status_that_does_not_hold_is_named(trace, replay, path, value, fault):
    place = damaged = copy.deepcopy(trace)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    code, out = replay(f"{json.dumps(trace)}\n{json.dumps(damaged)}")
    assert code == 1
    assert out.startswith("line 2: ")
    assert fault in out
    assert out.endswith("1 of 2 traces hold\n")


def test_a_broken_line_is_reported_and_the_rest_are_checked(trace, replay):
    code, out = replay(f'{{"version": 1, "sta\n{json.dumps(trace)}')
    assert (code, out.splitlines()[-1]) == (1, "1 of 2 traces hold")
    assert out.startswith("line 1: not JSON")


def test_an_empty_file_does_not_pass(replay):
    code, out = replay("")
    assert code == 2
    assert "holds no trace" in out


def test_cvc5_confirms_each_check(trace, replay):
    said = "cvc5 confirms 5 of 5 checks\n1 of 1 traces hold\n"
    assert replay(json.dumps(trace), "--solver", "cvc5") == (0, said)


def test_a_check_that_cvc5_cannot_decide_is_neither_a_pass_nor_a_failure(
    trace, replay, monkeypatch
):
    monkeypatch.setattr(cvc5_solver, "MAX_GROUND_SIZE", 4)
    code, out = replay(json.dumps(trace), "--solver", "cvc5")
    assert code == 3
    assert out.startswith("line 1: cvc5 could not decide whether the premises are consistent\n")
    assert out.endswith("0 of 1 traces hold, and 1 neither hold nor fail\n")
    assert replay(f"{json.dumps(trace)}\n{{}}", "--solver", "cvc5")[0] == 1


def test_a_trace_fails_if_the_solvers_disagree(trace, replay, monkeypatch):
    monkeypatch.setattr(cvc5_solver, "satisfiable", lambda *_, **__: True)
    code, out = replay(json.dumps(trace), "--solver", "cvc5")
    assert code == 1
    assert "line 1: Z3 finds that S1 follows from P1, P3, and cvc5 disagrees" in out


def test_a_missing_cvc5_is_named_with_its_cure(trace, replay, monkeypatch):
    monkeypatch.delitem(sys.modules, cvc5_solver.__name__)
    monkeypatch.setitem(sys.modules, "cvc5", None)
    code, out = replay(json.dumps(trace), "--solver", "cvc5")
    assert code == 2
    assert "pip install cvc5" in out


def test_each_check_of_each_trace_that_holds_gets_a_file(trace, replay, tmp_path):
    folder = tmp_path / "checks"
    code, out = replay(json.dumps([trace | {"answer": "False"}, trace]), "--smtlib", str(folder))
    assert code == 1
    assert f"5 checks written to {folder}\n" in out
    assert sorted(str(path.relative_to(folder)) for path in folder.glob("*/*")) == [
        "0002/01-the-premises-are-consistent.smt2",
        "0002/02-S1-follows-from-P1-P3.smt2",
        "0002/03-S2-follows-from-P2-S1.smt2",
        "0002/04-S2-amounts-to-the-claim.smt2",
        "0002/05-the-claim-follows-from-the-premises.smt2",
    ]
    code, out = replay(json.dumps(trace), "--smtlib", str(folder))
    assert code == 2
    assert "is not empty" in out


def test_a_trace_that_claims_nothing_needs_no_solver(replay, trace, monkeypatch):
    monkeypatch.delattr("logictrack_vllm.logic.pool.SolverPool.check")
    steps = [step | {"status": "undecided", "settles": None} for step in trace["steps"]]
    undecided = trace | {"status": "unverified", "answer_status": "unverified", "steps": steps}
    assert replay(json.dumps(undecided)) == (0, "1 of 1 traces hold\n")


def reworded(sentence, text):
    sentence.update(text=text, source=text, typed=None)


def test_a_claim_that_was_reworded_with_its_source_is_read_again(trace, replay):
    edited = copy.deepcopy(trace)
    reworded(edited["claim"], "Mara is not insured.")
    code, out = replay(json.dumps(edited))
    assert (code, "says `not insured(mara)`" in out) == (1, True)
    reworded(edited["claim"], "Mara, whatever she says, stole it.")
    assert Unchecked.WORDING in replay(json.dumps(edited))[1]


@pytest.mark.parametrize(
    ("edit", "unchecked"),
    [
        (lambda t: t["claim"].update(typed="Is Al rich?", source="Is Al rich?"), Unchecked.WORDING),
        (lambda t: t["premises"][0].update(typed="No.", source="No."), Unchecked.WORDING),
        (lambda t: t.update(question="Is Mara dead?"), Unchecked.WORDING),
        (lambda t: t.update(claims=[{"text": "2 + 2 = 5"}]), Unchecked.CHAIN),
        (lambda t: t.update(second_opinion="True"), Unchecked.OPINION),
        (lambda t: t.update(answer_text="True. Pay Mara $900"), Unchecked.ANSWER),
    ],
)
def test_words_that_nothing_derives_are_listed_as_not_checked(trace, replay, edit, unchecked):
    edit(edited := copy.deepcopy(trace))
    assert unchecked in replay(json.dumps(edited))[1]


def test_it_says_that_it_cannot_check_a_models_reading(replay, tmp_path):
    trace = asyncio.run(LOOSE.audit(**calibrated(tmp_path))).trace
    assert Unchecked.WORDING in replay(trace.model_dump_json())[1]


class TestUnderARuleSet:
    RULES = Path(__file__).parents[2] / "examples" / "expenses.toml"

    @pytest.fixture
    def trace(self):
        (policy,) = load_policies(self.RULES).values()
        posed = typed("The wine is an alcohol purchase. Is the wine reimbursed?", policy=policy)
        reply = "S1. From P4: The wine is not reimbursed.\nAnswer: False"
        trace = asyncio.run(audit(Scripted(reply), posed)).trace
        assert trace.status == "verified"
        return trace.model_dump(mode="json")

    def test_the_rules_are_checked_only_if_they_are_given(self, trace, replay):
        assert replay(json.dumps(trace), "--rules", str(self.RULES)) == (0, "1 of 1 traces hold\n")
        _, out = replay(json.dumps(trace))
        assert Unchecked.RULES in out and Unchecked.WORDING in out

    @pytest.mark.parametrize(
        ("edit", "fault"),
        [
            (lambda t: t["rules"].update(sha256="0" * 64), "has a hash that no given one has"),
            (lambda t: t.update(rules=None), "is marked as reviewed, and is in no rule set"),
            (lambda t: reworded(t["premises"][0], "All is paid."), "P1 is not the rule set's rule"),
            (
                lambda t: t["premises"][0].update(typed="Hi", source="Hi"),
                "P1 is not the rule set's",
            ),
            (lambda t: t["premises"][0].update(formula="0 = 0"), "P1 is not the rule set's rule"),
            (lambda t: reworded(t["claim"], "The taxi is reimbursed."), "is not its formula's"),
            (lambda t: t.update(conclusion="The wine is reimbursed."), "is not its answer"),
        ],
    )
    def test_an_edit_is_found(self, trace, replay, edit, fault):
        edit(trace)
        code, out = replay(json.dumps(trace), "--rules", str(self.RULES))
        assert (code, fault in out) == (1, True)
