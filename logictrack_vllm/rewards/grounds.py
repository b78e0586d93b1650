"""Premise validity: whether what a step rests on is really there."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from logictrack_vllm.audit.citations import MAX_CITED
from logictrack_vllm.audit.problem import Problem, premise_id
from logictrack_vllm.audit.reading.sentences import split_sentences
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.rewards.similarity import nearest


@dataclass(frozen=True)
class Grounded:
    """A draft that cites by id, and how like a known line each of its grounds is.

    A `circular` one quotes its own conclusion or the goal as if that were known.
    """

    draft: Draft
    likeness: tuple[float, ...]
    circular: bool = False

    def validity(self, assumed: Iterable[float] = ()) -> float:
        return fmean([*self.likeness, *assumed] or [float(self.draft.open)])


def grounded(problem: Problem, drafts: Iterable[Draft], embedder: str) -> Iterator[Grounded]:
    """Known lines are the premises and the earlier steps. Raises `ModelError`."""
    known = {premise_id(i): each.text for i, each in enumerate(problem.premises)}
    goals = [each.text for each in problem.goals]
    for draft in drafts:
        if draft.quoted:
            yield _quoting(draft, known, goals, embedder)
        else:
            yield Grounded(draft, tuple(float(name in known) for name in draft.cited))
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
    return Grounded(
        replace(draft, cited=tuple(cited)[:MAX_CITED], quoted=(), assumptions=()),
        tuple(cosine for _, cosine in found),
        circular=any(index >= len(names) for index, _ in found),
    )
