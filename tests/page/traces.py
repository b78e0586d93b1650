"""Problems and scripts that the tests of the page and of the report share."""

from tests.chains.auditing import audited
from tests.scripted import PREMISES, Reader, Scripted, audit, problem

QUESTION = " ".join([*PREMISES, "Is Mara insured?"])
WORKER = "S1. From P3, P1: Mara is a worker.\n"
COOK = "S2. From S1: Mara is a cook.\n"
ENDING = "S2. From S1, P2: Mara is insured.\nAnswer: True"
MARKUP = "</script><!--<script>document.title='run'</script><img src=x onerror=alert(1)>"

SHIPS = "S1. From P1, P2: The basket ships free.\nAnswer: True"
BASKET = "Orders of $50 or more ship free. My basket comes to $64. Do I get free delivery?"


def shopping(dollars=64, says="Yes"):
    """A model that reads `BASKET`."""
    return Reader(
        "1 | An order that costs at least $50 ships free. "
        "| forall x. costs_dollars(x) >= 50 -> ships_free(x)\n"
        f"2 | The basket costs ${dollars}. | costs_dollars(basket) = {dollars}\n"
        "ASK 3 | Does the basket ship free? | ships_free(basket)",
        says=says,
    )


def rewinding():
    return Scripted(WORKER + COOK, ENDING)


async def rewound():
    return (await audit(rewinding())).trace


def stubborn():
    return Scripted(*["Answer: False"] * 4)


async def refuted():
    return (await audit(stubborn())).trace


async def finished_chain():
    return await audited("Mara is a worker. So Mara is a cook. Answer: True")


async def long_proof(length):
    """A chain of `length` rules, after two premises that it does not need."""
    kinds = [
        f"{first}{second}pus" for first in ("wu", "zo", "ti", "da", "fe") for second in "lmnrv"
    ]
    facts = [(f"Mara is a {kind}.", f"{kind}(mara)") for kind in kinds]
    premises = [("Kofi is rich.", "rich(kofi)"), ("Kofi is a cook.", "cook(kofi)"), facts[0]]
    script, last = "", "P3"
    for n in range(1, length + 1):
        rule = f"forall x. {kinds[n - 1]}(x) -> {kinds[n]}(x)"
        premises.append((f"Every {kinds[n - 1]} is a {kinds[n]}.", rule))
        script += f"S{n}. From {last}, P{n + 3}: {facts[n][0]}\n"
        last = f"S{n}"
    outcome = await audit(
        Scripted(script + "Answer: True"),
        problem(premises, facts[length]),
        step_budget=length + 1,
        lead=length + 1,
    )
    return outcome.trace


def with_markup(value):
    """The same JSON with markup in each piece of free text."""
    if isinstance(value, list):
        return [with_markup(each) for each in value]
    if not isinstance(value, dict):
        return value
    free = {"text", "reason", "question", "answer_text", "typed"}
    return {key: MARKUP if key in free else with_markup(each) for key, each in value.items()}
