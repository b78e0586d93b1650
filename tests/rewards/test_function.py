import asyncio
import json
import math
import pickle
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.rewards import LogicReward, Rollout, Token, problem_in, with_prompt
from tests.rewards.chains import (
    LOOSE_TEXTS,
    PROOF,
    TEXTS,
    VAGUE,
    WORKER,
    columns,
    credits,
    loose_row,
    row,
    scored,
)
from tests.scripted import Reader
from tests.servers import mock_openai

ODD = "Mara wörks because she flies."


def test_each_step_has_its_span_and_its_id():
    text = f"<think>\nS1. From P1: Hm.\n</think>\n\n{PROOF}"
    score = scored(text)
    lines = [text[slice(*span)] for span in (*(s.span for s in score.steps), score.answer)]
    assert lines == PROOF.splitlines(keepends=True)
    assert [(step.id, step.score) for step in score.steps] == [("S1", 1), ("S2", 1)]


def test_logic_score_is_the_mean_of_reasoning_and_outcome():
    score = scored(PROOF.replace("P1, P3", "P1, P3, P4, P30"), one=row(answer="False"))
    assert [(step.premise, step.logic) for step in score.steps] == [(0.5, 1), (1, 1)]
    assert (score.reasoning, score.outcome, score.score) == (0.875, 0, 0.4375)


def test_a_batch_of_chats_on_several_problems_keeps_its_order():
    rows = [row(), row("Mara is a worker.", True), row(), row("Mara is not a worker.", "no")]
    texts = [PROOF, f"{WORKER}Answer: True", "Answer: True", f"{WORKER}Answer: False"]
    rewards = LogicReward()(
        prompts=[with_prompt(each)["prompt"] for each in rows],
        completions=[[{"role": "assistant", "content": text}] for text in texts],
        completion_ids=[[1]] * 4,
        trainer_state=object(),
        **{name: [each[name] for each in rows] for name in rows[0]},
    )
    assert rewards == [1, 1, 0, 1]


def test_an_option_is_proved_by_the_step_that_states_it():
    options = [row("Mara is rich.")["claim"], row()["claim"]]
    one = {"premises": row()["premises"], "options": options, "answer": "B"}
    assert scored(PROOF.replace("True", "B"), one=one).score == 1


def test_facts_with_objects_and_negations_are_read_in_the_rows_own_symbols():
    sentences = {
        "The cat chases the bald eagle.": "Chases(Cat, BaldEagle)",
        "If something chases the bald eagle then it does not see the dog.": (
            "∀x (Chases(x, BaldEagle) → ¬Sees(x, Dog))"
        ),
        "If something does not see the dog then it is calm.": "∀x (¬Sees(x, Dog) → Calm(x))",
        "The cat is calm.": "Calm(Cat)",
    }
    *premises, claim = ({"text": text, "formula": each} for text, each in sentences.items())
    one = {"premises": premises, "claim": claim, "answer": "True"}
    text = "S1. From P1, P2: {}\nS2. From S1, P3: The cat is calm.\nAnswer: True"
    assert scored(text.format("The cat does not see the dog."), one=one).score == 1
    for wrong in ("The dog does not see the cat.", "The cat sees the dog."):
        assert credits(scored(text.format(wrong), one=one))[0] == "wrong"


def test_quoted_premises_are_scored_by_their_likeness_to_the_given_ones():
    def step(*quoted):
        listed = "".join(f"- {each}\n" for each in quoted)
        body = f"Premises:\n{listed}Explanation: So.\nDerived Fact: Mara is a worker.\n"
        text = f"Step 1:\n{body}\\boxed{{True}}"
        (only,) = scored(text, one=row("Mara is a worker.")).steps
        assert text[slice(*only.span)] == f"Step 1:\n{body}"
        return only

    exact = step("Every pilot is a worker. Mara is a pilot.")
    reworded = step("All pilots are workers.", "Mara is a pilot.")
    invented = step("Pilots enjoy strong coffee.", "Mara is a pilot.")
    assert 1 == exact.premise > reworded.premise > 0.9 > invented.premise > 0.5
    assert (step("Mara is a worker.").credit, step("Mara works.").score) == ("presumed", 0)


def test_plain_text_rows_and_any_plain_step_need_no_model():
    rule = (
        "S1. From P1, P2: All pilots are insured.\nS2. From S1, P3: Mara is insured.\nAnswer: True"
    )
    texts, prompt = [PROOF, rule, "Answer: True"], f"{' '.join(TEXTS)} Is Mara insured?"
    for one in (row(reviewed=False), {"prompts": prompt, "answer": "True"}):
        assert LogicReward()(**columns(texts, one)) == [1, 1, 0]


def test_with_no_model_a_step_that_is_not_plain_earns_nothing():
    score = scored(PROOF.replace("Mara is a worker.", "A worker is what Mara is."))
    assert (credits(score), score.passed) == (["unreadable", "proved"], False)


def test_a_remote_translator_is_not_asked_about_plain_sentences(remote):
    settings, received = remote
    assert (scored(PROOF, LogicReward(**settings), row(reviewed=False)).score, received) == (1, [])


def test_a_remote_translator_reads_a_problem_once_from_the_prompt():
    model, prompt = Reader(), f"{' '.join(LOOSE_TEXTS)} Is Mara insured?"
    batch = columns([PROOF, PROOF, "Answer: True"], {"prompts": prompt, "answer": "True"})
    with mock_openai(lambda body: model.reply(body["messages"])) as (url, _):
        assert LogicReward(translator_url=url)(**batch) == [1, 1, 0]
    assert len(model.asked("reader")) == 1


def test_the_model_reader_leaves_premises_where_a_completion_cites_them(reader):
    settings = reader("ASK 6 | Is Mara a voter? | voter(mara)", "Yes", left_out=TEXTS[0])
    text = "S1. From P3, P4: Mara is an adult.\nS2. From S1, P5: Mara is a voter.\nAnswer: True"
    one = {"prompts": f"{' '.join(LOOSE_TEXTS)} Is Mara a voter?", "answer": "True"}
    score = scored(text, LogicReward(**settings), one)
    assert ([each.text for each in score.trace.premises], score.score) == (LOOSE_TEXTS, 1)


@pytest.mark.parametrize(("opinion", "rewards"), [("Yes", [1, 0, 0]), ("No", [None, None, 0])])
def test_no_reward_comes_from_a_disputed_reading(reader, opinion, rewards):
    reward = LogicReward(**reader("ASK 6 | Is Mara insured? | insured(mara)", opinion))
    texts = [PROOF, "S1. From P3: Mara is rich.\nAnswer: True", "Answer: True"]
    assert reward(**columns(texts, loose_row())) == rewards


def test_refinement_finds_the_premise_that_a_step_left_unsaid(lenient):
    one = row(premises=[TEXTS[0], TEXTS[3], TEXTS[2]])
    with mock_openai(lambda _: "Common sense: Every worker is insured.") as (url, _):
        settings = lenient | {"translator_url": url, "assumed": 1}
        plain, refined = (scored(PROOF, LogicReward(refine=r, **settings), one) for r in (0, 1))
    assert (plain.score, plain.passed) == (0, False)
    assert (credits(refined), refined.passed) == (["proved", "assumed"], True)
    assert refined.trace.status == "conditional"
    assert 0.9 < refined.score < 1


async def test_token_confidence_stands_in_where_translation_fails_and_verifies_nothing():
    text = PROOF.replace("Mara is a worker.", ODD).replace("Mara is insured.", f"So {ODD}")
    first = len(text[: text.index(ODD)].encode())
    unsure = range(first, first + len(ODD.encode()))
    tokens = [
        Token(bytes([b]), math.log(0.25) * (i in unsure)) for i, b in enumerate(text.encode())
    ]
    problem = problem_in(row())
    sure, blind = await LogicReward().score(
        [Rollout(problem, text, "True", tokens), Rollout(problem, text, "True")]
    )
    assert [(step.credit, step.logic) for step in sure.steps] == [
        ("confidence", 0.25),
        ("confidence", 1),
    ]
    assert (sure.trace.status, sure.passed) == ("unverified", None)
    assert (blind.score, credits(blind)) == (0, ["unreadable", "unreadable"])


@pytest.mark.parametrize("role", ["server", "translator_url"])
def test_a_model_that_is_down_gives_none(role, caplog):
    with mock_openai(lambda _: (500, json.dumps({"error": {"message": "boom"}}))) as (url, _):
        score = scored(PROOF, LogicReward(**{role: url}), loose_row())
    assert (score.score, score.reasoning, score.passed) == (None, None, None)
    assert "1 of 1 completions have no score" in caplog.text


@pytest.mark.parametrize("role", ["server", "translator_url"])
def test_a_model_that_is_down_excuses_no_chain_that_could_not_have_earned(role):
    texts = ["Answer: True", WORKER, PROOF.replace("True", "False")]
    with mock_openai(lambda _: (400, json.dumps({"error": {"message": "boom"}}))) as (url, _):
        assert LogicReward(**{role: url})(**columns(texts, loose_row())) == [0, 0, 0]


def test_a_failure_of_ours_gets_the_mean_of_its_own_group():
    """TRL would add None to another reward as 0."""
    odd = PROOF.replace("Mara is insured.", "Insured, Mara is.")
    batch = columns([PROOF, "Answer: True", odd, odd], row())
    batch["premises"][3] = row()["premises"][:3]
    with mock_openai(lambda _: (400, json.dumps({"error": {"message": "boom"}}))) as (url, _):
        reward = LogicReward(translator_url=url)
        assert [each.score for each in reward.scores(**batch)] == [1, 0, None, None]
        assert reward(**batch) == [1, 0, 0.5, None]


def test_a_failure_that_a_policy_could_bring_on_gets_the_lowest_of_its_group(tmp_path):
    text = "Step 1:\nPremises:\n- Pilots work.\nDerived Fact: Mara is insured.\nAnswer: True"
    batch = columns([PROOF, f"Hm.\nHm.\n{PROOF}", text], row())
    assert LogicReward(embedder=str(tmp_path))(**batch) == [1, 0.75, 0.75]


def test_a_step_that_uses_up_the_time_gains_nothing_by_it():
    def slow(_):
        time.sleep(3)
        return "insured(mara)"

    batch = columns([PROOF, "Answer: True", PROOF.replace("is insured", "is, well, fine")], row())
    with mock_openai(slow) as (url, _):
        reward = LogicReward(translator_url=url, time_budget=2)
        assert (reward.scores(**batch)[2].score, reward(**batch)) == (None, [1, 0, 0])


def test_a_judge_that_is_down_gives_none(remote):
    text = f"{WORKER}S2. From S1, assuming Every worker is rich.: Mara is rich.\nAnswer: True"
    score = scored(text, LogicReward(assumed=1, **remote[0]), row("Mara is rich."))
    assert (score.score, score.steps[1].score) == (None, None)
    assert "the judge failed" in score.fault
    unpaid = scored(text, LogicReward(**remote[0]), row("Mara is rich."))
    assert (unpaid.score, unpaid.passed) == (0, None)


def test_a_solver_that_fails_gives_none(monkeypatch):
    def closed(*arguments):
        with SolverPool(*arguments) as pool:
            return pool

    monkeypatch.setattr("logictrack_vllm.rewards.function.SolverPool", closed)
    assert "solver pool is closed" in scored(PROOF).fault


def test_an_embedder_that_does_not_load_gives_none(tmp_path):
    text = "Step 1:\nPremises:\n- Pilots work.\nDerived Fact: Mara is a worker.\nAnswer: True"
    assert "did not load" in scored(text, LogicReward(embedder=str(tmp_path))).fault


@pytest.mark.parametrize("lost", [{"claim": VAGUE}, {"premises": [TEXTS[0], VAGUE]}])
def test_a_problem_that_we_cannot_translate_gives_none(remote, lost):
    score = scored(PROOF, LogicReward(**remote[0]), row(reviewed=False) | lost)
    assert score.score is None
    assert "could not be translated" in score.fault


def test_a_proof_that_needs_no_lost_premise_is_still_paid(remote):
    one = row(reviewed=False, premises=[*TEXTS, VAGUE])
    assert scored(PROOF, LogicReward(**remote[0]), one).score == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": None}, "completion 0: there is no answer. Give that column, or label_free"),
        ({"answer": "B"}, "the answer is 'B', and must be True, False or Unknown"),
        ({"claim": VAGUE}, f'"{VAGUE}" has no formula, and no plain sentence'),
        ({"claim": {"text": "Hm.", "formula": "(("}}, "completion 0: claim.formula"),
        ({"claim": None}, "not a question"),
    ],
)
def test_a_faulty_row_is_an_error_that_names_the_cause(change, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        scored(PROOF, one=row() | change)


@pytest.mark.parametrize(
    "settings", [{"assumed": 2}, {"refine": True}, {"server": "nowhere"}, {"translater_url": "x"}]
)
def test_faulty_settings_are_refused_at_once(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))}|URL"):
        LogicReward(**settings)


def test_it_runs_on_other_threads_in_a_running_loop_and_after_pickling():
    reward = pickle.loads(pickle.dumps(LogicReward()))
    batch = columns([PROOF, "Answer: True"], row())

    async def in_a_loop():
        return reward(**batch)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda _: reward(**batch), range(8))) == [[1, 0]] * 8
    assert asyncio.run(in_a_loop()) == [1, 0]


def test_scoring_imports_neither_vllm_nor_torch():
    script = (
        "import sys; sys.modules.update(vllm=None, torch=None)\n"
        "from logictrack_vllm.rewards import LogicReward\n"
        f"assert LogicReward()(**{columns([PROOF], row())!r}) == [1]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
