"""The checks behind each verdict, put to cvc5 as terms and to both solvers as SMT-LIB files."""

import cvc5
import pytest
import z3

from logictrack_vllm.audit.checks import checks_of
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.audit.trace import Given, Sentence, Step, Trace
from logictrack_vllm.logic.check import Assertion, Check
from logictrack_vllm.logic.cvc5_solver import satisfiable
from logictrack_vllm.logic.formula import Atom
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool

RULES = ["forall x. pilot(x) -> worker(x)", "pilot(mara)", "forall x. cook(x) -> rich(x)"]
CONSISTENT = "the premises are consistent"
KNOWN = "the premises and verified steps"


def given(formula, name=None):
    return Given(id=name, text=formula, formula=formula, reviewed=True)


def trace(status, answer=None, claim=None, step=None, premises=RULES, **fields):
    return Trace(
        **{"status": status, "answer_status": status} | fields,
        answer=answer,
        claim=claim and given(claim),
        premises=[given(each, f"P{n}") for n, each in enumerate(premises, 1)],
        steps=[Step(id="S1", text="", **step)] if step else [],
    )


def answers(script):
    """What Z3 and cvc5 print for the file."""
    first = z3.Z3_eval_smtlib2_string((context := z3.Context()).ref(), script)
    del context
    terms = cvc5.TermManager()
    solver, symbols = cvc5.Solver(terms), cvc5.SymbolManager(terms)
    solver.setOption("finite-model-find", "true")
    solver.setOption("strict-parsing", "true")
    parser = cvc5.InputParser(solver, symbols)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "check")
    second = ""
    while not (command := parser.nextCommand()).isNull():
        second += command.invoke(solver, symbols)
    return [first.strip(), second.strip()]


WORKER = {"formula": "worker(mara)", "status": "verified", "uses": ["P1", "P2"]}
ASSUMING = {
    "formula": "rich(mara)",
    "status": "conditional",
    "uses": ["P3"],
    "assumptions": [Sentence(id="S1.1", text="", formula="cook(mara)")],
}
QUOTING = WORKER | {"quoted": [Sentence(text="", formula=each) for each in RULES]}
OPTIONS = [given("worker(mara)", "A"), given("cook(mara)", "B")]
CASES = {
    "false": (
        trace("verified", "False", "not worker(mara)", WORKER | {"settles": "False"}),
        [
            CONSISTENT,
            "S1 follows from P1, P2",
            "S1 amounts to the opposite of the claim",
            "the claim contradicts the premises",
        ],
    ),
    "unknown": (
        trace("verified", "Unknown", "cook(mara)"),
        [
            CONSISTENT,
            "the claim does not follow from the premises",
            "the claim does not contradict the premises",
        ],
    ),
    "refuted": (
        trace("refuted", "Unknown", "age(bo) > 1/3", premises=["2 * age(bo) - 1 >= -0.25"]),
        [CONSISTENT, "the claim follows from the premises"],
    ),
    "options": (
        trace("verified", "A", options=OPTIONS),
        [
            CONSISTENT,
            "option A follows from the premises",
            "option B does not follow from the premises",
            "option B does not contradict the premises",
        ],
    ),
    "assumption": (
        trace("unverified", step=ASSUMING),
        [CONSISTENT, "S1 follows from P3, S1.1", "the assumptions up to S1 fit the premises"],
    ),
    "open step": (
        trace("unverified", step={"formula": "cook(mara)", "status": "verified", "open": True}),
        [CONSISTENT, f"S1 does not follow from {KNOWN}", f"S1 does not contradict {KNOWN}"],
    ),
    "wrong step": (
        trace("unverified", step={"formula": "not worker(mara)", "status": "contradicted"}),
        [f"S1 contradicts {KNOWN}"],
    ),
    "clash": (
        trace("inconsistent", premises=["a", "b", "not a"], clash=["P1", "P3"]),
        ["the premises contradict each other"],
    ),
    "paper": (
        trace("unverified", step=QUOTING, method="paper"),
        ["what S1 rests on is consistent", "S1 follows from what it rests on"],
    ),
    "not audited": (Trace.not_audited("no problem"), []),
}


@pytest.mark.parametrize("case", CASES)
async def test_each_verdict_has_its_checks_and_every_solver_gives_their_status(case):
    saved, shown = CASES[case]
    with SolverPool() as pool:
        assert await replay(pool, saved) == []
        checks = await checks_of(pool, saved)
    assert [check.shows for check in checks] == shown
    for check in checks:
        assert satisfiable(check.formulas, 10) is check.satisfiable
        assert answers(check.as_smtlib("a test")) == ["sat" if check.satisfiable else "unsat"] * 2


@pytest.mark.parametrize("gap", ["\n", "\r", "\r\n", "\x00", "\x0c", "\x85", "\u2028", "\ud800"])
def test_users_text_stays_in_its_comment(gap):
    text = f"Zoë{gap}(assert false){gap}"
    script = Check(text, (Assertion(text, Atom(text, ())),), satisfiable=True).as_smtlib(text)
    assert all(line.startswith("; ") for line in script.splitlines() if "false" in line)
    assert "Zoë" in script
    assert answers(script) == ["sat", "sat"]


def test_cvc5_copes_with_a_rule_about_all_numbers():
    formulas = [parse("forall n. n > 3 -> large(n)"), parse("not large(2)")]
    assert satisfiable(formulas, 10) is True
    assert satisfiable([*formulas, parse("not large(4)")], 10) is False


def test_cvc5_gives_up_where_every_model_is_endless():
    order = [
        "forall x. exists y. before(x, y)",
        "forall x. not before(x, x)",
        "forall x. forall y. forall z. before(x, y) and before(y, z) -> before(x, z)",
    ]
    assert satisfiable(list(map(parse, order)), 0.2) is None
