"""The model reader: one call turns a whole text into lines, each with its sources and formula.

Nothing here knows any English. A line that fails a check keeps its words and loses its formula.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from logictrack_vllm.english.tokens import NUMERALS, stems
from logictrack_vllm.logic.formula import (
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    FormulaError,
    Function,
    Not,
    Number,
    Relation,
    children,
    predicates,
    walk,
)
from logictrack_vllm.logic.parser import parse, parse_term, parse_typed
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import number_text, to_text
from logictrack_vllm.reading.model import CutOff, Ebnf, Message, Model, Prompt
from logictrack_vllm.reading.problem import ANSWER, Statement, option_id

PROMPT = Prompt.beside(__file__)
RULES = Path(__file__).with_suffix(".ebnf").read_text(encoding="utf-8")

_SPARE_LINES = 4
_STEP_TOKENS = 128
_ARROWS = (Connective.IMPLIES, Connective.IFF)
# A remote model is bound by no grammar, so reading allows for Markdown and loose spacing.
_LINE = re.compile(
    r"""^[^\w\n-]* (?: -\ (?!\|) | \d+[.)]\ (?!\|) )?
    (?: ASK(?P<asked>[^|\n]*) | Option\ (?P<option>[A-Z])[^\w\n|]*
      | (?P<sources>[\d-][^a-zA-Z|\n]*) )
    \| (?=[^|\n]*\w) (?P<words>[^|\n]*) \| (?P<formula>[^\n]*)""",
    re.VERBOSE | re.MULTILINE,
)
_VARIABLE = re.compile(r"\b[xyz]\b")
_END = re.compile(r"^\W*END\W*$", re.MULTILINE)
_WRAPPING = re.compile(r"```\w*|`|^\s*(?:formula|step):|[.|]\s*$", re.IGNORECASE)
_SOUGHT = re.compile(r"(.+?)\s*=\s*\?")
_DIGITS = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")
_SCALED = re.compile(
    r"\d[\d,.]*\ ?(?:%|(?:[a-z]{1,2}|per\ ?cent|thousand|[mb]illion)\b)", re.IGNORECASE
)
_YEAR = re.compile(r"\b[12]\d{3}\b")
_FACTORS = frozenset(
    Fraction(each)
    for each in (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 7, 12, 24, 52, 60, 100, 365, 1000, 1024, 3600)
)
"""What a word or a change of unit can bring in: "double", "half", minutes, per cent."""


class Unusable(ValueError):
    """The reply is no reading at all."""


@dataclass(frozen=True)
class Task:
    """`known` have their formulas already, and so have the goals that are `asked`.

    With no `question`, only rules and facts are read.
    """

    sentences: tuple[str, ...]
    known: tuple[Statement, ...] = ()
    options: tuple[str, ...] = ()
    question: bool = True
    asked: tuple[Formula, ...] = ()

    @cached_property
    def text(self) -> str:
        known = [f"{each.text} | {to_text(each.formula)}" for each in self.known if each.formula]
        lines = ["Known:", *known, "Text:"] if known else []
        lines += self.numbered
        return "\n".join(lines if self.question else [*lines, "There is no question."])

    @property
    def numbered(self) -> list[str]:
        lines = [f"[{number}] {text}" for number, text in enumerate(self.sentences, 1)]
        return lines + [f"Option {option_id(i)}: {text}" for i, text in enumerate(self.options)]

    @property
    def messages(self) -> list[Message]:
        return PROMPT.messages(self.text, examples=PROMPT.cued(self.text))

    @property
    def max_tokens(self) -> int:
        return 256 + sum(map(len, (*self.sentences, *self.options)))

    @property
    def grammar(self) -> Ebnf:
        return self.rooted("line", "asking", "option")

    def rooted(self, line: str, asking: str, option: str, rules: str = "") -> Ebnf:
        """The grammar of a reply, from the names of the rules for its kinds of line."""
        letters = map(option_id, range(len(self.options)))
        options = ' "\\n" '.join(f'"Option {letter}" {option}' for letter in letters)
        end = options or (asking if self.question else '"END"')
        return self.ebnf(f"{line}{{0,{len(self.sentences) + _SPARE_LINES}}} {end}", rules)

    def ebnf(self, root: str, rules: str = "") -> Ebnf:
        sources = " | ".join(f'"{n}"' for n in range(1, max(len(self.sentences), 1) + 1))
        return Ebnf(f"root ::= {root}\nsource ::= {sources}\n{rules}{RULES}")

    def accepted(self, formula: Formula, words: str) -> Formula:
        """The last check of a line's formula, which may change it. Raises `FormulaError`."""
        return formula


@dataclass(frozen=True)
class ReadLine:
    """`sources` are places in the task's sentences. A `fault` is what a new reply could mend."""

    words: str
    sources: tuple[int, ...]
    formula: Formula | None = None
    reason: str | None = None
    fault: bool = False

    def refused(self, reason: object) -> "ReadLine":
        return replace(self, formula=None, reason=str(reason), fault=True)


@dataclass(frozen=True)
class Reading:
    """`goals` has the question, or each option. `conversation` ends with the model's reply.

    One that is not `final` has faults which the model was asked to mend, and gave no reading for.
    """

    task: Task
    premises: tuple[ReadLine, ...]
    goals: tuple[ReadLine, ...]
    conversation: tuple[Message, ...]
    final: bool = True

    @classmethod
    def of(cls, known: Sequence[Statement]) -> "Reading":
        """As if the model had been shown these formulas, and had found nothing to add."""
        task = Task((), tuple(known), question=False)
        return cls(task, (), (), (*task.messages, Message(role="assistant", content="END")))

    @property
    def faults(self) -> list[ReadLine]:
        return [line for line in (*self.premises, *self.goals) if line.fault]

    async def step(self, model: Model, text: str, known: Sequence[Formula]) -> Formula:
        """A later sentence, in the same symbols. Raises `FormulaError` or `ModelError`.

        It goes on from the reading, all of which is then in the prefix cache.
        """
        reply = await model.reply(
            [*self.conversation, Message(role="user", content=f"Step: {text}")],
            grammar=Ebnf(f'root ::= formula\nsource ::= "1"\n{RULES}'),
            max_tokens=_STEP_TOKENS + len(text),
        )
        if not bare(reply):
            raise FormulaError("no model gave it a formula")
        formula = parse_typed(bare(reply))
        infer_sorts([*known, formula])
        # Otherwise a wrong sum could pass as the right one, or as no sum at all.
        _require_numbers(formula, f"{text} {self.task.text}")
        stated = {node.value for node in walk(formula) if isinstance(node, Number)}
        stated |= {Fraction(part) for day in _days(formula) for part in day.day.timetuple()[:3]}
        new = set(numbers_in(text)) - set(numbers_in(" ".join(self.task.sentences)))
        scaled = {
            each for each in numbers_in(" ".join(_SCALED.findall(text))) if is_scaled(each, stated)
        }
        if lost := new - stated - scaled - {-each for each in stated}:
            raise FormulaError(f"its formula leaves out the number {number_text(min(lost))}")
        return formula


async def read(model: Model, task: Task, *, repair: bool, seed: int | None = None) -> Reading:
    """Raises `Unusable` or `ModelError`. Only a fault of form is ever sent back, and only once."""
    messages, limit = task.messages, task.max_tokens

    async def ask(*more: Message) -> Reading:
        asking = [*messages, *more]
        reply = await model.reply(asking, grammar=task.grammar, max_tokens=limit, seed=seed)
        conversation = (*messages, Message(role="assistant", content=reply))
        return await asyncio.to_thread(_checked, task, reply, conversation)

    first = await ask()
    if not (repair and first.faults):
        return first
    faults = "".join(f'"{line.words}": {line.reason}.\n' for line in first.faults)
    try:
        again = Message(role="user", content=f"{faults}Mend that, and write all the lines again.")
        second = await ask(first.conversation[-1], again)
    except Unusable:
        return replace(first, final=False)
    except CutOff:
        return first
    return second if len(second.faults) < len(first.faults) else first


def sought(formula: Formula | None) -> bool:
    """Whether a question's formula asks for a value."""
    return isinstance(formula, Comparison) and formula.right == Function(ANSWER)


def _checked(task: Task, reply: str, conversation: tuple[Message, ...]) -> Reading:
    found = list(_LINE.finditer(reply))
    fitting = [each.formula for each in task.known if each.formula]
    premises = [_line(task, each, fitting) for each in found if each["sources"]]
    if task.options:
        lettered = {each["option"]: each for each in found}
        asked = [lettered.get(option_id(i)) for i in range(len(task.options))]
    else:
        asked = [next((each for each in reversed(found) if each["asked"] is not None), None)]
    if not task.question and (premises or _END.search(reply)):
        return Reading(task, tuple(dict.fromkeys(premises)), (), conversation)
    if not all(asked):
        raise Unusable("the model's reply was not a reading of the text")
    goals = tuple(_line(task, each, fitting) for each in asked if each)
    premises = [_without_answer(task, line, goals) for line in dict.fromkeys(premises)]
    return Reading(task, tuple(premises), goals, conversation)


def _line(task: Task, found: re.Match[str], fitting: list[Formula]) -> ReadLine:
    """A formula that passes joins `fitting`, with which the later ones must agree."""
    places = _places(found["sources"] or found["asked"] or "", task.sentences)
    line, written = ReadLine(_shown(found["words"]), places), bare(found["formula"])
    if written == "?":
        return replace(line, reason=line.words)
    try:
        if not found["sources"] and (asked := _SOUGHT.fullmatch(written)):
            formula: Formula = Comparison(Relation.EQUAL, parse_term(asked[1]), Function(ANSWER))
        else:
            formula = parse_rule(written) if found["sources"] else parse_typed(written)
        infer_sorts([*fitting, formula])
        if not found["sources"]:
            _require_numbers(formula, task.text)
        elif places:
            _require_numbers(formula, " ".join(task.sentences[place] for place in places), task)
        formula = task.accepted(formula, line.words)
    except FormulaError as error:
        return line.refused(error)
    fitting += [] if sought(formula) else [formula]
    return replace(line, formula=formula)


def parse_rule(written: str) -> Formula:
    """`dog(x) -> animal(x)` is about every x. Anything else with a free variable is refused."""
    try:
        return parse_typed(written)
    except FormulaError:
        variables = ", ".join(sorted(set(_VARIABLE.findall(written))))
        with suppress(FormulaError):
            if isinstance(open_ := parse(written), Compound) and open_.connective in _ARROWS:
                return parse_typed(f"forall {variables}. {written}")
        raise


def _places(numbers: str, sentences: Sequence[str]) -> tuple[int, ...]:
    """A sentence that leads into a list stands for its items too."""
    spans = re.findall(r"(\d{1,4})(?:\s*[-–]\s*(\d{1,4}))?", numbers)
    cited = {n - 1 for first, last in spans for n in range(int(first), int(last or first) + 1)}
    cited &= set(range(len(sentences)))
    if len(cited) == 1 and sentences[min(cited)].endswith(":"):
        after = range(min(cited) + 1, len(sentences))
        cited.update(takewhile(lambda place: sentences[place].startswith("- "), after))
    return tuple(sorted(cited))


def _shown(words: str) -> str:
    return "".join(each if each.isprintable() else " " for each in words).strip(" *")


def bare(formula: str) -> str:
    return _WRAPPING.sub("", formula).strip()


def _without_answer(task: Task, line: ReadLine, goals: Sequence[ReadLine]) -> ReadLine:
    """A line that states the claim would make the proof the model's own opinion over again."""
    if line.formula is None:
        return line
    questions = {place for goal in goals for place in goal.sources}
    said = stems(" ".join(task.sentences[at] for at in line.sources if at not in questions))
    asked = [*task.asked, *(goal.formula for goal in goals if goal.formula)]
    claims = set(map(_positive, asked))
    values = {each.left for each in asked if isinstance(each, Comparison) and sought(each)}
    for fact in _facts(line.formula):
        names = stems(" ".join(predicates(fact)))
        states_it = _positive(fact) in claims and not (said and names <= said)
        gives_it = isinstance(fact, Comparison) and fact.left in values and not said
        if states_it or (gives_it and isinstance(children(fact)[-1], Number)):
            return line.refused("it answers the question, and its sentences do not")
    return line


def _facts(formula: Formula) -> list[Formula]:
    if isinstance(formula, Compound) and formula.connective is Connective.AND:
        return [formula, *_facts(formula.left), *_facts(formula.right)]
    return [formula]


def _positive(formula: Formula) -> Formula:
    return _positive(formula.body) if isinstance(formula, Not) else formula


def _require_numbers(formula: Formula, source: str, task: Task | None = None) -> None:
    """Each comes from the source, so that Z3 does the arithmetic and the model does none.

    A date may take its year from anywhere in the task.
    """
    spelled = (NUMERALS[word] for word in re.findall("[a-z]+", source.lower()) if word in NUMERALS)
    said = {*numbers_in(source), *map(Fraction, spelled)}
    # "Twenty-five", "2:30" and "2.30 pm".
    said |= {
        tens + unit for tens in said if tens in range(20, 91, 10) for unit in said if unit < 10
    }
    said |= {Fraction(part) for part in re.findall(r"\d{1,15}", source)}
    said |= {hour + 12 for hour in said if re.search(r"(?<![a-z])p\.?m\b", source, re.IGNORECASE)}
    years = {int(year) for year in _YEAR.findall(task.text if task else source)}
    for day in _days(formula):
        if not _is_stated(day, said, years):
            raise FormulaError(f"the date {day.day} is not in its sentences")
    numbers = (node for node in walk(formula) if isinstance(node, Number))
    for number in (abs(each.value) for each in numbers if not isinstance(each, Date)):
        if number not in _FACTORS and not is_scaled(number, said):
            raise FormulaError(f"the number {number_text(number)} is not in its sentences")


def _is_stated(date: Date, said: set[Fraction], years: set[int]) -> bool:
    """The ends of a month need no number: "in April"."""
    day = date.day
    at_an_end = 1 in (day.day, day.fromordinal(min(day.toordinal() + 1, day.max.toordinal())).day)
    return (at_an_end or day.day in said) and (not years or day.year in years)


def _days(formula: Formula) -> list[Date]:
    return [node for node in walk(formula) if isinstance(node, Date)]


def numbers_in(text: str) -> Iterator[Fraction]:
    return (Fraction(each.replace(",", "")) for each in _DIGITS.findall(text) if len(each) < 40)


def is_scaled(number: Fraction, said: set[Fraction]) -> bool:
    """As 0.15 is from "15%", and 2000000 from "$2 million"."""
    return any(number * Fraction(10) ** power in said for power in (0, 2, 3, -2, -3, -6, -9))
