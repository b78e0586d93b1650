"""Method `paper`: its format, its checks, and the paper's ablation."""

import re

import pytest

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.audit.steps import Answer, Draft, Expect, Steer
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import ModelError
from tests.scripted import FORMULAS, Scripted, audit, problem

FORMAT = PaperFormat()
LEDGER = Ledger.untranslated(problem())
PILOT, RULE = "Mara is a pilot.", "Every pilot is a worker."
TRUE = "\\boxed{True}"


def step(fact, *premises, explanation="None"):
    quoted = "".join(f"- {text}\n" for text in premises)
    return f"Step 1:\nPremises:\n{quoted}Explanation: {explanation}\nDerived Fact: {fact}\n"


WORKER = step("Mara is a worker.", PILOT, RULE)
COOK = step("Mara is a cook.", PILOT)
SMUGGLED = step("Mara is rich.", "Mara is rich.")


class WholeSteps(Scripted):
    def _script(self):
        lines = re.findall(r"^(\d+)\. (.*)", self.messages[-1]["content"], re.MULTILINE)
        return "\n".join(f"{number}. {FORMULAS.get(text, '((')}" for number, text in lines)


class Judge(Scripted):
    def _script(self):
        return "No" if "rich" in self.messages[-1]["content"].partition("Used:")[2] else "Yes"


async def paper(*scripts, translator=None, judge=None, **settings):
    reasoner = scripts[0] if isinstance(scripts[0], Scripted) else Scripted(*scripts)
    helpers = {"translator": translator or WholeSteps(), "judge": judge or Judge()}
    outcome = await audit(reasoner, method="paper", **helpers, **settings)
    with SolverPool() as pool:
        assert await replay(pool, outcome.trace) == []
    return outcome


async def test_it_stops_at_each_step_and_asks_both_models_about_every_one():
    reasoner = Scripted(WORKER + COOK, WORKER + COOK, TRUE)
    translator, judge = WholeSteps(), Judge()
    trace = (await paper(reasoner, translator=translator, judge=judge)).trace
    assert [each.written for each in reasoner.submissions] == [WORKER, WORKER, TRUE]
    assert (len(translator.submissions), len(judge.submissions)) == (2, 2)
    assert [each.formula for each in trace.premises] == [None] * 3
    assert [each.formula for each in trace.steps[0].quoted] == [
        parse(FORMULAS[text]) for text in (PILOT, RULE)
    ]


async def test_a_wrong_answer_is_not_checked_and_the_reply_says_what_verified_means():
    outcome = await paper(WORKER, "\\boxed{False}")
    trace = outcome.trace
    assert (trace.method, trace.status, trace.answer_status) == ("paper", "verified", "not_audited")
    assert "the answer is not checked" in trace.reason
    assert outcome.content == f"{WORKER}[verified: {trace.reason}]\n\\boxed{{False}}"


@pytest.mark.parametrize(
    ("written", "status", "rewards"),
    [
        (WORKER, "verified", (1, 1, 1)),
        (step("Mara is a worker.", PILOT, explanation=RULE), "verified", (1, 1, 1)),
        # True in the problem, but no citation is repaired.
        (step("Mara is a worker.", PILOT), "unsupported", (0.75, 1, 0.5)),
        (step("Mara is not a pilot.", PILOT), "contradicted", (0.5, 1, 0)),
        (step("Mara soars.", PILOT), "untranslatable", (0.5, 1, 0)),
        (SMUGGLED, "unsupported", (0.5, 0, 1)),
        (step("Mara is a cook.", PILOT, "Mara is not a pilot."), "contradicted", (0, 0, 0)),
    ],
)
async def test_each_kind_of_step_under_each_reward(written, status, rewards):
    for reward, paid in zip(("both", "fidelity", "solver"), rewards, strict=True):
        (kept,) = (await paper(written, TRUE, reward=reward, retries=0)).trace.steps
        assert (kept.status, kept.reward, kept.forced) == (status, paid, paid < 0.8)


async def test_a_bad_step_is_rewound_with_its_reason():
    reasoner = Scripted(COOK, WORKER, TRUE)
    outcome = await paper(reasoner)
    feedback = 'Checker: "Mara is a cook." was removed, as it does not follow from its premises.\n'
    assert reasoner.submissions[1].context == feedback
    assert "cook" not in outcome.content


async def test_under_the_fidelity_reward_the_solver_has_no_say_in_what_the_judge_knows():
    judge, reasoner = Judge(), Scripted(COOK, step("Mara is a voter.", "Mara is rich."), TRUE)
    await paper(reasoner, judge=judge, reward="fidelity")
    assert "- Mara is a cook.\nUsed:" in judge.messages[-1]["content"]
    assert reasoner.submissions[-1].context.endswith("something that was not given.\n")


async def test_a_malformed_translation_is_repaired():
    good = "1. pilot(mara)\n2. `forall x. pilot(x) -> worker(x)`\n3. worker(mara)."
    translator = Scripted("1. pilot(mara)", good)
    assert (await paper(WORKER, TRUE, translator=translator)).trace.status == "verified"
    assert "expected 3 numbered formulas" in translator.messages[-1]["content"]


@pytest.mark.parametrize("role", ["translator", "judge"])
async def test_a_model_that_is_down_neither_verifies_nor_rewinds(role):
    trace = (await paper(WORKER, TRUE, **{role: Scripted([ModelError("down")])})).trace
    assert (trace.status, trace.steps[0].status, trace.rejected) == ("unverified", "error", ())


async def test_an_answer_with_no_steps_is_not_verified():
    assert (await paper(TRUE)).trace.status == "unverified"


@pytest.mark.parametrize("search", ["beam", "mcts"])
async def test_the_tree_searches_choose_by_its_reward(search):
    outcome = await paper(SMUGGLED, WORKER, TRUE, TRUE, search=search)
    assert [each.text for each in outcome.trace.steps] == ["Mara is a worker."]
    assert (outcome.trace.status, outcome.trace.rejected[0].reward) == ("verified", 0.5)


async def test_replay_finds_a_step_that_does_not_follow_from_what_it_quotes():
    trace = (await paper(COOK, TRUE, retries=0)).trace
    forged = trace.steps[0].model_copy(update={"status": StepStatus.VERIFIED})
    with SolverPool() as pool:
        faults = await replay(pool, trace.model_copy(update={"steps": (forged,)}))
    assert faults == ["S1 is marked verified, but it is unsupported"]


def test_the_prompts_examples_obey_the_grammar():
    messages = FORMAT.briefing(problem(), "")
    replies = [each["content"] for each in messages if each["role"] == "assistant"]
    assert replies
    assert all(
        re.fullmatch(FORMAT.grammar(LEDGER, Expect.STEP, Steer()), reply) for reply in replies
    )


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (WORKER, Draft("S1", "Mara is a worker.", quoted=(PILOT, RULE))),
        (
            "**Step 2:**\n##Premises:##\n* A.\n\n##Explanation:##\n- B.\n##Derived Fact:##\n- C.\n",
            Draft("S2", "C.", quoted=("A.",), assumptions=("B.",)),
        ),
        ("Step 1:\nPremises:\n- A.\nExplanation: None.\nDerived Fact:\n", None),
        ("Step 1:\nPremises:\n- The answer is yes.\n", None),
        ("Step 1:\nPremises:\n\\boxed{False}\n", Answer("False", "False")),
        ("So we get $\\boxed{\\text{Uncertain}}$.\n", Answer("Unknown", "Unknown")),
        ("Hence the answer is **true**.\n", Answer("True", "True")),
        (step("...", PILOT) + TRUE, Answer("True", "True")),
        ("\\boxed{42}\n", None),
    ],
)
def test_text_is_read_as_an_unconstrained_model_might_write_it(text, read):
    assert FORMAT.read(text, LEDGER) == read
