"""From a policy's passages to a rule set that is ready for review."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from logictrack_vllm.logic.text import to_text
from logictrack_vllm.policies.document import Passage
from logictrack_vllm.policies.rule_set import GAP, Definition, Rule, RuleSet
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.model import CutOff, Ebnf, Message, Model
from logictrack_vllm.reading.plainly import read_plainly
from logictrack_vllm.reading.problem import Problem, SetAside, Statement
from logictrack_vllm.reading.prompt import Prompt
from logictrack_vllm.reading.reader import Line, Task

PROMPT = Prompt.beside(__file__)
NO_RULE = "it states no rule"

_PART_CHARACTERS = 10_000
"""A model reads this much at once. An exception is best folded in where its rule is in view."""
_SUBJECT = re.compile(r"^\W*SUBJECT\W*\| *([^|\n]*\w)", re.MULTILINE)
_DEFINITION = re.compile(
    r"^\W*(FACT|DECIDED)\W*?\|\W*(\w+)[^|\n]*\| *([^|\n]*[\w)])[^|\n]*\|?([^|\n]*)", re.MULTILINE
)
_GRAMMAR = r"""
subject ::= "SUBJECT | the " [a-z ]+ "\n"
definition ::= ("FACT" | "DECIDED") " | " name "(x) | " phrase " |" (" " phrase)? "\n"
phrase ::= [^|\n< ] [^|\n<]*
rule ::= source ("," source){0,11} " | " words " | " ("forall x. " body | "?") "\n"
"""


async def compile_rules(
    passages: Sequence[Passage],
    model: Model,
    earlier: RuleSet | None = None,
    *,
    repair: bool = True,
) -> RuleSet:
    """The rules of an `earlier` set whose sentences are unchanged are kept, and so are its cases.

    The model is not asked if all the other sentences are plain.
    """
    draft = Draft.of(earlier, repair=repair)
    new = draft.keep_unchanged(passages)
    if new and not await asyncio.to_thread(draft.add_plainly, new):
        sections = {each.section for each in new}
        for part in _parts([each for each in passages if each.section in sections]):
            await draft.add(model, part)
    return draft.finished(passages)


@dataclass(frozen=True, kw_only=True)
class _DocumentTask(Task):
    """The first `sentences` are rules that are known, which a line may cite to replace them."""

    sections: tuple[str | None, ...]
    vocabulary: tuple[str, ...]

    @cached_property
    def text(self) -> str:
        lines, last = list(self.vocabulary), None
        for section, line in zip(self.sections, self.numbered, strict=True):
            lines += [f"# {section}", line] if section and section != last else [line]
            last = section
        return "\n".join(lines)

    @property
    def messages(self) -> list[Message]:
        return PROMPT.messages(self.text, examples=PROMPT.cued(self.text))

    @property
    def max_tokens(self) -> int:
        return 2 * super().max_tokens

    @property
    def grammar(self) -> Ebnf:
        most = f"{{0,{2 * len(self.sentences) + 4}}}"
        return self.ebnf(f'subject? definition{most} rule{most} "END"', _GRAMMAR)


@dataclass
class Draft:
    """A rule set while it is written. `reasons` say why sentences were set aside."""

    earlier: RuleSet | None = None
    repair: bool = True
    subject: str | None = None
    rules: list[Rule] = field(default_factory=list)
    vocabulary: dict[str, Definition] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, earlier: RuleSet | None, *, repair: bool = True) -> "Draft":
        if earlier is None:
            return cls(repair=repair)
        whole = RuleSet.completed(**dict(earlier))
        vocabulary = {each.symbol: each for each in whole.vocabulary}
        reasons = {each.text: each.reason for each in earlier.set_aside}
        return cls(earlier, repair, earlier.subject, list(earlier.rules), vocabulary, reasons)

    def keep_unchanged(self, passages: Sequence[Passage]) -> list[Passage]:
        """Drops the rules whose words are gone, and returns the passages that are still to read."""
        texts = {each.text for each in passages}
        places = {(each.text, each.section) for each in passages}
        sections = {each.text: each.section for each in reversed(passages)}
        kept, lost = [], set()
        for rule in self.rules:
            said = rule.passages
            if not (rule.formula and texts.issuperset(said)):
                lost.update(said)
            elif said and not any(t in said and _is_under(rule, s) for t, s in places):
                # Under another heading, the same words may mean something else.
                is_reviewed = rule.reviewed and rule.section is None
                moved = {"section": sections[said[0]], "reviewed": is_reviewed}
                kept.append(rule.model_copy(update=moved))
            else:
                kept.append(rule)
        self.rules = kept
        done = {*self.reasons, *(each for rule in kept for each in rule.passages)} - lost
        return [each for each in passages if each.text not in done]

    def add_plainly(self, passages: Sequence[Passage]) -> bool:
        """All or none: a sentence that is not plain may be an exception to one that is."""
        if self.subject or any(len(each.text) > MAX_SENTENCE_CHARACTERS for each in passages):
            return False
        known = [Statement(each.text, each.formula) for each in self.rules]
        problem = Problem((*known, *(Statement(each.text) for each in passages)))
        read, vocabulary = read_plainly(problem, literal=True)
        formulas = [each.formula for each in read.premises[len(known) :]]
        if all(formulas):
            self.rules += [
                Rule(section=e.section, text=e.text, formula=f, note=vocabulary.liberty(e.text))
                for e, f in zip(passages, formulas, strict=True)
            ]
        return all(formulas)

    async def add(self, model: Model, passages: Sequence[Passage]) -> list[Rule]:
        """Has the model read more text, and returns the rules that this gave."""
        known = [each for each in self.rules if each.formula]
        try:
            reading = await reader.read(model, self._task(known, passages), repair=self.repair)
        except CutOff:
            if len(passages) < 2:
                raise
            half = len(passages) // 2
            return await self.add(model, passages[:half]) + await self.add(model, passages[half:])
        self._define(reading.conversation[-1]["content"])
        new, replaced = [], set[Rule]()
        for line in reading.premises:
            old = [known[at] for at in line.sources if at < len(known)]
            own = [passages[at - len(known)] for at in line.sources if at >= len(known)]
            if line.formula is None and not line.fault:
                self.reasons |= dict.fromkeys((each.text for each in own), line.words)
            elif line.sources and not any(line.formula == each.formula for each in known):
                new.append(_rule(line, old, own))
                replaced.update(old if line.formula else ())
        restated = {line.formula for line in reading.premises}
        self.rules = [e for e in self.rules if e not in replaced or e.formula in restated] + new
        return new

    def finished(self, passages: Sequence[Passage]) -> RuleSet:
        """Every passage is a source of some rule, or is set aside."""
        if not self.rules:
            raise ValueError("no rule was found in the policy")
        order = {each.text: at for at, each in reversed(list(enumerate(passages)))}
        cited = {each for rule in self.rules for each in rule.passages}
        aside = [
            SetAside(each.text, self.reasons.get(each.text, NO_RULE), each.section)
            for each in passages
            if each.text not in cited or self.reasons.get(each.text, NO_RULE) != NO_RULE
        ]

        def places(rule: Rule) -> list[int]:
            return sorted(order[each] for each in rule.passages if each in order)

        def quoting(rule: Rule) -> Rule:
            """In the policy's order, and with a mark where the quotation leaves something out."""
            ats = places(rule)
            gaps = (f"{GAP}\n" * (at > 0 and ats[at] > ats[at - 1] + 1) for at in range(len(ats)))
            source = "\n".join(gap + passages[at].text for gap, at in zip(gaps, ats, strict=True))
            return rule.model_copy(update={"source": source}) if rule.source else rule

        rules = sorted(self.rules, key=lambda rule: places(rule)[-1:] or [len(passages)])
        return self.as_set([*map(quoting, rules)], list(dict.fromkeys(aside)))

    def as_set(self, rules: Sequence[Rule], set_aside: Sequence[SetAside]) -> RuleSet:
        return RuleSet.completed(
            subject=self.subject,
            rules=rules,
            vocabulary=list(self.vocabulary.values()),
            set_aside=set_aside,
            cases=self.earlier.cases if self.earlier else (),
        )

    def _task(self, known: Sequence[Rule], passages: Sequence[Passage]) -> _DocumentTask:
        rules = [f"Known rule: {e.text} | {to_text(e.formula)}" for e in known if e.formula]
        vocabulary = [f"SUBJECT | {self.subject}"] * bool(self.subject) + [
            f"{'FACT' if e.ask else 'DECIDED'} | {e.symbol}(x) | {e.meaning} | {e.unit or ''}"
            for e in self.vocabulary.values()
        ]
        return _DocumentTask(
            (*rules, *(each.mark + each.text for each in passages)),
            tuple(Statement(each.text, each.formula) for each in known),
            question=False,
            sections=(*[None] * len(rules), *(each.section for each in passages)),
            vocabulary=tuple(vocabulary),
        )

    def _define(self, reply: str) -> None:
        """A meaning that rules were approved under stays as it is."""
        if not self.rules and (subject := _SUBJECT.search(reply)):
            self.subject = subject[1]
        in_use = self.vocabulary.keys() if self.rules else ()
        for kind, symbol, meaning, unit in _DEFINITION.findall(reply):
            if symbol not in in_use:
                self.vocabulary[symbol] = Definition(
                    symbol=symbol,
                    meaning=re.sub(r"^x(?:'s)? ", "", meaning),
                    unit=unit.strip(" -") or None,
                    ask=kind == "FACT",
                )


def _rule(line: Line, replaced: Sequence[Rule], passages: Sequence[Passage]) -> Rule:
    """A preamble that says who is covered is a source, but is not the rule's section."""
    sources = [*(text for each in replaced for text in each.passages), *(e.text for e in passages)]
    sections = [*filter(None, [e.section for e in replaced] + [e.section for e in passages])]
    named = dict.fromkeys(
        each for each in sections if not any(other.startswith(f"{each} > ") for other in sections)
    )
    return Rule(
        section=_together(list(named)) if named else None,
        source="\n".join(dict.fromkeys(sources)) or None,
        correction=" ".join(each.correction for each in replaced if each.correction) or None,
        text=line.words[:MAX_SENTENCE_CHARACTERS],
        formula=line.formula,
        note=line.reason and f"the model's formula was refused: {line.reason}",
    )


def _is_under(rule: Rule, section: str | None) -> bool:
    return rule.section == section or (rule.section or "").startswith(f"{section}; ")


def _together(sections: Sequence[str]) -> str:
    return "; ".join([sections[0], *(each.rpartition(" > ")[2] for each in sections[1:])])


def _parts(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    """Cut where a section begins, or within one that is too long, but not in a list."""
    part: list[Passage] = []
    size = 0
    for each in passages:
        is_break = part and (each.section != part[-1].section or size > 2 * _PART_CHARACTERS)
        if is_break and size > _PART_CHARACTERS and not each.mark:
            yield part
            part, size = [], 0
        part.append(each)
        size += len(each.text)
    yield part
