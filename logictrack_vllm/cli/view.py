"""Steps, verdicts and rewinds in the terminal, as they happen."""

from collections.abc import AsyncIterable
from typing import TextIO

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from logictrack_vllm.audit.account import account, questions
from logictrack_vllm.audit.counterexamples import explain
from logictrack_vllm.audit.trace import Given, Rejected, Status, Step, StepStatus, Trace
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.problem import ReadBy
from logictrack_vllm.search.events import Event, Finished, Kept, Refused, Translated

_COLOURS = {
    "verified": "green",
    "not_audited": "dim",
    "conditional": "yellow",
    "undecided": "yellow",
}


class LiveView:
    def __init__(self, out: TextIO) -> None:
        self._console = Console(file=out, highlight=False)
        self._premises: tuple[Given, ...] = ()

    async def follow(self, events: AsyncIterable[Event]) -> None:
        with self._console.status("Reading the problem") as spinner:
            async for event in events:
                match event:
                    case Translated():
                        self._problem(event)
                        spinner.update("Reasoning")
                    case Kept(step=step):
                        self._step(step)
                    case Refused(rejected=rejected):
                        self._rejected(rejected)
                    case Finished(trace=trace):
                        self._answer(trace)

    def _problem(self, problem: Translated) -> None:
        self._premises = problem.premises
        for given in (*problem.premises, problem.claim, problem.quantity, *problem.options):
            if given and not given.reviewed:  # A rule is quoted with the answer that uses it.
                self._given(given)
        self._console.print()

    def _given(self, given: Given) -> None:
        name = given.id or ("Asked" if given.text.endswith("?") else "Claim")
        self._print(
            (f"{name:<6}", "bold"), (given.text, ""), ("  assumed" * given.assumed, "yellow")
        )
        if given.read_by is ReadBy.MODEL and given.typed:
            self._detail(f'from "{given.typed}"')
        if given.formula:
            self._detail(to_text(given.formula))
        elif given.reason:
            self._detail(f"no formula: {given.reason}", "yellow")

    def _step(self, step: Step) -> None:
        lines = f" from {', '.join(step.uses)}" if step.uses and step.status.proved else ""
        verdict = f"{step.status}{lines}{_hinted(step)}{', forced' if step.forced else ''}"
        colour = colour_of(step.status)
        self._print((f"{step.id:<6}", "bold"), (f"{_said(step)}  ", ""), (verdict, colour))
        if step.formula:
            self._detail(to_text(step.formula))
        for premise in step.quoted:
            self._detail(f"from {premise.text}")
        for assumption in step.assumptions:
            self._detail(f"assuming {assumption.text}", "yellow")
        if step.reason:
            self._detail(step.reason)

    def _rejected(self, rejected: Rejected) -> None:
        text = f"Answer: {rejected.text}" if rejected.kind == "answer" else _said(rejected)
        if not rejected.rewound:
            self._detail(f"{text}  dropped: {rejected.status}")
            return
        verdict = f"  rewound: {rejected.status}{_hinted(rejected)}"
        self._print(("  ↩   ", "red"), (text, "strike dim"), (verdict, "red"))
        counterexample = explain(rejected, self._premises)
        self._detail(f"{rejected.reason}. {counterexample}" if counterexample else rejected.reason)

    def _answer(self, trace: Trace) -> None:
        self._console.print()
        if trace.rules and trace.method == "ledger" and not trace.withheld:
            paragraphs = account(trace)
        else:
            paragraphs = list(filter(None, [questions(trace.missing)]))
        for line in "".join(f"{each}\n\n" for each in paragraphs).splitlines():
            self._print((line, ""))
        answer = f"Answer: {trace.answer_text or 'none'}  "
        status, colour = str(trace.status), colour_of(trace.status)
        if trace.status is Status.VERIFIED and trace.answer_status is not Status.VERIFIED:
            status, colour = "not checked", "yellow"
        self._print((answer, "bold"), (status, f"bold {colour}"))
        self._detail(trace.reason)
        self._detail(trace.second_opinion and f"second opinion: {trace.second_opinion}")
        self._detail(trace.budget and f"the budget of {trace.budget} ran out", "yellow")
        for aside in (each for each in trace.set_aside if not each.section):
            self._detail(f'set aside as {aside.reason}: "{aside.text}"')

    def _print(self, *parts: tuple[str, str]) -> None:
        self._console.print(Text.assemble(*((printable(text), style) for text, style in parts)))

    def _detail(self, text: str | None, style: str = "dim") -> None:
        if text:
            self._console.print(Padding.indent(Text(printable(text), style), 6))


def _said(step: Step | Rejected) -> str:
    return f"Open: {step.text}" if step.open else step.text


def _hinted(step: Step | Rejected) -> str:
    return ", hinted" if step.hinted else ""


def colour_of(status: Status | StepStatus) -> str:
    return _COLOURS.get(status, "red")
