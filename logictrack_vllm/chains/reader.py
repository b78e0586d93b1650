"""The model reader of chains: one call gives a stretch of sentences their kinds and formulas.

It is shown the problem and the sentences. No verdict exists yet, so it sees none.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Label
from logictrack_vllm.chains.claims import Kind
from logictrack_vllm.chains.fidelity import ChainLine, Fidelity, SentenceReading
from logictrack_vllm.logic.formula import Comparison, FormulaError
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import term_text, to_text
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.model import CutOff, Ebnf, Message, Model, Prompt

PROMPT = Prompt.beside(__file__)

_KINDS = {
    "says": Kind.HOLDS,
    "given": Kind.QUOTED,
    "so": Kind.INFERRED,
    "false": Kind.DENIED,
    "open": Kind.OPEN,
    "unproved": Kind.UNPROVABLE,
    "possible": Kind.POSSIBLE,
    "unstated": Kind.UNSTATED,
    "only": Kind.ONLY,
    "suppose": None,
}
_MAX_LINES = 12
# A remote model is bound by no grammar, so reading allows for Markdown and loose spacing.
_LINE = re.compile(
    rf"""^[^\w\n]* (?P<number>\d{{1,4}}) [^\w\n|]* \| [^\w\n]*
    (?P<kind>skip|answer|{"|".join(_KINDS)})\b (?P<cited>[^|\n]*) (?:\|(?P<formula>[^\n]*))?""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Stretch:
    """`sentences` are by their numbers. Those that are not `wanted` are there to be understood."""

    ledger: Ledger
    fidelity: Fidelity
    sentences: dict[int, str]
    wanted: tuple[int, ...]

    @cached_property
    def messages(self) -> list[Message]:
        ledger = self.ledger
        lines = [f"{each.id}. {_shown(each)}" for each in ledger.premises]
        lines += [f"{each.text} | ?" for each in ledger.set_aside]
        lines += [f"Question: {_shown(each)}" for each in (ledger.claim, ledger.quantity) if each]
        lines += [f"Option {each.id}: {_shown(each)}" for each in ledger.options]
        lines.append("Argument:")
        for number, text in self.sentences.items():
            lines.append(f"[{number}] {'(done) ' * (number not in self.wanted)}{text}")
        return PROMPT.messages("\n".join(lines))

    @property
    def max_tokens(self) -> int:
        return 256 + 2 * sum(len(self.sentences[number]) for number in self.wanted)

    @property
    def grammar(self) -> Ebnf:
        """Each sentence that is wanted has to be given a line, in its turn."""
        turns = (
            f'("{n} | skip\\n" | ("{n} | " claim "\\n"){{1,{_MAX_LINES}}})' for n in self.wanted
        )
        values = Label if self.ledger.claim else (each.id for each in self.ledger.options)
        kinds, answers = (" | ".join(f'"{e}"' for e in each) for each in (_KINDS, values))
        return Ebnf(
            f"root ::= {' '.join(turns)}\n"
            f'claim ::= ({kinds}) cited{{0,4}} " | " (body | "?") | "answer | " answer\n'
            f'cited ::= " " [PS] [1-9] [0-9]?\n'
            f"answer ::= {answers or 'number'}\n"
            f'source ::= "1"\n{reader.RULES}'
        )

    def read(self, reply: str) -> dict[int, SentenceReading]:
        found: dict[int, list[re.Match[str]]] = {number: [] for number in self.wanted}
        for each in _LINE.finditer(reply):
            found.get(int(each["number"]), []).append(each)
        return {number: self._sentence(number, lines) for number, lines in found.items()}

    def _sentence(self, number: int, found: Sequence[re.Match[str]]) -> SentenceReading:
        if not found:
            return SentenceReading(lost="it has no line")
        lines, faults = [], []
        for each in (each for each in found[:_MAX_LINES] if each["kind"].lower() != "skip"):
            try:
                lines.append(self._line(each))
            except FormulaError as error:
                faults.append(f"a line for it cannot be used: {error}")
        if len(found) > _MAX_LINES:
            faults.append(f"it has more than {_MAX_LINES} lines. Join some with and")
        read = self.fidelity.of(self.sentences[number], tuple(dict.fromkeys(lines)))
        return replace(read, lost=faults[0]) if faults else read

    def _line(self, found: re.Match[str]) -> ChainLine:
        written = reader.bare(found["formula"] or "")
        cited = tuple(re.findall(r"[PS]\d{1,4}", found["cited"]))
        if found["kind"].lower() == "answer":
            if not (answer := AnswerReader.of(self.ledger).value(written)):
                raise FormulaError("that is no answer to the question")
            return ChainLine(Kind.ANSWER, None, cited, answer)
        formula = None if written == "?" else reader.parse_rule(written)
        if formula:
            infer_sorts([*self.fidelity.formulas_near(formula), formula])
        return ChainLine(_KINDS[found["kind"].lower()], formula, cited)


async def read(model: Model, stretch: Stretch, *, repair: bool) -> dict[int, SentenceReading]:
    """Raises `ModelError`. What a reading lost of the words is sent back, once."""

    async def ask(task: Stretch, *more: Message) -> tuple[str, dict[int, SentenceReading]]:
        messages = [*stretch.messages, *more]
        reply = await model.reply(messages, grammar=task.grammar, max_tokens=task.max_tokens)
        return reply, await asyncio.to_thread(task.read, reply)

    reply, first = await ask(stretch)
    faults = {number: each.fault for number, each in first.items() if each.fault}
    if not (repair and faults):
        return first
    listed = "".join(f"[{number}] {fault}.\n" for number, fault in faults.items())
    try:
        _, second = await ask(
            replace(stretch, wanted=tuple(faults)),
            Message(role="assistant", content=reply),
            Message(role="user", content=f"{listed}Write all the lines of these sentences again."),
        )
    except CutOff:
        return first
    return first | {number: each for number, each in second.items() if not each.fault}


def _shown(given: Given) -> str:
    formula = given.formula
    if isinstance(formula, Comparison) and reader.sought(formula):
        return f"{given.text} | {term_text(formula.left)} = ?"
    return f"{given.text} | {to_text(formula) if formula else '?'}"
