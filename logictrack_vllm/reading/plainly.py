"""Reading a problem with the grammar alone."""

from collections.abc import Sequence
from dataclasses import replace

from logictrack_vllm.english.grammar import NotPlain
from logictrack_vllm.english.vocabulary import Vocabulary, require_statement
from logictrack_vllm.logic.formula import SortError, constants, predicates
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.problem import Problem, ReadBy, Statement


def read_plainly(problem: Problem, *, literal: bool) -> tuple[Problem, Vocabulary]:
    """A sentence that is not plain gets a reason. Premises come first, so no goal shapes them."""
    vocabulary = vocabulary_of(problem.statements, literal=literal)

    def read(each: Statement, *, is_goal: bool) -> Statement:
        if each.formula:
            return attributed(each)
        try:
            if not is_goal:
                require_statement(each.text)
            return replace(
                each, formula=vocabulary.add(each.text, is_asked=is_goal), read_by=ReadBy.GRAMMAR
            )
        except NotPlain as error:
            return replace(each, reason=str(error))

    statements = [read(each, is_goal=False) for each in problem.premises]
    statements += [read(each, is_goal=True) for each in problem.goals]
    try:
        infer_sorts(each.formula for each in statements if each.formula)
    except SortError as error:
        lost = {"formula": None, "read_by": None, "reason": f"its formula does not fit: {error}"}
        statements = [
            replace(each, **lost) if each.read_by is ReadBy.GRAMMAR else each  # type: ignore[arg-type]
            for each in statements
        ]
    return problem.restated(statements), vocabulary


def attributed(each: Statement) -> Statement:
    """A formula that nobody has read is the client's."""
    return replace(each, read_by=ReadBy.CLIENT) if each.formula and not each.read_by else each


def vocabulary_of(statements: Sequence[Statement], *, literal: bool) -> Vocabulary:
    """It has the symbols of those that have a formula."""
    vocabulary = Vocabulary((each.text for each in statements), literal=literal)
    for each in statements:
        if each.formula:
            vocabulary.learn(each.text, each.formula)
    return vocabulary


def names_strangers(problem: Problem) -> bool:
    """Whether a goal has a symbol that no premise has, as a paraphrase would."""
    read = (each.formula for each in problem.goals if each.read_by is not ReadBy.CLIENT)
    unseen = {name for each in read if each for name in predicates(each) | constants(each)}
    for premise in reversed(problem.premises):
        if unseen and premise.formula:
            unseen -= predicates(premise.formula) | constants(premise.formula)
    return bool(unseen)
