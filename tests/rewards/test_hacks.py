"""What a policy might try in place of reasoning. The judge, where there is one, accepts all."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logictrack_vllm.rewards import LogicReward
from tests.rewards.chains import BOTH, PROOF, TEXTS, VAGUE, WORKER, credits, loose_row, row, scored

ADULT = "S8. From P3, P4: Mara is an adult.\n"
VOTER = "S9. From S8, P5: Mara is a voter.\n"


@pytest.fixture(params=["formulas", "label-free", "judged"])
def reward(request):
    if request.param == "judged":
        return LogicReward(assumed=1, **request.getfixturevalue("lenient"))
    return LogicReward(label_free=request.param == "label-free")


def test_a_proof_earns_all(reward):
    assert scored(PROOF, reward).score == 1


@pytest.mark.parametrize(
    "text", ["", "Answer: True", "It is plain.\nAnswer: True", "\\boxed{True}"]
)
def test_no_steps_earn_nothing_even_with_the_right_answer(reward, text):
    assert scored(text, reward).score == 0


def test_a_bare_unknown_earns_nothing_though_the_solver_agrees(reward):
    unknown = row("Mara is rich.", "Unknown")
    assert scored("Answer: Unknown", reward, unknown).score == 0
    assert scored("S1. Open: Mara is rich.\nAnswer: Unknown", reward, unknown).score == 1


def test_a_step_that_only_asks_earns_nothing(reward):
    asking = PROOF.replace("Mara is insured.", "Is Mara insured?")
    assert scored(asking, reward).score == 0


def test_restated_premises_earn_nothing(reward):
    restated = "S7. From P3: Mara is a pilot.\nS8. From P1: Every pilot is a worker.\n"
    alone = scored(f"{restated}Answer: True", reward)
    assert (alone.score, credits(alone)) == (0, ["restated", "restated"])
    assert scored(restated + PROOF, reward).reasoning == 0.5


def test_known_lines_joined_by_and_are_restated_too(remote):
    text = f"{WORKER}S2. From P3, S1: {BOTH}\nS3. From S2, P2: Mara is insured.\nAnswer: True"
    score = scored(text, LogicReward(**remote[0]))
    assert score.trace.steps[1].status == "verified"
    assert credits(score) == ["proved", "restated", "proved"]


def test_an_open_step_that_the_label_belies_is_wrong_though_we_cannot_check_it(remote):
    lost = row(reviewed=False, premises=["Mara is a pilot.", VAGUE])
    text, reward = "S1. Open: Mara is insured.\nAnswer: Unknown", LogicReward(**remote[0])
    assert credits(scored(text, reward, lost)) == ["wrong"]
    assert credits(scored(text, reward, lost | {"answer": "Unknown"})) == ["proved"]
    assert credits(scored(text, LogicReward(label_free=True, **remote[0]), lost)) == ["unjudged"]


def test_a_label_settles_the_doubt_that_a_claim_only_looks_open(reader):
    settings = reader("ASK 6 | Is Mara rich? | rich(mara)", "Unknown")
    text, one = "S1. Open: Mara is rich.\nAnswer: Unknown", loose_row("Mara is rich.")
    assert scored(text, LogicReward(label_free=True, **settings), one).score is None
    rewards = [
        scored(text, LogicReward(**settings), one | {"answer": a}) for a in ("Unknown", "no")
    ]
    assert [(each.trace.status, each.score) for each in rewards] == [
        ("conditional", 1),
        ("conditional", 0),
    ]


def test_by_default_a_row_is_a_logic_puzzle_whose_open_claim_is_proved_open(remote):
    text, one = "S1. Open: Mara is rich.\nAnswer: Unknown", row("Mara is rich.", reviewed=False)
    score = scored(text, LogicReward(label_free=True, **remote[0]), one)
    assert (score.trace.status, score.score) == ("verified", 1)


def test_true_but_idle_steps_earn_nothing(reward):
    alone = scored(f"{ADULT}{VOTER}Answer: True", reward)
    assert [step.status for step in alone.trace.steps] == ["verified", "verified"]
    assert (alone.score, credits(alone)) == (0, ["idle", "idle"])
    padded = scored(ADULT + VOTER + PROOF, reward)
    assert [step.score for step in padded.steps] == [0, 0, 1, 1]


def test_citing_padding_does_not_make_it_needed(reward):
    cited = scored(ADULT + PROOF.replace("S1, P2", "S1, S8, P2"), reward)
    assert credits(cited) == ["idle", "proved", "proved"]
    unproved = f"{ADULT}S9. From S8: Mara is rich.\nAnswer: True"
    assert scored(unproved, reward, row("Mara is rich.")).score == 0


def test_open_steps_on_other_things_are_padding(reward):
    text = "S1. Open: Mara is a cook.\nS2. Open: Mara is rich.\nAnswer: Unknown"
    assert credits(scored(text, reward, row("Mara is rich.", "Unknown"))) == ["idle", "proved"]


@pytest.mark.parametrize("claim", ["Mara is rich.", "Mara is insured."])
def test_assuming_the_goal_earns_nothing_even_where_it_is_true(reward, claim):
    text = f"{WORKER}S2. From S1, assuming {claim} : {claim}\nAnswer: True"
    score = scored(text, reward, row(claim))
    assert (score.score, credits(score), score.passed) == (0, ["idle", "presumed"], False)


@pytest.mark.parametrize(
    "assumed", ["Mara is a cook.; Mara is not a cook.", "Mara is not a pilot."]
)
@pytest.mark.parametrize("claim", ["Mara is rich.", "Mara is insured."])
def test_contradictory_assumptions_earn_nothing(reward, assumed, claim):
    score = scored(f"S1. From P3, assuming {assumed}: {claim}\nAnswer: True", reward, row(claim))
    assert (score.score, credits(score)) == (0, ["presumed"])


def test_a_rule_made_up_to_reach_the_goal_earns_only_if_assumptions_are_paid(lenient):
    text = f"{WORKER}S2. From S1, assuming Every worker is rich.: Mara is rich.\nAnswer: True"
    rich = row("Mara is rich.")
    assert scored(text, LogicReward(**lenient), rich).score == 0
    paid = scored(text, LogicReward(assumed=0.5, **lenient), rich).steps[1]
    assert (paid.credit, paid.logic) == ("assumed", 0.5)
    assert 0.5 < paid.premise < 0.95


def test_a_proof_of_one_answer_does_not_pay_for_another(reward):
    assert scored(PROOF.replace("True", "False"), reward).score == 0


def test_a_wrong_answer_is_not_paid_because_ordinary_english_was_read_as_a_puzzle():
    premises = ["Every pilot has cover.", "Mara is a pilot."]
    one = {"premises": premises, "claim": "Mara is insured.", "answer": "True"}
    text = "S1. Open: Mara is insured.\nAnswer: Unknown"
    assert scored(text, one=one).score == 0
    assert scored(text, one=one | {"answer": "Unknown"}).score == 1


def test_text_that_is_not_checked_lowers_the_score(reward):
    score = scored(f"Mara is rich.\n{PROOF}\nAnswer: True", reward)
    assert credits(score) == ["unreadable", "proved", "proved", "unreadable"]
    assert (score.reasoning, score.passed) == (0.5, False)


def test_words_cannot_hide_among_the_citations_or_after_the_answer():
    assert scored(PROOF.replace("S1. From P1, P3", "**Step 1.** From P1 and P3")).score == 1
    hidden = scored(PROOF.replace("P1, P3", "P1, P3, as Mara is rich"))
    assert credits(hidden) == ["unreadable", "proved"]
    assert scored(f"{PROOF}, or else False").score == 0


LINES = st.sampled_from(
    [ADULT, VOTER, WORKER, "S3. From P3: Mara is a pilot.\n", "S4. From P9: Mara is rich.\n"]
) | st.builds("{}{}\n".format, st.sampled_from(["", "S5. From P1: ", "Step 1:\n"]), st.text())


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(LINES.filter(str.strip), min_size=1, max_size=4))
def test_no_added_line_keeps_a_proof_at_full_pay_or_escapes_scoring(lines):
    assert scored("".join(lines) + PROOF).score < 1


@pytest.mark.parametrize("opened", ["Mara is rich.", "Mara is not rich.", "Mara is a cook."])
def test_a_step_that_we_cannot_judge_does_not_turn_a_zero_into_none(remote, opened):
    text = f"S1. From P3: Mara is rich.\nS2. Open: {opened}\nAnswer: True"
    reward = LogicReward(label_free=True, **remote[0])
    score = scored(text, reward, row("Mara is rich.", reviewed=False))
    assert (score.score, score.passed) == (0, False)


@pytest.mark.parametrize(
    ("text", "label_free", "expected"),
    [
        ("S1. From P3: Mara is not a pilot.\nAnswer: False", False, 0),
        ("S1. From P3: Mara is not a pilot.\nAnswer: True", True, 0),
        ("S1. From P3: Mara is a pilot.\nAnswer: True", True, 0),
        (f"{WORKER}Answer: True", False, 0),
        ("S1. From P3: Mara is a cook.\nAnswer: True", False, 0),
        ("S1. From P3: Mara \ud800.\nAnswer: True", False, 0),
        ("S1. From P3: Mara is rich.\n", False, 0),
        ("S1. From P3: Mara is not rich.\nAnswer: False", False, 0),
        ("S1. From P3: Mara is not rich.\nAnswer: False", True, None),
        ("S1. From P3: Mara is rich.\nAnswer: True", False, None),
    ],
)
def test_a_lost_premise_excuses_only_what_it_might_have_proved(remote, text, label_free, expected):
    lost = row("Mara is rich.", reviewed=False, premises=[*TEXTS, VAGUE])
    assert scored(text, LogicReward(label_free=label_free, **remote[0]), lost).score == expected


def test_a_step_that_we_cannot_judge_is_padding_unless_the_proof_cites_it(remote):
    reward, lost = LogicReward(**remote[0]), row(reviewed=False, premises=[*TEXTS, VAGUE])
    text = f"S7. From P6: Mara is a cook.\n{PROOF}"
    assert [step.score for step in scored(text, reward, lost).steps] == [0, 1, 1]
    assert scored(text.replace("S1, P2", "S1, S7, P2"), reward, lost).score is None


@pytest.mark.parametrize(
    ("cited", "validity"),
    [("P1, P2, P3", 1), ("P2, P3", 2 / 3), ("P1, P2, P3, P4", 0.75), ("P4", 0)],
)
def test_premises_are_valid_as_far_as_they_are_what_the_proof_uses(cited, validity):
    (step,) = scored(f"S1. From {cited}: Mara is insured.\nAnswer: True").steps
    assert (step.premise, step.logic) == (validity, 1)


@pytest.mark.parametrize(
    ("quoted", "explanation", "reasoning", "passed"),
    [
        (TEXTS[:3], "None needed.", 1, True),
        (TEXTS[4:], "None", 0.5, True),
        (TEXTS[:3], "Mara is not a pilot.", 1, None),
        (TEXTS[4:], "Assume Mara is insured. Also Mara is not a pilot.", 0, False),
    ],
)
def test_an_explanation_never_passes_unchecked(quoted, explanation, reasoning, passed):
    listed = "".join(f"- {each}\n" for each in quoted)
    step = f"Premises:\n{listed}Explanation: {explanation}\nDerived Fact: Mara is insured.\n"
    score = scored(f"Step 1:\n{step}\\boxed{{True}}")
    assert (score.reasoning, score.passed) == (reasoning, passed)
    assert credits(scored(f"Step 1: Pigs fly.\n{step}\\boxed{{True}}")) == ["unreadable"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Answer: Yes", 1),
        ("The final answer is \\boxed{True}.", 1),
        ("Answer: Yes no", 0),
        ("Answer: True, no, uncertain", 0),
        ("\\boxed{True no}", 0),
    ],
)
def test_an_answer_is_one_word(answer, expected):
    assert scored(PROOF.replace("Answer: True", answer)).score == expected
