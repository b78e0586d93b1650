"""Premise validity: whether what a step rests on is really there, and is what its proof uses."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import fmean

from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Step, Trace
from logictrack_vllm.audit.verdicts import MAX_CITED
from logictrack_vllm.english.layout import split_sentences
from logictrack_vllm.reading.problem import Problem, premise_id
from logictrack_vllm.rewards.columns import wording_of
from logictrack_vllm.rewards.similarity import nearest, same_words
from logictrack_vllm.rewards.wording import asserted
from logictrack_vllm.rewards.working import Working, working

_ASSUMES = re.compile(r"\bassum(?:e|ing|ption)", re.IGNORECASE)


@dataclass(frozen=True)
class Grounded:
    """A draft that cites by id, and how like a known line each of its grounds is.

    One that `presumes` quotes its own conclusion or the goal as if that were known, or assumes
    something in its explanation. One that is `explained` has prose that nothing checks.
    The draft says only what the step asserts, and `working` has the sums that it wrote out.
    """

    draft: Draft
    likeness: tuple[float, ...]
    presumes: bool = False
    explained: bool = False
    working: Working | None = None

    def validity(self, share: float, assumed: Iterable[float] = ()) -> float:
        return share * fmean([*self.likeness, *assumed] or [1])


def grounded(problem: Problem, drafts: Iterable[Draft], embedder: str) -> Iterator[Grounded]:
    """Known lines are the premises and the earlier steps. Raises `ModelError`."""
    known = {premise_id(i): each.text for i, each in enumerate(problem.premises)}
    goals = [each.text for each in problem.goals]
    own, words = [*known.values(), *goals], wording_of(problem)
    for draft in drafts:
        sums = None
        if not any(same_words(draft.text, each) for each in own):
            text, sums = working(draft.text, words)
            draft = replace(draft, text=asserted(text, known.values(), words))
        if draft.quoted:
            yield replace(_quoting(draft, known, goals, embedder), working=sums)
        else:
            yield Grounded(draft, (1.0,) * len(draft.cited), working=sums)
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


def overlap(step: Step, trace: Trace, sums: Mapping[str | None, Sequence[str]]) -> float:
    """Of the lines that are cited or used, those that are both. With no proof, any may be used.

    The solver never uses one of the `sums`, so citing it is citing the lines behind it.
    """
    earlier = takewhile(lambda each: each.id != step.id, (*trace.premises, *trace.steps))
    cited, used = set(step.cited), {each.id for each in earlier}.intersection(step.grounds)
    for name in reversed(list(sums)):
        if name in cited and name not in used:
            cited = (cited - {name}) | {e for e in sums[name] if e in used or e in sums}
    return len(cited & used) / len(cited | used) if cited or used else float(step.open)
