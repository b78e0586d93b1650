"""Everyday and policy questions, logged as a server with a calibrated model logs them."""

from dataclasses import dataclass

from logictrack_vllm.server.trace_log import TraceLog
from tests.policies.leave import EXPENSES, asked
from tests.scripted import Reader, Scripted, audit, calibrated, typed

THINGS = "wine beer cider gin rum port sherry mead sake vodka brandy whisky stout lager cocktail"
NAMES = "Ann Bo Cy Di Ed Flo Gus Hal Ida Jo Kit Lu Mo Ned Oz"


@dataclass(frozen=True)
class Question:
    """What is typed, how a model reads and answers it, and what the reasoner then writes."""

    text: str
    reading: str
    opinion: str
    scripts: tuple[str, ...]
    policy: object = None
    system: str = ""

    async def put(self, reasoner, records):
        system = [f"(system) {self.system}"] * bool(self.system)
        problem = (
            asked(self.policy, *system, self.text) if self.policy else typed(self.text, self.system)
        )
        readings = [*["END"] * bool(self.system and not self.policy), self.reading]
        outcome = await audit(
            reasoner,
            problem,
            translator=Reader(*readings, says=self.opinion),
            job={"system": self.system},
            reading="auto",
            **calibrated(records),
        )
        return outcome.trace


def drink(thing):
    """The reasoner first writes a step that the rules contradict."""
    wrong, right = (f"S1. From P4, P7: The {thing} is {no}reimbursed.\n" for no in ("", "not "))
    return Question(
        f"I got some {thing}, which is booze. Do I get my money back?",
        f"1 | It is an alcohol purchase. | alcohol_purchase({thing})\n"
        f"ASK 2 | Is it reimbursed? | reimbursed({thing})",
        "No",
        (wrong, f"{right}Answer: False"),
        EXPENSES,
    )


def fee(name, amount):
    who = name.lower()
    return Question(
        f"{name} picked something for {amount}. There's 5 on top. How much is that?",
        f"1 | {name}'s price is {amount}. | price({who}) = {amount}\n"
        f"2 | {name}'s fee is the price plus 5. | fee({who}) = price({who}) + 5\n"
        f"ASK 3 | What is {name}'s fee? | fee({who}) = ?",
        str(amount + 5),
        (f"S1. From P1, P2: The fee of {name} is {amount + 5}.\nAnswer: {amount + 5}",),
    )


def mixed():
    fees = (fee(name, 20 + n) for n, name in enumerate(NAMES.split()))
    return [*map(drink, THINGS.split()), *fees]


async def logged(path, questions):
    log = TraceLog(path)
    for each in questions:
        trace = await each.put(Scripted(*each.scripts), path.parent)
        await log.record("model", trace, system=each.system)
    return path
