"""A case that is put to a rule set. It may bring facts, and never a rule or a conclusion.

All that is shown of it is read back from its formulas, so no wording can pass for another claim.
"""

import datetime
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from logictrack_vllm.english.glossary import DATE, SOMEONE, USER, GlossedBack
from logictrack_vllm.english.tokens import (
    AUXILIARIES,
    NEGATIONS,
    QUANTIFIER,
    content_words,
    stems,
    symbol_words,
    unaccented,
    words,
)
from logictrack_vllm.logic.formula import (
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    FormulaError,
    Function,
    Quantified,
    constants,
    predicates,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import AND, join, members, symbols
from logictrack_vllm.reading.model import Ebnf, Message, Prompt
from logictrack_vllm.reading.problem import ANSWER, Policy, Problem, SetAside, Statement
from logictrack_vllm.reading.reader import Task

PROMPT = Prompt.beside(__file__)
NOT_A_FACT = "only the policy may say that"
"""Why a rule or a conclusion in a message is set aside."""

_TODAY = Function("today")
_ARROWS = (Connective.IMPLIES, Connective.IFF)
_NAME_WORDS = 4
_MATCHING = 0.5
_QUANTIFIER = re.compile(QUANTIFIER)
_SPELLABLE = re.compile(r"(?!xor$|exists$|forall$|today$)[a-z][a-z0-9]+")
_RULES = r"""
fact ::= sources " | " words " | " claim "\n"
question ::= "ASK " source " | " [A-Z] [^|\n<?]+ "? | " (claim | sought | "?")
choice ::= " | " words " | " (claim | "?")
claim ::= literal ((" and " | " or ") literal){0,3}
figure ::= known (operator known){0,3} | "(" known operator known ")" operator number
known ::= number | "today"
"""


@dataclass(frozen=True, kw_only=True)
class CaseTask(Task):
    """The model sees the rule set's vocabulary, and no rule that could lead it to an answer."""

    policy: Policy = field(hash=False)
    today: datetime.date = field(default_factory=datetime.date.today)

    @cached_property
    def text(self) -> str:
        lines = [*_vocabulary(self.policy), f"Today is {self.today}.", "Text:", *self.numbered]
        return "\n".join(lines)

    @property
    def messages(self) -> list[Message]:
        return PROMPT.messages(self.text)

    @property
    def grammar(self) -> Ebnf:
        def written(is_statement: bool) -> str:
            glosses = self.policy.glossary.glosses.items()
            return " | ".join(
                _applied(name, each.arity)
                for name, each in glosses
                if each.is_statement is is_statement
            )

        statements, amounts = written(True), written(False)
        literals = [f'"not "? ({statements})'] * bool(statements)
        literals += ["amount relation figure"] * bool(amounts)
        said = filter(_SPELLABLE.fullmatch, content_words(unaccented(" ".join(self.sentences))))
        names = sorted({USER, SOMEONE, *said, *self.policy.names})
        rules = [
            f"literal ::= {' | '.join(literals) or 'term'}",
            f"amount ::= {amounts or 'term'}",
            'sought ::= amount " = ?"' if amounts else 'sought ::= "?"',
            f"who ::= {' | '.join(map(_quoted, names))}",
        ]
        return self.rooted("fact", "question", "choice", "\n".join(rules) + _RULES)

    def accepted(self, formula: Formula, words: str) -> Formula:
        formula = rewrite(formula, lambda node: Date.of(self.today) if node == _TODAY else node)
        glosses = self.policy.glossary.glosses
        if strangers := predicates(formula) - glosses.keys():
            raise FormulaError(f"{min(strangers)} is not one of the symbols")
        said = {USER, SOMEONE, ANSWER, *_words(" ".join(self.sentences))}
        for name in sorted(constants(formula) - glosses.keys() - self.policy.names):
            if not (said.issuperset(_words(name)) and _is_name(name)):
                raise FormulaError(f"{name} is not a short name from the text")
        self._require_match(predicates(formula), stems(words))
        return formula

    def _require_match(self, used: set[str], said: set[str]) -> None:
        """Held to the vocabulary, a weak model that wants another symbol takes any at all."""

        def share(name: str) -> float:
            wordings = self.policy.glossary.glosses[name].meaning, " ".join(symbol_words(name))
            return max(len(each & said) / max(len(each), 1) for each in map(stems, wordings))

        if used and max(map(share, used)) < _MATCHING:
            best = max(self.policy.glossary.glosses, key=share)
            if share(best) >= _MATCHING:
                raise FormulaError(f"its words are nearer to {best} than to {min(used)}")


def own_part(problem: Problem) -> Problem:
    """The problem without its rule set's rules."""
    count = len(problem.policy.premises) if problem.policy else 0
    typed = problem.typed and replace(problem.typed, given=problem.typed.given - count)
    return replace(problem, premises=problem.premises[count:], typed=typed)


def confined(case: Problem, policy: Policy) -> Problem:
    """The rules, then those of the case's premises that are facts, each in its read-back."""
    back = read_back(case, policy)
    facts, aside = [], []
    for each in case.premises:
        parts = members(each.formula, AND) if each.formula else []
        kept = [part for part in parts if not why_no_fact(part, policy)]
        if kept != parts and not each.assumed:
            aside.append(SetAside(each.typed or each.text, NOT_A_FACT))
        if kept or not parts:
            facts.append(_read_back(replace(each, formula=join(kept)), back) if kept else each)
    typed = case.typed and replace(case.typed, given=case.typed.given + len(policy.premises))
    return replace(
        case,
        premises=(*policy.premises, *facts),
        claim=case.claim and _read_back(case.claim, back),
        options=tuple(_read_back(each, back) for each in case.options),
        quantity=case.quantity and _read_back(case.quantity, back, is_sought=True),
        set_aside=(*case.set_aside, *dict.fromkeys(aside), *policy.unruled),
        typed=typed,
    )


def read_back(case: Problem, policy: Policy) -> GlossedBack:
    """With names spelt as the case spells them."""
    stated = (each.typed or each.text for each in case.statements if not each.assumed)
    return policy.glossary.read_back("\n".join([*stated, case.question or ""]))


def why_no_fact(formula: Formula, policy: Policy) -> str | None:
    for node in walk(formula):
        if isinstance(node, Quantified) or (
            isinstance(node, Compound) and node.connective in _ARROWS
        ):
            return "there is a rule"
    glosses = policy.glossary.glosses
    for each in symbols(formula):
        if each.name in glosses and not glosses[each.name].ask:
            return f"the rules decide {each.name}"
    return None


def why_no_name(formula: Formula, policy: Policy) -> str | None:
    """A name such as `wine_is_refunded_and_taxi` would put its own words into the read-back."""
    own = constants(formula) - policy.glossary.glosses.keys() - policy.names
    return next((f"{name} is no plain name" for name in sorted(own) if not _is_name(name)), None)


def are_known(statements: Iterable[Statement], policy: Policy) -> bool:
    """Whether they say only what the rule set has symbols for."""
    formulas = filter(None, (each.formula for each in statements))
    return all(predicates(each) <= policy.glossary.glosses.keys() for each in formulas)


def _words(text: str) -> list[str]:
    return words(unaccented(text))


def _is_name(name: str) -> bool:
    parts = words(" ".join(symbol_words(name)))
    if name != SOMEONE and any(map(_QUANTIFIER.fullmatch, parts)):
        return False
    joins = AUXILIARIES | NEGATIONS | {"and", "or", "but"}
    return len(parts) == 1 or (len(parts) <= _NAME_WORDS and joins.isdisjoint(parts))


def _read_back(each: Statement, back: GlossedBack, *, is_sought: bool = False) -> Statement:
    if each.formula is None:
        return each
    if is_sought and isinstance(each.formula, Comparison):
        text = f"What is {back.term(each.formula.left, numeric=True)}?"
    else:
        text = back.sentence(each.formula)
    typed = None if each.assumed else each.typed or each.text
    return replace(each, text=text, typed=None if typed == text else typed)


def _vocabulary(policy: Policy) -> Iterator[str]:
    glossary = policy.glossary
    yield f"x is {glossary.subject or 'the person or thing that is asked about'}."
    for heading, ask in (("Facts:", True), ("Decided by the policy:", False)):
        yield heading
        for name, each in glossary.glosses.items():
            if each.ask is ask:
                places = ", ".join(["x", "y", "z", *"w" * each.arity][: each.arity])
                owner = "" if not places else "x " if each.is_statement else "x's "
                unit = {None: "", DATE: ", a date"}.get(each.unit, f", in {each.unit}")
                yield f"{name}{f'({places})' * bool(places)}: {owner}{each.meaning}{unit}"
    if policy.names:
        yield f"Names: {', '.join(sorted(policy.names))}"


def _applied(name: str, arity: int) -> str:
    others = ' ", " (who | number)' * (arity - 1)
    return f'{_quoted(name + "(")} who{others} ")"' if arity else _quoted(name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
