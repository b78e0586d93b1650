"""One problem with reviewed formulas, and a reward for any text on it."""

from contextlib import contextmanager

from logictrack_vllm.rewards import LogicReward
from tests.scripted import FORMULAS, LOOSE_PREMISES, PREMISES
from tests.servers import mock_openai

TEXTS = [*PREMISES, "Every pilot is an adult.", "Every adult is a voter."]
LOOSE_TEXTS = [*LOOSE_PREMISES, *TEXTS[3:]]
"""The same, in words that a model has to read."""
BOTH = "Mara is a pilot and a worker."
VAGUE = "Mara mostly flibs."
"""Neither the grammar nor any model here can read it."""
WORKER = "S1. From P1, P3: Mara is a worker.\n"
PROOF = f"{WORKER}S2. From S1, P2: Mara is insured.\nAnswer: True"


@contextmanager
def reading_model(question, opinion, left_out=None):
    """The settings for a model that reads `LOOSE_TEXTS` in one reply, and has a second opinion."""
    lines = [f"{n} | {t} | {FORMULAS[t]}" for n, t in enumerate(TEXTS, 1) if t != left_out]

    def reply(body):
        said = body["messages"][-1]["content"]
        if said.startswith("[1] "):
            return "\n".join([*lines, question])
        return FORMULAS.get(said.removeprefix("Step: "), f"So.\nAnswer: {opinion}")

    with mock_openai(reply) as (url, _):
        yield {"translator_url": url, "repairs": 0, "reading": "auto"}


def given(text):
    return {"text": text, "formula": FORMULAS[text]}


def row(claim="Mara is insured.", answer="True", *, reviewed=True, premises=TEXTS):
    read = given if reviewed else str
    return {"premises": [read(text) for text in premises], "claim": read(claim), "answer": answer}


def loose_row(claim="Mara is insured."):
    return row(claim, reviewed=False, premises=LOOSE_TEXTS)


def columns(texts, one):
    return {"completions": texts} | {name: [value] * len(texts) for name, value in one.items()}


def scored(text, reward=None, one=None):
    (score,) = (reward or LogicReward()).scores(**columns([text], one or row()))
    return score


def credits(score):
    return [step.credit for step in score.steps]
