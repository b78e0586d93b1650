"""The rule set, and its TOML file. docs/policies.md describes the format."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import tomli_w
from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    StringConstraints,
    ValidationError,
    model_validator,
)

from logictrack_vllm.audit.trace import FormulaField, Strict
from logictrack_vllm.english.glossary import Gloss, Glossary
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.english.tokens import symbol_words
from logictrack_vllm.english.wording import Wording
from logictrack_vllm.files import explain, parse_toml, read_text
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Not,
    Relation,
    Whole,
    constants,
)
from logictrack_vllm.logic.shape import AND, condition_met, consequence, members, symbols
from logictrack_vllm.logic.sorts import Sort, infer_sorts
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.messages import MAX_PREMISES, MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.problem import (
    Policy,
    Problem,
    ReadBy,
    RuleSetId,
    SetAside,
    Statement,
    premise_id,
)
from logictrack_vllm.reading.translator import read_plainly

VERSION: Final = 3
NO_RULE = "it states no rule"
REMOVED = "its rule was removed in review"
GAP = "…"
"""A line of a source that stands for sentences which are left out."""

_HEADER = "# A LogicTrack rule set. Review it with `logictrack rules review`, or on the page.\n"
_TABLES = ("rules", "vocabulary", "cases", "set_aside")
_ENTRY = re.compile(r"\b(rule|case)s\.(\d+)\.?")
_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SENTENCE_CHARACTERS)
]
_Phrase = Annotated[_Text, StringConstraints(pattern=r"^[^\n\r]*$")]


class Rule(Strict):
    """`source` has the policy's own sentences, one a line, and `text` the rule in plain words.

    `english` is the formula read back, and `note` says what to look at, or why there is none.
    `approved` is a hash of what a review approved, so that a later edit takes the approval away.
    """

    section: str | None = None
    source: str | None = None
    correction: str | None = None
    text: _Text
    formula: FormulaField | None = None
    english: str | None = None
    note: str | None = None
    reviewed: StrictBool = False
    approved: str | None = None

    def marked(self, *, reviewed: bool) -> "Rule":
        return self.model_copy(update={"reviewed": reviewed})

    @property
    def passages(self) -> list[str]:
        """None for a rule that its reviewer added."""
        return [each for each in self._source.splitlines() if each != GAP]

    @property
    def quoted(self) -> str:
        """The policy's own words for it, on one line."""
        return " ".join(re.sub(r"(?<=\w)\n(?!…)", "; ", self._source).split())

    @property
    def _source(self) -> str:
        return self.source or ("" if self.correction else self.text)


class Definition(Strict):
    """What a symbol means. One to `ask` for is a fact that staff may state."""

    symbol: str
    meaning: _Phrase
    unit: _Phrase | None = None
    ask: StrictBool


class Case(Strict):
    """An example, as a `question` in English or as formulas, and the answer that it should get."""

    name: str | None = None
    question: _Text | None = None
    facts: tuple[FormulaField, ...] = ()
    claim: FormulaField | None = None
    answer: Annotated[str, BeforeValidator(lambda typed: str(typed).strip().capitalize())]

    @model_validator(mode="after")
    def _asks_once(self) -> Self:
        if bool(self.question) == bool(self.claim) or (self.question and self.facts):
            raise ValueError("give a question in English, or else a claim and its facts")
        return self


class RuleSet(Strict):
    """`subject` is what x stands for, such as "the person". A doubt caps every answer."""

    version: Literal[1, 2, 3]
    subject: _Phrase | None = None
    doubts: tuple[str, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    rules: tuple[Rule, ...] = Field(min_length=1, max_length=MAX_PREMISES)
    vocabulary: tuple[Definition, ...] = ()
    cases: tuple[Case, ...] = ()

    @model_validator(mode="after")
    def _symbols_agree(self) -> Self:
        infer_sorts(self.lines.values())
        names = [each.symbol for each in self.vocabulary]
        if len(names) > len(set(names)):
            raise ValueError(f"the vocabulary has {max(names, key=names.count)} twice")
        return self

    @classmethod
    def read(cls, path: Path) -> "RuleSet":
        return cls.from_toml(read_text(path), path)

    @classmethod
    def from_toml(cls, text: str, name: object) -> "RuleSet":
        try:
            saved = cls.model_validate(parse_toml(text, name))
        except ValidationError as error:
            raise ValueError(f"{name}: {_ENTRY.sub(_counted, explain(error))}") from None
        rules = (e.marked(reviewed=False) if saved.is_edited(e) else e for e in saved.rules)
        return saved._with(rules)

    @classmethod
    def completed(cls, **fields: Any) -> "RuleSet":
        """In today's version, with each symbol defined, formula read back and approval hashed."""
        try:
            draft = cls(**fields | {"version": VERSION})
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        glossary = draft.glossary()
        vocabulary = [
            Definition(symbol=name, meaning=each.meaning, unit=each.unit, ask=each.ask)
            for name, each in glossary.glosses.items()
        ]
        whole = cls(**dict(draft) | {"vocabulary": vocabulary})

        def finished(rule: Rule) -> Rule:
            approved = whole._digest(rule) if rule.reviewed else rule.approved
            english = draft.english(rule, glossary)
            return rule.model_copy(update={"english": english, "approved": approved})

        return whole._with(map(finished, whole.rules))

    def for_review(self) -> "RuleSet":
        """A rule that no longer says what was approved needs approving again."""
        glossary = self.glossary()

        def checked(rule: Rule) -> Rule:
            is_stale = self.version > 1 and rule.english not in (None, self.english(rule, glossary))
            return rule.marked(reviewed=False) if is_stale else rule

        return RuleSet.completed(**dict(self) | {"rules": [*map(checked, self.rules)]})

    def is_edited(self, rule: Rule) -> bool:
        """Someone who raises a limit in a rule's words may leave the old one in its formula."""
        return rule.approved is not None and rule.approved != self._digest(rule)

    def _digest(self, rule: Rule) -> str:
        """Of all that a reviewer is asked to judge, however it is spaced."""
        formula, said = rule.formula, [self.subject, rule.source, rule.correction, rule.text]
        if formula:
            names = {each.name for each in symbols(formula)}
            own = (each for each in self.vocabulary if each.symbol in names)
            said.append(to_text(formula))
            said += sorted(f"{e.symbol} | {e.meaning} | {e.unit} | {e.ask}" for e in own)
        return sha256(json.dumps([(e or "").split() for e in said]).encode()).hexdigest()[:12]

    def _with(self, rules: Iterable[Rule]) -> "RuleSet":
        return self.model_copy(update={"rules": tuple(rules)})

    def as_toml(self) -> str:
        """A table for each entry, however short, so that there is room to edit it."""
        fields = self.model_dump(mode="json", exclude_none=True)
        tables = [
            f"[[{name}]]\n{tomli_w.dumps(_filled(entry), multiline_strings=True)}"
            for name in _TABLES
            for entry in fields.pop(name)
        ]
        return "\n".join([_HEADER, tomli_w.dumps(fields), *tables])

    @property
    def lines(self) -> dict[str, Formula]:
        """By the ids that they have in a trace, where the rules come first."""
        return {premise_id(i): rule.formula for i, rule in enumerate(self.rules) if rule.formula}

    @property
    def unreviewed(self) -> str:
        """The ids of the rules that wait for a review, as a message gives them."""
        return ", ".join(
            premise_id(at) + " (edited since its approval)" * self.is_edited(rule)
            for at, rule in enumerate(self.rules)
            if not rule.reviewed
        )

    def glossary(self, formulas: list[Formula] | None = None) -> Glossary:
        """A symbol with no definition means what its name says, and is a fact unless concluded."""
        formulas = formulas or list(self.lines.values())
        wording = Wording("\n".join(each.text for each in self.rules))
        defined = {each.symbol: each for each in self.vocabulary}
        concluded = {name for each in formulas for name in _concluded(each)}
        glosses = {}
        for (name, arity), (_, result) in infer_sorts(formulas).symbols.items():
            is_statement = result is Sort.TRUTH
            if own := defined.get(name):
                glosses[name] = Gloss(arity, is_statement, own.meaning, own.unit, own.ask)
            elif arity or result is not Sort.THING:
                meaning = " ".join(symbol_words(name))
                if is_statement and arity:
                    meaning = wording.predicate(name, ["\0"] * (arity - 1)).partition("\0")[0]
                meaning = meaning.rstrip(" (")
                glosses[name] = Gloss(arity, is_statement, meaning, None, name not in concluded)
        return Glossary(glosses, self.subject, wording)

    def english(self, rule: Rule, glossary: Glossary) -> str | None:
        if rule.formula is None:
            return None
        if self.version < VERSION:
            return to_english(rule.formula, rule.text)
        return glossary.read_back(rule.text).rule(rule.formula)

    def as_policy(self, name: str) -> Policy:
        """Its hash is of all that can change an answer. A plain rule needs no formula."""
        premises = tuple(map(_premise, self.rules))
        if len(self.lines) < len(premises):
            placed = (e if e.formula else replace(e, section=e.section or name) for e in premises)
            premises = read_plainly(Problem(tuple(placed)), literal=False)[0].premises
        formulas = [each.formula for each in premises if each.formula]
        glossary, text = self.glossary(formulas), "\n".join(self._own_words())
        used = self.model_dump(mode="json", include={"rules": {"__all__": {"text", "formula"}}})
        hashed = [used["rules"], self.doubts]
        if self.version == VERSION or self.vocabulary or self.subject:
            hashed += [text, self.subject, [each.model_dump() for each in self.vocabulary]]
        return Policy(
            RuleSetId(name, sha256(json.dumps(hashed).encode()).hexdigest()),
            premises,
            glossary,
            frozenset(name for each in formulas for name in constants(each)) - {*glossary.glosses},
            text,
            self.doubts,
            tuple(e for e in self.set_aside if e.section and e.reason not in (NO_RULE, REMOVED)),
        )

    def _own_words(self) -> Iterator[str]:
        """What was set aside counts too, so that a second opinion can catch a lost rule."""
        sections: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        for rule in self.rules:
            said = [
                *rule.passages,
                *filter(None, [rule.correction and f"Correction: {rule.correction}"]),
            ]
            sections[rule.section] |= dict.fromkeys(said)
        for aside in self.set_aside:
            sections[aside.section][aside.text] = None
        for section, passages in sections.items():
            yield from [f"# {section}", *passages] if section else passages


def load_policies(path: Path | None) -> dict[str, Policy]:
    """The rule set in a file, or each one in a folder, under its file's name."""
    return policies_in(rule_files(path))


def rule_files(path: Path | None) -> dict[str, str]:
    """The text of each file, by its path."""
    if path is None:
        return {}
    files = sorted(path.glob("[!.]*.toml")) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{path} holds no .toml file")
    return {str(file): read_text(file) for file in files}


def policies_in(files: Mapping[str, str]) -> dict[str, Policy]:
    return {name: rule_set.as_policy(name) for name, rule_set in rule_sets_in(files).items()}


def rule_sets_in(files: Mapping[str, str]) -> dict[str, RuleSet]:
    return {Path(path).stem: _reviewed(text, path) for path, text in files.items()}


def _filled(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if value != []}


def _premise(rule: Rule) -> Statement:
    text = " ".join(rule.text.split())
    corrected = f" [Corrected in review: {rule.correction}]" if rule.correction else ""
    source = f"{rule.quoted}{corrected}".strip()
    read_by = ReadBy.REVIEW if rule.formula else None
    return Statement(
        text, rule.formula, source if source != text else None, read_by, section=rule.section
    )


def _concluded(rule: Formula) -> Iterator[str]:
    """Where it is unclear which way a rule runs, nobody may state any of its symbols."""
    for part in members(consequence(rule), AND):
        match part:
            case Comparison(Relation.EQUAL, head) | Compound(
                Connective.IFF, Atom() | Not() as head
            ):
                pass
            case Compound(Connective.IFF, _, Atom() | Not() as head):
                pass
            case Whole() | Comparison() if condition_met(rule) is None:
                continue  # It only says which values make sense.
            case Comparison(_, head) | head:
                pass
        yield from (each.name for each in symbols(head) or symbols(part))


def _counted(entry: re.Match[str]) -> str:
    """Pydantic counts from 0, and people do not."""
    index = int(entry[2])
    return f"{entry[1]} {premise_id(index) if entry[1] == 'rule' else index + 1}, "


def _reviewed(text: str, path: str) -> RuleSet:
    """A formula here is trusted as it stands, so it needs a person's word."""
    rule_set = RuleSet.from_toml(text, path)
    if ids := rule_set.unreviewed:
        raise ValueError(f"{path}: review {ids} with `logictrack rules review {path}`")
    return rule_set
