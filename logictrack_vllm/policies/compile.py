"""From a policy's passages to a rule set that is ready for review."""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from logictrack_vllm.logic.shape import symbols
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.policies.document import Passage
from logictrack_vllm.policies.rule_set import GAP, NO_RULE, Definition, Rule, RuleSet
from logictrack_vllm.reading import reader
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.model import CutOff, Ebnf, Message, Model, Prompt
from logictrack_vllm.reading.problem import Problem, SetAside, Statement
from logictrack_vllm.reading.reader import ReadLine, Task
from logictrack_vllm.reading.translator import read_plainly

PROMPT = Prompt.beside(__file__)

_PART_CHARACTERS = 10_000
"""A model reads this much at once. An exception is best folded in where its rule is in view."""
_HEADING_BREAK = re.compile(" > |; ")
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
    draft = Compilation.of(earlier, repair=repair)
    new = draft.keep_unchanged(passages)
    if new and not await asyncio.to_thread(draft.add_plainly, new):
        sections = {each.section for each in new}
        again = [each for each in passages if each.section in sections]
        # A new sentence may limit its neighbours, whatever the model makes of it.
        draft.rules = [e.marked(reviewed=False) if _places(e, again) else e for e in draft.rules]
        for part in _parts(again):
            await draft.add(model, part, set(new))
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
class Compilation:
    """A rule set while it is written. `reasons` say why sentences were set aside.

    `restated` are the rules that the model's last reply gave again, as they were.
    """

    earlier: RuleSet | None = None
    repair: bool = True
    subject: str | None = None
    rules: list[Rule] = field(default_factory=list)
    vocabulary: dict[str, Definition] = field(default_factory=dict)
    reasons: dict[tuple[str, str | None], str] = field(default_factory=dict)
    restated: list[Rule] = field(default_factory=list)

    @classmethod
    def of(cls, earlier: RuleSet | None, *, repair: bool = True) -> "Compilation":
        if earlier is None:
            return cls(repair=repair)
        whole = earlier.for_review()
        vocabulary = {each.symbol: each for each in whole.vocabulary}
        reasons = {(each.text, each.section): each.reason for each in whole.set_aside}
        return cls(earlier, repair, whole.subject, list(whole.rules), vocabulary, reasons)

    def keep_unchanged(self, passages: Sequence[Passage]) -> list[Passage]:
        """Drops the rules whose words are gone, and returns the passages that are still to read."""
        sections = {each.text: each.section for each in reversed(passages)}
        kept, lost = [], set()
        for rule in self.rules:
            if not (rule.formula and sections.keys() >= set(rule.passages)):
                lost.update(rule.passages)
                continue
            if rule.passages and not (rule.section and _places(rule, passages)):
                # Under another heading, the same words may mean something else.
                moved = {"section": sections[rule.passages[0]]}
                is_reviewed = rule.reviewed and rule.section is None
                rule = rule.model_copy(update=moved).marked(reviewed=is_reviewed)
            kept.append(rule if _quoting(rule, passages) == rule else rule.marked(reviewed=False))
        self.rules = kept
        done = {at for rule in kept for at in _places(rule, passages)}
        return [
            each
            for at, each in enumerate(passages)
            if each.text in lost or not (at in done or (each.text, each.section) in self.reasons)
        ]

    def add_plainly(self, passages: Sequence[Passage]) -> bool:
        """All or none: a sentence that is not plain may be an exception to one that is."""
        if self.subject or any(len(each.text) > MAX_SENTENCE_CHARACTERS for each in passages):
            return False
        known = [Statement(each.text, each.formula) for each in self.rules]
        problem = Problem((*known, *(Statement(each.text) for each in passages)))
        read, vocabulary = read_plainly(problem, literal=True)
        formulas = [each.formula for each in read.premises[len(known) :]]

        def note(passage: Passage) -> str | None:
            heading = passage.section and "check that its heading does not limit it"
            return "; ".join(filter(None, (vocabulary.liberty(passage.text), heading))) or None

        if all(formulas):
            self.rules += [
                Rule(section=e.section, text=e.text, formula=f, note=note(e))
                for e, f in zip(passages, formulas, strict=True)
            ]
        return all(formulas)

    async def add(
        self, model: Model, passages: Sequence[Passage], fresh: Collection[Passage] | None = None
    ) -> list[Rule]:
        """Has the model read more text, and returns the rules that this gave.

        Passages that are not `fresh` are only context, so that no correction or removal is undone.
        With none named, the text is a reviewer's own, and may also redefine a symbol.
        """
        known = [each for each in self.rules if each.formula]
        try:
            reading = await reader.read(model, self._task(known, passages), repair=self.repair)
        except CutOff:
            if len(passages) < 2:
                raise
            halves = passages[: len(passages) // 2], passages[len(passages) // 2 :]
            return [rule for half in halves for rule in await self.add(model, half, fresh)]
        given = {line.formula for line in reading.premises}
        self.restated = [each for each in known if each.formula in given]
        new, replaced = [], set[Rule]()
        for line in reading.premises:
            old = [known[at] for at in line.sources if at < len(known)]
            own = [passages[at - len(known)] for at in line.sources if at >= len(known)]
            if not line.sources or not (fresh is None or any(each in fresh for each in own)):
                continue
            if line.formula is None and not line.fault:
                self.reasons |= {(each.text, each.section): line.words for each in own}
            elif not any(line.formula == each.formula for each in known):
                new.append(_rule(line, old, own))
                replaced.update(old if line.formula else ())
        self.rules = [each for each in self.rules if each not in replaced or each in self.restated]
        self._define(reading.conversation[-1]["content"], anew=fresh is None)
        self.rules += new
        return new

    def finished(self, passages: Sequence[Passage]) -> RuleSet:
        """Every passage is a source of some rule, or is set aside."""
        if not self.rules:
            raise ValueError("no rule was found in the policy")
        places = {rule: _places(rule, passages) for rule in self.rules}
        cited = {at for each in places.values() for at in each}
        aside = [
            SetAside(each.text, reason, each.section)
            for at, each in enumerate(passages)
            for reason in [self.reasons.get((each.text, each.section), NO_RULE)]
            if at not in cited or reason != NO_RULE
        ]
        rules = sorted(self.rules, key=lambda rule: places[rule][-1:] or [len(passages)])
        return self.as_set([_quoting(e, passages) for e in rules], list(dict.fromkeys(aside)))

    def as_set(self, rules: Sequence[Rule], set_aside: Sequence[SetAside]) -> RuleSet:
        return RuleSet.completed(
            subject=self.subject,
            rules=rules,
            vocabulary=list(self.vocabulary.values()),
            set_aside=set_aside,
            doubts=self.earlier.doubts if self.earlier else (),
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

    def _define(self, reply: str, *, anew: bool) -> None:
        """A meaning that rules rest on changes only `anew`, and they then need review again."""
        if not self.vocabulary and (subject := _SUBJECT.search(reply)):
            self.subject = subject[1]
        for kind, symbol, meaning, unit in _DEFINITION.findall(reply):
            meaning, unit = re.sub(r"^x(?:'s)? ", "", meaning), unit.strip(" -") or None
            word = Definition(symbol=symbol, meaning=meaning, unit=unit, ask=kind == "FACT")
            if self.vocabulary.setdefault(symbol, word) != word and anew:
                self.vocabulary[symbol] = word
                self.rules = [
                    e.marked(reviewed=False) if _has(e, symbol) else e for e in self.rules
                ]


def _rule(line: ReadLine, replaced: Sequence[Rule], passages: Sequence[Passage]) -> Rule:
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


def _has(rule: Rule, symbol: str) -> bool:
    return bool(rule.formula and any(each.name == symbol for each in symbols(rule.formula)))


def _places(rule: Rule, passages: Sequence[Passage]) -> list[int]:
    """Where its sentences stand, under its own headings: another section may have the same ones."""
    said, headings = set(rule.passages), set(_HEADING_BREAK.split(rule.section or ""))
    return [
        at
        for at, each in enumerate(passages)
        if each.text in said
        if each.section is None or _HEADING_BREAK.split(each.section)[-1] in headings
    ]


def _quoting(rule: Rule, passages: Sequence[Passage]) -> Rule:
    """With its source in the policy's order, and a mark wherever that leaves something out."""
    if not rule.source:
        return rule
    firsts = {passages[at].text: at for at in reversed(_places(rule, passages))}
    lines, last = [], None
    for at in sorted(firsts.values()):
        lines += [GAP] * (last is not None and at > last + 1) + [passages[at].text]
        last = at
    lines += [line for text in rule.passages if text not in firsts for line in (GAP, text)]
    return rule.model_copy(update={"source": "\n".join(lines)})


def _together(sections: Sequence[str]) -> str:
    """Each later one goes without the headings that it shares with the first."""
    shared = sections[0].split(" > ")
    rest = ([name for name in each.split(" > ") if name not in shared] for each in sections[1:])
    return "; ".join([sections[0], *(" > ".join(each) for each in rest if each)])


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
