"""The rule set, and its TOML file. docs/rules.md describes the format."""

import json
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal, Self

import tomli_w
from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    StringConstraints,
    ValidationError,
    model_validator,
)

from logictrack_vllm.audit.trace import FormulaField, Label, Strict
from logictrack_vllm.files import parse_toml, read_text
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.messages import MAX_PREMISES, MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.problem import (
    Problem,
    ReadBy,
    RuleSetId,
    SetAside,
    Statement,
    premise_id,
)
from logictrack_vllm.settings import explain

_HEADER = """\
# A LogicTrack rule set. Compare each rule's `english` with its `text`, mend the `formula`, and set
# `reviewed = true`. Then run `logictrack rules check` on this file.
"""

_ENTRY = re.compile(r"\b(rule|case)s\.(\d+)\.?")
_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SENTENCE_CHARACTERS)
]


class Rule(Strict):
    """`english` is the formula read back, and `note` says what to look at, or why there is none."""

    text: _Text
    formula: FormulaField | None = None
    english: str | None = None
    note: str | None = None
    reviewed: StrictBool = False


class Case(Strict):
    """An example: with these facts, the rules should give this answer."""

    name: str
    facts: tuple[FormulaField, ...] = ()
    claim: FormulaField
    answer: Annotated[Label, BeforeValidator(lambda typed: str(typed).strip().capitalize())]


class RuleSet(Strict):
    """`doubts` and `set_aside` are from reading the policy. A doubt caps every answer."""

    version: Literal[1, 2]
    doubts: tuple[str, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    rules: tuple[Rule, ...] = Field(min_length=1, max_length=MAX_PREMISES)
    cases: tuple[Case, ...] = ()

    @model_validator(mode="after")
    def _sorts_agree(self) -> Self:
        infer_sorts(self.lines.values())
        return self

    @classmethod
    def read(cls, path: Path) -> "RuleSet":
        return cls.from_toml(read_text(path), path)

    @classmethod
    def from_toml(cls, text: str, path: Path) -> "RuleSet":
        try:
            return cls.model_validate(parse_toml(text, path))
        except ValidationError as error:
            raise ValueError(f"{path}: {_ENTRY.sub(_counted, explain(error))}") from None

    def as_toml(self) -> str:
        """A table for each rule and case, however short, so that there is room to edit it."""
        fields = self.model_dump(mode="json", exclude_none=True)
        tables = [
            f"[[{name}]]\n{tomli_w.dumps(entry)}"
            for name in ("rules", "cases", "set_aside")
            for entry in fields.pop(name)
        ]
        return "\n".join([_HEADER, tomli_w.dumps(fields), *tables])

    @property
    def lines(self) -> dict[str, Formula]:
        """By the ids that they have in a trace, where the rules come first."""
        return {premise_id(i): rule.formula for i, rule in enumerate(self.rules) if rule.formula}

    def as_policy(self, name: str) -> Problem:
        """The start of any problem that is put to these rules. Its hash is of that alone."""
        used = self.model_dump(mode="json", include={"rules": {"__all__": {"text", "formula"}}})
        digest = sha256(json.dumps([used["rules"], self.doubts]).encode()).hexdigest()
        return Problem(
            tuple(Statement.given(rule.text, rule.formula, ReadBy.REVIEW) for rule in self.rules),
            doubts=self.doubts,
            rules=RuleSetId(name, digest),
        )


def load_policies(path: Path | None) -> dict[str, Problem]:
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


def policies_in(files: Mapping[str, str]) -> dict[str, Problem]:
    rule_sets = {Path(path).stem: _reviewed(text, Path(path)) for path, text in files.items()}
    return {name: rule_set.as_policy(name) for name, rule_set in rule_sets.items()}


def _counted(entry: re.Match[str]) -> str:
    """Pydantic counts from 0, and people do not."""
    index = int(entry[2])
    return f"{entry[1]} {premise_id(index) if entry[1] == 'rule' else index + 1}, "


def _reviewed(text: str, path: Path) -> RuleSet:
    """A formula here is trusted as it stands, so it needs a person's word."""
    rule_set = RuleSet.from_toml(text, path)
    if ids := [premise_id(i) for i, rule in enumerate(rule_set.rules) if not rule.reviewed]:
        raise ValueError(f"{path}: review {', '.join(ids)}, and set `reviewed = true` on each")
    return rule_set
