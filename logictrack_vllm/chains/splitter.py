"""From a chain's sentences to its claims. Every sentence gives claims, or is listed as skipped."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from logictrack_vllm.audit import judge
from logictrack_vllm.audit.answer_reader import AnswerReader, awaits_answer
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.chains import reader
from logictrack_vllm.chains.arithmetic import Sum, sums, without
from logictrack_vllm.chains.claims import Argument, Claim, Kind
from logictrack_vllm.chains.fidelity import ChainLine, Fidelity, SentenceReading
from logictrack_vllm.chains.request import Prose
from logictrack_vllm.english.layout import is_about_the_reply
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.english.tokens import NEGATIONS, words
from logictrack_vllm.logic.formula import Comparison, Formula, Relation, fixed_value
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.model import CutOff, ModelError, Prompt
from logictrack_vllm.reading.problem import ReadBy, SetAside
from logictrack_vllm.reading.translator import OUTAGE, Translator

_IDLE = Prompt.beside(__file__, "idle")
_STRETCH = 24
"""Sentences in one call, so that a long chain is read in parallel and fits any context."""
_BEFORE = 12
_CALLS_AT_ONCE = 8
_CITING = re.compile(r"From [PS]\d+(?:(?:, | and )[PS]\d+)*[:,] ")
"""As our own steps do."""
_RULINGS = {"true", "false", "unknown", "yes", "no"}
_SIGN = re.compile(r"[^\w\s'.,:;!…—-]")
"""One such as ✗ may be an answer."""
_MENTIONS = re.compile(
    rf"[?❌✗✘]|n't\b|\b(?:{'|'.join(NEGATIONS)}|if|whether|suppose|false|wrong|incorrect|mistake)\b",
    re.IGNORECASE,
)
"""With one of these, a sentence may only mention a false sum."""


class Splitter:
    """What needs no model is read at once. `argument` is whole at any time, should time run out."""

    def __init__(self, prose: Prose, ledger: Ledger, translator: Translator | None) -> None:
        self._sentences = prose.sentences
        self._ledger = ledger
        self._translator = translator
        self._fidelity = Fidelity(ledger)
        self._answers = AnswerReader.of(ledger)
        self._plain: dict[int, SentenceReading] = {}
        self._by_model: dict[int, SentenceReading] = {}
        self._unread = ledger.obstacle or "time ran out"
        declared = {at: self._answers.bare(text) for at, (_, text) in enumerate(self._sentences)}
        self._last = next(filter(None, reversed(declared.values())), None)
        for at, answer in declared.items():
            if read := self._plainly(at, answer):
                self._plain[at] = read

    async def by_model(self, tools: Tools) -> None:
        """Trouble with a model leaves sentences unread, and never raises."""
        if self._ledger.obstacle:
            return
        wanted = [at for at in range(len(self._sentences)) if at not in self._plain]
        slots = asyncio.Semaphore(_CALLS_AT_ONCE)
        async with asyncio.TaskGroup() as group:
            for stretch in sorted({at // _STRETCH for at in wanted}):
                places = [at for at in wanted if at // _STRETCH == stretch]
                group.create_task(self._read(tools, places, slots))

    @property
    def argument(self) -> Argument:
        claims: list[Claim] = []
        skipped, supposed, answer = [], list[str](), None
        for at, (_, sentence) in enumerate(self._sentences):
            read = (
                self._plain.get(at) or self._by_model.get(at) or SentenceReading(lost=self._unread)
            )
            supposing = (each.formula for each in read.lines if not each.kind)
            supposed += [self._say(each, sentence) for each in supposing if each]
            first = len(claims) + 1
            for number, each in enumerate(self._claims(at, read, supposed), first):
                reasons = (c.number for c in claims[first - 1 :] if c.formula or c.doubt)
                because = tuple(reasons) if each.kind is Kind.INFERRED else ()
                claims.append(each.model_copy(update={"number": number, "because": because}))
            if len(claims) < first:
                skipped.append(SetAside(sentence, "asserting nothing"))
            for line in read.lines if not read.changed else ():
                answer = line.answer or answer
        return Argument(tuple(claims), tuple(skipped), answer, bool(self._by_model))

    def _plainly(self, at: int, answer: Answer | None) -> SentenceReading | None:
        text = self._sentences[at].text
        if len(text) > MAX_SENTENCE_CHARACTERS:
            return SentenceReading(lost=f"it is over {MAX_SENTENCE_CHARACTERS:,} characters")
        citing = _CITING.match(text)
        said = text[citing.end() :] if citing else text
        if formula := self._translator and self._translator.of_the_problem(said):
            cited = re.findall(r"P\d+", citing[0]) if citing else ()
            return SentenceReading((ChainLine(Kind.HOLDS, formula, tuple(cited)),))
        if answer and answer == self._last and self._answers_the_problem(at):
            return SentenceReading((ChainLine(Kind.ANSWER, None, answer=answer),))
        if not answer and replace(self._answers, asked="").bare(text):
            return SentenceReading(lost="its unit is not the one that the question asks for")
        rest = without(text, [each.span for each in sums(text)])
        is_opener = is_about_the_reply(text) and _RULINGS.isdisjoint(words(text))
        is_idle = awaits_answer(text) or (is_opener and not (answer or _SIGN.search(text)))
        return SentenceReading() if is_idle or not rest.strip("…=.,;:() ") else None

    def _answers_the_problem(self, at: int) -> bool:
        """A bare "Yes" may answer a question that the chain has asked itself."""
        before = self._sentences[at - 1].text if at else ""
        is_marked = "answer" in self._sentences[at].text.lower()
        return not before.endswith("?") and (is_marked or not at or at - 1 in self._plain)

    async def _read(self, tools: Tools, places: list[int], slots: asyncio.Semaphore) -> None:
        shown = range(max(places[0] - _BEFORE, 0), min(places[-1] + 2, len(self._sentences)))
        texts = {at + 1: self._sentences[at].text[:MAX_SENTENCE_CHARACTERS] for at in shown}
        stretch = reader.Stretch(
            self._ledger, self._fidelity, texts, tuple(at + 1 for at in places)
        )
        try:
            async with slots:
                found = await reader.read(
                    tools.translator, stretch, repair=tools.settings.repairs > 0
                )
                reads = await asyncio.gather(
                    *(self._seconded(tools, n - 1, found[n]) for n in found)
                )
        except CutOff:
            reads = [SentenceReading(lost="the reading was cut off")] * len(places)
        except ModelError as error:
            reads = [SentenceReading(lost=f"{OUTAGE}: {error}")] * len(places)
        self._by_model |= zip(places, reads, strict=True)

    async def _seconded(self, tools: Tools, at: int, read: SentenceReading) -> SentenceReading:
        """A sentence is skipped only if the judge, who sees no problem, also finds it idle."""
        if read.fault or any(each.kind for each in read.lines):
            return read
        before = self._sentences[at - 1].text[:MAX_SENTENCE_CHARACTERS] if at else "(nothing)"
        asked = _IDLE.messages(f"Before it: {before}\nSentence: {self._sentences[at].text}")
        try:
            is_idle = await judge.agrees(tools.judge, asked)
        except ModelError as error:
            return replace(read, lost=f"the judge failed: {error}")
        lost = "the reader found no claim in it, but the judge does"
        return read if is_idle else replace(read, lost=lost)

    def _claims(self, at: int, read: SentenceReading, supposed: list[str]) -> Iterator[Claim]:
        line, sentence = self._sentences[at]
        is_plain = at in self._plain
        written = list(sums(sentence)) if len(sentence) <= MAX_SENTENCE_CHARACTERS else []

        def claim(kind: Kind, text: str, **fields: Any) -> Claim:
            return Claim(line=line, sentence=sentence, kind=kind, text=text, **fields)

        excuse = "the sentence may only mention it" if _MENTIONS.search(sentence) else None
        denied = [each.formula for each in read.lines if each.kind is Kind.DENIED]
        for each in written:
            if not (excuse and any(_sides(formula) == each.values for formula in denied)):
                yield claim(Kind.SUM, each.text, excuse=excuse)
        shared = {
            "read_by": ReadBy.GRAMMAR if is_plain else ReadBy.MODEL,
            "doubt": read.changed and f"the model may have misread it: {read.changed}",
            "assuming": tuple(supposed),
        }
        for said in (each for each in read.lines if each.kind):
            kind, formula = said.kind, said.formula
            shared["cited"] = tuple(name for name in said.cited if name.startswith("P"))
            shared["excuse"] = self._excuse(said, is_plain and bool(supposed))
            if said.answer:
                meant = None if is_plain else self._fidelity.amounts_to(said.answer)
                if meant and not any((e.kind, e.formula) == meant for e in read.lines):
                    yield claim(meant[0], self._say(meant[1], sentence), formula=meant[1], **shared)
                yield claim(Kind.ANSWER, said.answer.text, **shared)
            elif kind and formula:
                if read.changed or not (kind.affirms and _repeats(formula, written)):
                    text = sentence if is_plain else self._say(formula, sentence)
                    yield claim(kind, text, formula=formula, **shared)
            elif recited := self._fidelity.recited(sentence, read.lines):
                yield claim(Kind.QUOTED, recited, **shared)
            else:
                yield claim(Kind.UNREAD, sentence, doubt="the model found no formula for it")
        if read.lost:
            yield claim(Kind.UNREAD, sentence, doubt=read.lost)

    def _excuse(self, line: ChainLine, may_be_supposed: bool) -> str | None:
        """The model writes a supposition into the formulas under it, and the grammar cannot."""
        if may_be_supposed:
            return "it may rest on a supposition"
        if line.cited and line.kind in (Kind.OPEN, Kind.UNPROVABLE, Kind.UNSTATED):
            return "the premises have it, though those that it speaks of may not"
        if line.formula and self._fidelity.may_be_left_out(line.formula):
            return "it may come from a sentence that the problem's reading left out"
        return None

    def _say(self, formula: Formula, sentence: str) -> str:
        """What is shown as checked is the formula itself, in the problem's words if it has them."""
        assert self._translator
        if self._fidelity.is_foreign(formula):
            return to_english(formula, sentence)
        return self._translator.phrasebook.back.sentence(formula)


def _repeats(formula: Formula, written: list[Sum]) -> bool:
    """Whether it only copies a written equation, which may be rounded as no formula can be."""
    is_equation = isinstance(formula, Comparison) and formula.relation is Relation.EQUAL
    return is_equation and any(_sides(formula) <= each.values for each in written)


def _sides(formula: Formula | None) -> set[Fraction | None]:
    if isinstance(formula, Comparison):
        return {fixed_value(formula.left), fixed_value(formula.right)}
    return {None}
