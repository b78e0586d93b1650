"""`train translator`: lessons from a user's own rule sets, traces and labelled rows."""

import argparse
import asyncio
import random
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from itertools import accumulate, islice, pairwise
from pathlib import Path

from logictrack_benchmarks.data import SourceRecord, own_row, read_file, words
from logictrack_training import hardware
from logictrack_training.examples import Exchange, sample
from logictrack_training.lessons import Dropped, Lesson, Unfit
from logictrack_training.recipes import Recipe
from logictrack_training.run import Course, train
from logictrack_training.sentences import sentence_examples
from logictrack_training.sft import SupervisedTrainer
from logictrack_training.sources import BadLine, Drop, Traced, attempts, holds_traces, tally
from logictrack_vllm.adapters.folder import TRANSLATOR
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Trace
from logictrack_vllm.audit.trust import confirmed, solve
from logictrack_vllm.cli.saved import saved
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.english import layout
from logictrack_vllm.english.layout import split_sentences
from logictrack_vllm.english.tokens import as_sentence
from logictrack_vllm.logic.formula import Date, Formula, FormulaError, walk
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.policies.rule_set import Rule, RuleSet, rule_files
from logictrack_vllm.reading import shorthand
from logictrack_vllm.reading.calibration import READER, text_digest
from logictrack_vllm.reading.case import NOT_A_FACT, CaseTask
from logictrack_vllm.reading.formulas import task_for
from logictrack_vllm.reading.problem import (
    NOT_NEEDED,
    Policy,
    Problem,
    ReadBy,
    Statement,
    premise_id,
)
from logictrack_vllm.reading.reader import ReadLine, Task

RULES, TRACES, ROWS = "from rule sets", "from traces", "from labelled rows"


def run(args: argparse.Namespace) -> int:
    if args.sources and args.data:
        raise ValueError("--data is for training with no SOURCE. Leave out one or the other")
    if args.dry_run and not args.sources:
        raise ValueError("--dry-run needs a SOURCE")
    kind, make = ("reader", _reader_course) if args.sources else ("sentences", _sentence_course)
    name = args.recipe or ("cpu" if hardware.on_cpu() else "gpu")
    course = make(args, Recipe.read(kind, name, model=args.model, examples=args.examples))
    if args.dry_run:
        return 0
    train(SupervisedTrainer, course)
    adapter = f"--translator-adapter {shlex.quote(str(args.out))}"
    if args.sources:
        print(f"Its answers are conditional until it passes: logictrack calibrate {adapter}")
    print(f"To use it: logictrack serve {adapter}")
    return 0


def _reader_course(args: argparse.Namespace, recipe: Recipe) -> Course[Recipe]:
    found = syllabus(args.sources, salted=args.salted)
    print(*map(printable, found.summary()), sep="\n", flush=True)
    if not found.examples:
        raise ValueError("nothing was kept, so there is nothing to train on")
    chosen = sample(list(found.examples.values()), recipe.examples, args.seed)
    marks = {"reader": READER, "texts": sorted({each.text for each in chosen})}
    examples = [(each.place, each.exchange) for each in chosen]
    return Course(
        recipe, examples, args.out, args.seed, role=TRANSLATOR, marks=marks, sources=args.sources
    )


def _sentence_course(args: argparse.Namespace, recipe: Recipe) -> Course[Recipe]:
    if recipe.examples is None:
        raise ValueError(f"recipe {args.recipe} does not say how many examples. Give --examples")
    if args.data and not args.data.is_dir():
        raise ValueError(f"the data folder {args.data} is not a folder")
    print(f"Preparing {recipe.examples:,} examples", file=sys.stderr)
    examples = sentence_examples(args.data, recipe.examples, args.seed)
    marks = {"shorthand": shorthand.VERSION}
    return Course(recipe, examples, args.out, args.seed, role=TRANSLATOR, marks=marks)


@dataclass(frozen=True)
class Taught:
    place: str
    text: str
    """Its digest."""
    exchange: Exchange


@dataclass
class Syllabus:
    """`first` has one case of each reason for which something was dropped."""

    examples: dict[str, Taught] = field(default_factory=dict)
    kept: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    first: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, place: str, make: Callable[[], Lesson]) -> None:
        try:
            lesson = make()
            if lesson.task.text in self.examples:
                raise Dropped(Unfit.DUPLICATE)
            example = Taught(place, text_digest(lesson.text), lesson.exchange())
        except Dropped as cause:
            self.drop(cause.reason, f"{place}: {cause.detail}".removesuffix(": "))
        else:
            self.examples[lesson.task.text] = example
            self.kept[kind] += 1

    def drop(self, reason: str, case: str) -> None:
        self.dropped[reason] += 1
        self.first.setdefault(reason, case)

    def summary(self) -> list[str]:
        dropped = tally("Dropped", self.dropped, self.first) if self.dropped else []
        return tally("Examples kept", self.kept) + dropped


def syllabus(sources: Sequence[Path], *, salted: bool = False) -> Syllabus:
    """Raises `ValueError` for a source that is none of the three kinds."""
    found, policies = Syllabus(), {}
    # They come first, since a trace names its rule set and does not hold the vocabulary.
    for source in filter(_holds_rules, sources):
        for path, text in rule_files(source).items():
            rule_set = RuleSet.from_toml(text, path)
            _add_rules(found, path, rule_set)
            policy = rule_set.as_policy(Path(path).stem)
            policies[policy.rules.sha256] = policy
    with closing(SolverPool()) as pool:
        for source in (each for each in sources if not _holds_rules(each)):
            if _holds_rows(source):
                for row in _rows(source):
                    found.add(ROWS, f"{source}, {row.place}", partial(_of_row, pool, row))
                continue
            for number, each in enumerate(attempts(source, salted=salted), 1):
                if isinstance(each, BadLine):
                    found.drop(Drop.UNREADABLE, each.fault)
                else:
                    make = partial(_of_trace, pool, each, policies)
                    found.add(TRACES, f"{source}, trace {number}", make)
    return found


def _holds_rules(source: Path) -> bool:
    return any(source.glob("[!.]*.toml")) if source.is_dir() else source.suffix.lower() == ".toml"


def _holds_rows(source: Path) -> bool:
    """A log whose traces are all damaged is still a log, and is told what is wrong with them."""
    if not source.is_file() or holds_traces(source):
        return False
    return not any(each.holder for each in islice(saved(str(source)), 1))


def _rows(source: Path) -> Iterator[SourceRecord]:
    if source.suffix.lower() not in (".jsonl", ".json", ".csv", ".tsv"):
        raise ValueError(
            f"{source} is no rule set, and holds no traces or labelled rows. A rule set is a .toml "
            "file from `logictrack rules compile`, and rows are in .jsonl, .json, .csv or .tsv"
        )
    return read_file(source)


def _add_rules(found: Syllabus, path: str, rule_set: RuleSet) -> None:
    """A section makes one example. If it has a flaw, its parts may still make theirs."""
    sections: defaultdict[str | None, dict[str, Rule]] = defaultdict(dict)
    for index, rule in enumerate(rule_set.rules):
        sections[rule.section][premise_id(index)] = rule
    for section in sections.values():
        try:
            _of_rules(list(section.values())).exchange()
            parts = [list(section)]
        except Dropped:
            parts = _sharing_sentences(section)
        for ids in parts:
            make = partial(_of_rules, [section[each] for each in ids])
            found.add(RULES, f"{path}, {', '.join(ids)}", make)


def _sharing_sentences(rules: Mapping[str, Rule]) -> list[list[str]]:
    """To show a sentence without one of its rules would teach the model to leave rules out."""
    groups: list[list[str]] = []
    for name, rule in rules.items():
        said = set(rule.passages)
        linked = [ids for ids in groups if any(said & set(rules[each].passages) for each in ids)]
        joined = {name, *(each for ids in linked for each in ids)}
        groups = [ids for ids in groups if ids not in linked]
        groups.append([each for each in rules if each in joined])
    return groups


def _of_rules(rules: Sequence[Rule]) -> Lesson:
    """As the rules in a system prompt are read: with no question."""
    if not all(rule.reviewed for rule in rules):
        raise Dropped(Unfit.NOT_APPROVED)
    if any(rule.correction for rule in rules):
        raise Dropped(Unfit.CORRECTED)
    if not all(rule.formula for rule in rules):
        raise Dropped(Unfit.NO_FORMULA)
    said = tuple(dict.fromkeys(each for rule in rules for each in rule.passages))
    lines = [
        ReadLine(e.text, tuple(sorted(set(map(said.index, e.passages)))), e.formula) for e in rules
    ]
    return Lesson(Task(said, question=False), lines)


def _of_trace(pool: SolverPool, attempt: Traced, policies: Mapping[str, Policy]) -> Lesson:
    """A trace has the sentences and not their order. Those that were set aside go first, where
    they cannot undo a fact, and the question goes last."""
    trace = attempt.trace
    _require_confirmed(pool, attempt)
    # A confirmed proof uses no assumption, so nothing speaks for those.
    premises = [e for e in trace.premises if e.formula and not e.reviewed and not e.assumed]
    goal = trace.claim or trace.quantity
    asking = _split(trace.question) if trace.question else [_question(goal)]
    aside = [each.text for each in trace.set_aside if each.reason in (NOT_NEEDED, NOT_A_FACT)]
    stated = dict.fromkeys(each for premise in premises for each in _split(str(premise.source)))
    said = dict.fromkeys(each for text in aside for each in _split(text) if each not in stated)
    sentences = (*(each for each in said | stated if each not in asking), *asking)
    if any(each.startswith("Assistant: ") for each in sentences):
        raise Dropped(Unfit.CONVERSATION)

    def line(each: Given) -> ReadLine:
        places = {sentences.index(sentence) for sentence in _split(str(each.source))}
        return ReadLine(each.text, tuple(sorted(places)), each.formula)

    task = Task(sentences, options=tuple(str(each.source) for each in trace.options))
    if trace.rules:
        task = _case(task, trace, policies.get(trace.rules.sha256))
    goals = [ReadLine(each.text, (), each.formula) for each in trace.options]
    if goal:
        goals = [ReadLine(_asked(goal.text), (len(sentences) - 1,), goal.formula)]
    return Lesson(task, list(map(line, premises)), goals)


def _require_confirmed(pool: SolverPool, attempt: Traced) -> None:
    trace = attempt.trace
    if attempt.bar:
        raise Dropped(attempt.bar)
    read_by = {each.read_by for each in Ledger.of(trace).statements if not each.reviewed}
    if ReadBy.CLIENT in read_by:
        raise Dropped(Unfit.CLIENT)
    if read_by - {None} != {ReadBy.MODEL}:
        raise Dropped(Unfit.NOT_READ)
    if attempt.is_disputed:
        raise Dropped(Drop.DISPUTED)
    if not (trace.calibration and trace.calibration.passed):
        raise Dropped(Unfit.NOT_CALIBRATED)
    if not trace.second_opinion or asyncio.run(confirmed(pool, trace)) != trace.second_opinion:
        raise Dropped(Unfit.NOT_CONFIRMED)
    if attempt.right is False:
        raise Dropped(Unfit.WRONG_ANSWER)


def _case(task: Task, trace: Trace, policy: Policy | None) -> CaseTask:
    if policy is None:
        raise Dropped(Unfit.NO_RULE_SET, trace.rules and trace.rules.name)
    formulas = (e.formula for e in Ledger.of(trace).statements if e.formula and not e.reviewed)
    if any(isinstance(node, Date) for formula in formulas for node in walk(formula)):
        raise Dropped(Unfit.DATED)
    # Any day will do, but not the day of the run, or it could not be resumed on the next.
    today = date(2025, 1, 1) + timedelta(random.Random(task.text).randrange(3650))
    return CaseTask(task.sentences, policy.premises, task.options, policy=policy, today=today)


def _of_row(pool: SolverPool, record: SourceRecord) -> Lesson:
    """A row whose fields are malformed is an error, as it is for `eval`."""
    try:
        row = own_row(record.path.stem, record)
    except ValueError as error:
        raise record.error(error) from None
    if not (row.logic and row.logic.claim):
        raise Dropped(Unfit.NO_FORMULA, _why_no_logic(record))
    if "message" in record and row.premises:
        raise Dropped(Unfit.NOT_IN_MESSAGE)
    try:
        task = task_for(GivenParts(**row.given).problem(row.messages, {}, required=True))
    except ValueError as error:
        raise Dropped(Unfit.NO_PROBLEM, error) from None
    if task.options:
        raise Dropped(Unfit.NO_FORMULA, "the message has options")
    premises = [_premise(text, formula, task) for text, formula in row.logic.premises]
    claim, formula = row.logic.claim
    goal = ReadLine(_asked(claim), (_question_in(task, premises),), formula)
    if row.gold:
        stated = tuple(Statement(*each) for each in row.logic.premises)
        answer = asyncio.run(_answer(pool, Problem(stated, Statement(claim, formula))))
        if answer not in row.right:
            raise Dropped(Unfit.WRONG_ANSWER, f"its formulas give {answer or 'no answer'}")
    return Lesson(task, premises, [goal])


def _why_no_logic(record: SourceRecord) -> str:
    for name in ("premises", "premises_logic", "claim", "claim_logic"):
        if name not in record:
            return f"`{name}` is missing or empty"
    listed = record["premises_logic"]
    for text in (*(listed if isinstance(listed, list) else ()), record["claim_logic"]):
        try:
            parse(str(text))
        except FormulaError as error:
            return f"`{text}`: {error}"
    return "`premises_logic` must have one formula for each of `premises`"


async def _answer(pool: SolverPool, problem: Problem) -> str | None:
    try:
        ledger = await Ledger.read(problem).checked(pool)
        return "Inconsistent" if ledger.clash else (await solve(pool, ledger)).answer
    except FormulaError as error:
        raise Dropped(Unfit.REFUSED, error) from None


def _premise(text: str, formula: Formula, task: Task) -> ReadLine:
    """Tidied as the message was, or an accent that is typed another way would hide it."""
    tidied = " ".join(each.text for each in layout.sentences(text))
    return ReadLine(as_sentence(tidied), _places(tidied, task.sentences), formula)


def _places(part: str, sentences: Sequence[str]) -> tuple[int, ...]:
    """The sentences that it lies in or across. One that is the part itself comes first."""
    said, sought = [" ".join(words(each)) + " " for each in sentences], " ".join(words(part)) + " "
    if sought in said:
        return (said.index(sought),)
    if (start := f" {''.join(said)}".find(f" {sought}")) >= 0:
        spans = enumerate(pairwise(accumulate(map(len, said), initial=0)))
        return tuple(at for at, (a, b) in spans if a < start + len(sought) and start < b)
    # The sentences of a list have lost the letters and numbers that the part still has.
    if within := tuple(at for at, each in enumerate(said) if f" {each}" in f" {sought}"):
        return within
    raise Dropped(Unfit.NOT_IN_MESSAGE, part)


def _question_in(task: Task, premises: Sequence[ReadLine]) -> int:
    """The last sentence with a question mark, or else the last that no premise comes from."""
    cited = {place for line in premises for place in line.sources}
    places = range(len(task.sentences))
    return max(places, key=lambda at: ("?" in task.sentences[at], at not in cited, at))


def _asked(goal: str) -> str:
    """Asked for a claim as a statement, a model would write its own answer in its place."""
    return goal if goal.endswith("?") else f"Is this true: {goal.rstrip('.! ')}?"


def _question(goal: Given | None) -> str:
    """For one that was given outright."""
    return f"Is this true? {goal.text}" if goal else "Which option follows?"


def _split(text: str) -> list[str]:
    return list(split_sentences(text))
