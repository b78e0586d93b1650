"""Premise validity: whether what a step rests on is really there, and is what its proof uses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import fmean

from logictrack_vllm.audit.citations import MAX_CITED
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Step, Trace
from logictrack_vllm.english.sentences import split_sentences
from logictrack_vllm.reading.problem import Problem, premise_id
from logictrack_vllm.rewards.similarity import nearest

_ASSUMES = re.compile(r"\bassum(?:e|ing|ption)", re.IGNORECASE)


@dataclass(frozen=True)
class Grounded:
    """A draft that cites by id, and how like a known line each of its grounds is.

    One that `presumes` quotes its own conclusion or the goal as if that were known, or assumes
    something in its explanation. One that is `explained` has prose that nothing checks.
    """

    draft: Draft
    likeness: tuple[float, ...]
    presumes: bool = False
    explained: bool = False

    def validity(self, step: Step, trace: Trace, assumed: Iterable[float]) -> float:
        return _overlap(step, trace) * fmean([*self.likeness, *assumed] or [1])


def grounded(problem: Problem, drafts: Iterable[Draft], embedder: str) -> Iterator[Grounded]:
    """Known lines are the premises and the earlier steps. Raises `ModelError`."""
    known = {premise_id(i): each.text for i, each in enumerate(problem.premises)}
    goals = [each.text for each in problem.goals]
    for draft in drafts:
        if draft.quoted:
            yield _quoting(draft, known, goals, embedder)
        else:
            yield Grounded(draft, (1.0,) * len(draft.cited))
        known[draft.label] = draft.text


def likeness(sentences: Iterable[str], problem: Problem, embedder: str) -> list[float]:
    """Of each sentence to the premise that it is most like."""
    premises = [each.text for each in problem.premises]
    return [nearest(embedder, each, premises)[1] if premises else 0 for each in sentences]


def _quoting(draft: Draft, known: dict[str, str], goals: Sequence[str], embedder: str) -> Grounded:
    """Each quotation cites the line that it is most like. An explanation is prose, and goes."""
    names, lines = list(known), [*known.values(), draft.text, *goals]
    sentences = (each for quoted in draft.quoted for each in split_sentences(quoted))
    found = [nearest(embedder, each, lines) for each in sentences]
    cited = dict.fromkeys(names[index] for index, _ in found if index < len(names))
    circular = any(index >= len(names) for index, _ in found)
    return Grounded(
        replace(draft, cited=tuple(cited)[:MAX_CITED], quoted=(), assumptions=()),
        tuple(cosine for _, cosine in found),
        presumes=circular or any(map(_ASSUMES.search, draft.assumptions)),
        explained=bool(draft.assumptions),
    )


def _overlap(step: Step, trace: Trace) -> float:
    """Of the lines that are cited or used, those that are both. With no proof, any may be used."""
    earlier = takewhile(lambda each: each.id != step.id, (*trace.premises, *trace.steps))
    cited, used = set(step.cited), {each.id for each in earlier}.intersection(step.grounds)
    return len(cited & used) / len(cited | used) if cited or used else float(step.open)
