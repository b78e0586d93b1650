"""A review that needs no logic: what each rule says, and changing it in English."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction

from pydantic import Field

from logictrack_vllm.audit.trace import Strict
from logictrack_vllm.english.glossary import DATE, Gloss, Glossary
from logictrack_vllm.logic.formula import (
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    Function,
    Not,
    Number,
    Relation,
    SortError,
    Symbol,
    Term,
    Whole,
)
from logictrack_vllm.logic.pool import Satisfiable, SolverPool
from logictrack_vllm.logic.shape import AND, generalised, is_ground, join, said_of, symbols
from logictrack_vllm.logic.sorts import Sort, infer_sorts
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.policies.check import Remark, check_rules
from logictrack_vllm.policies.compile import Compilation, compile_rules
from logictrack_vllm.policies.document import MAX_DOCUMENT_CHARACTERS, Passage, read_document
from logictrack_vllm.policies.rule_set import REMOVED, Rule, RuleSet
from logictrack_vllm.reading.messages import MAX_PREMISES, MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.problem import SetAside, premise_id

_EDITED = (
    'It or its vocabulary has changed. Answers show it as "{}", and are proved from what the rule '
    "says here. Correct it if those differ from each other or from the policy"
)


@dataclass(frozen=True)
class Card:
    """One rule as its reviewer sees it. What they approve is `english`, which the formula says.

    `allows` and `forbids` are each the facts of one case. Staff may state what it `asks`.
    """

    id: str
    section: str | None
    source: str | None
    text: str
    english: str | None
    formula: str | None
    note: str | None
    correction: str | None
    reviewed: bool
    allows: list[str]
    forbids: list[str]
    asks: list[str]
    decides: list[str]


@dataclass(frozen=True)
class ReviewSheet:
    toml: str
    rules: list[Card]
    set_aside: Sequence[SetAside]
    findings: list[Remark]


class _Correction(Strict):
    rule: str | None = None
    text: str


class Change(Strict):
    """What the page asks for: a `document` compiled, or a rule set's `toml` with some decisions."""

    name: str = "the file"
    document: str | None = None
    toml: str = Field("", max_length=MAX_DOCUMENT_CHARACTERS)
    approve: list[str] = Field(default_factory=list, max_length=MAX_PREMISES, fail_fast=True)
    remove: list[str] = Field(default_factory=list, max_length=MAX_PREMISES, fail_fast=True)
    correct: _Correction | None = None

    async def made(self, model: Model) -> RuleSet:
        if self.document is not None:
            passages = await asyncio.to_thread(read_document, self.document, self.name)
            return await compile_rules(passages, model)
        sent = await asyncio.to_thread(lambda: RuleSet.from_toml(self.toml, self.name).for_review())
        rule_set = await asyncio.to_thread(decided, sent, self.approve, self.remove)
        if self.correct is None:
            return rule_set
        ids = (each for each in map(premise_id, range(len(sent.rules))) if each not in self.remove)
        rules = {None: None} | dict(zip(ids, rule_set.rules, strict=True))
        if self.correct.rule not in rules:
            raise ValueError(f"there is no rule {self.correct.rule} to correct")
        return await corrected(model, rule_set, rules[self.correct.rule], self.correct.text)


async def view(pool: SolverPool, rule_set: RuleSet) -> ReviewSheet:
    glossary = rule_set.glossary()
    cards = [await card(pool, rule_set, at, glossary) for at in range(len(rule_set.rules))]
    findings = await check_rules(pool, rule_set, reviewing=True)
    return ReviewSheet(rule_set.as_toml(), cards, rule_set.set_aside, findings)


async def card(pool: SolverPool, rule_set: RuleSet, at: int, glossary: Glossary) -> Card:
    rule = rule_set.rules[at]
    allows, forbids = await _cases(pool, rule, glossary)
    names = dict.fromkeys(each.name for each in symbols(rule.formula)) if rule.formula else {}
    glosses = [glossary.glosses[name] for name in names if name in glossary.glosses]
    return Card(
        id=premise_id(at),
        section=rule.section,
        source=rule.quoted or None,
        text=rule.text,
        english=rule_set.english(rule, glossary),
        formula=to_text(rule.formula) if rule.formula else None,
        note=_EDITED.format(rule.text) if rule_set.is_edited(rule) else rule.note,
        correction=rule.correction,
        reviewed=rule.reviewed,
        allows=allows,
        forbids=forbids,
        asks=[each.meaning for each in glosses if each.ask],
        decides=[each.meaning for each in glosses if not each.ask],
    )


def decided(
    rule_set: RuleSet, approve: Collection[str] = (), remove: Collection[str] = ()
) -> RuleSet:
    """With these rules approved, and those removed. Their sentences are then set aside."""
    rules = {premise_id(at): each for at, each in enumerate(rule_set.rules)}
    if unknown := {*approve, *remove} - rules.keys():
        raise ValueError(f"there is no rule {min(unknown)}")
    gone = [rules.pop(name) for name in dict.fromkeys(remove)]
    if not rules:
        raise ValueError("a rule set needs at least one rule")
    kept = [e.marked(reviewed=True) if name in approve else e for name, e in rules.items()]
    cited = {text for each in kept for text in each.passages}
    aside = [SetAside(t, REMOVED, e.section) for e in gone for t in e.passages if t not in cited]
    changes = {"rules": kept, "set_aside": list(dict.fromkeys([*rule_set.set_aside, *aside]))}
    return RuleSet.completed(**dict(rule_set) | changes)


async def corrected(model: Model, rule_set: RuleSet, rule: Rule | None, text: str) -> RuleSet:
    """The model rewrites the rule as the text says, or adds one. What it changes needs review."""
    if not 0 < len(text := " ".join(text.split())) <= MAX_SENTENCE_CHARACTERS:
        raise ValueError(f"a correction has 1 to {MAX_SENTENCE_CHARACTERS:,} characters")
    draft = Compilation.of(rule_set)
    order, words = text, list(draft.vocabulary.values())
    if rule:
        order = f'Replace the rule "{rule.text}", which came from "{rule.quoted}", so: {text}'
    new = await draft.add(model, [Passage(order, None)])
    if failed := next((each.note for each in new if each.formula is None), None):
        raise ValueError(f"nothing was changed, since {failed}")
    if not new and list(draft.vocabulary.values()) == words:
        raise ValueError("nothing was changed, since the model found no new rule in that")

    # A new rule may be the reviewer's reading of a sentence that was set aside.
    taken = [] if rule else [each for each in rule_set.set_aside if each.text in text]
    own = rule.passages if rule else [each.text for each in taken]
    section = rule.section if rule else next((each.section for each in taken), None)

    def credited(each: Rule) -> Rule:
        """The order is no part of the policy, and the rule that it names is."""
        others = [line for line in each.passages if line not in (order, *own)]
        source = "\n".join([rule.source, *others] if rule and rule.source else own + others)
        earlier = each.correction or (rule and rule.correction)
        correction = f"{earlier} {text}" if earlier else text
        credit = {"source": source or None, "section": section or each.section}
        return each.model_copy(update=credit | {"correction": correction})

    def is_replaced(each: Rule) -> bool:
        is_it = rule is not None and (each.text, each.formula) == (rule.text, rule.formula)
        return bool(is_it and new) and all(each.formula != e.formula for e in draft.restated)

    before = {e.text for e in rule_set.rules[: rule_set.rules.index(rule) if rule else None]}
    kept = [each for each in draft.rules if not (each in new or is_replaced(each))]
    at = sum(each.text in before for each in kept)
    aside = [each for each in rule_set.set_aside if each not in taken]
    return draft.as_set([*kept[:at], *map(credited, new), *kept[at:]], aside)


async def _cases(pool: SolverPool, rule: Rule, glossary: Glossary) -> tuple[list[str], list[str]]:
    """A case to which the rule applies and that keeps it, and one that breaks it."""
    if rule.formula is None:
        return [], []
    variables, body = generalised(rule.formula)
    back = glossary.read_back(rule.text)
    first = glossary.subject or ("the person" if back.wording.is_about_people else "it")
    called = [first] if len(variables) == 1 else [name.upper() for name in variables]
    things: dict[str, Term] = {name: Function(f"{name}?") for name in variables}
    back = replace(back, called=dict(zip(things.values(), called, strict=True)))
    kept = body = said_of(body, things)
    if isinstance(body, Compound) and body.connective in (Connective.IMPLIES, Connective.IFF):
        kept = Compound(AND, body.right, body.left)
    topics = list(dict.fromkeys(symbols(body)))
    sorts = infer_sorts([body]).symbols
    terms = [each for each in topics if isinstance(each, Function) and is_ground(each)]
    usual = {
        str(at): _is_usual(each, glossary.glosses.get(each.name))
        for at, each in enumerate(terms)
        if sorts[Symbol.of(each)].result is Sort.NUMBER
    }

    async def told(case: Formula) -> list[str]:
        for lines in (usual, {}):
            with suppress(SortError):  # The vocabulary may call a plain number a date.
                if isinstance(found := await pool.check(lines | {"case": case}), Satisfiable):
                    facts = {symbols(each)[0]: each for each in found.scenario if symbols(each)}
                    return [back.sentence(facts[each]) for each in topics if each in facts]
        return []

    return await told(kept), await told(Not(body))


def _is_usual(amount: Term, gloss: Gloss | None) -> Formula:
    """People count in whole numbers above 0, and ask about days that are near."""
    is_date = gloss is not None and gloss.unit == DATE
    least = Date.of(date.today().replace(month=1, day=1)) if is_date else Number(Fraction(1))
    return join([Whole(amount), Comparison(Relation.AT_LEAST, amount, least)])
