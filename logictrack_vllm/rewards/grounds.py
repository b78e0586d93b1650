"""What a step asserts, and premise validity: whether what it rests on is really there."""

import re
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import takewhile
from statistics import fmean
from typing import TYPE_CHECKING

from logictrack_vllm.audit.answer_reader import plain
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Step, Trace
from logictrack_vllm.audit.verdicts import MAX_CITED
from logictrack_vllm.english.layout import split_sentences
from logictrack_vllm.english.tokens import MODALS, PRONOUN, QUANTIFIER, pattern
from logictrack_vllm.installed import install
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem, premise_id
from logictrack_vllm.rewards.working import Working, working
from logictrack_vllm.rewards.written import wording_of

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from torch import Tensor

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"

_lock = threading.Lock()
"""A fast tokenizer cannot be used by two threads at once."""


class NoEmbedder(ModelError):
    """It is not installed, or did not load."""


def nearest(embedder: str, sentence: str, others: Sequence[str]) -> tuple[int, float]:
    """The first of the most alike, and its similarity from 0 to 1. A copy needs no model."""
    for index, other in enumerate(others):
        if same_words(sentence, other):
            return index, 1.0
    with _lock:
        vector = _vector(embedder, sentence)
        cosines = [float(vector @ _vector(embedder, other)) for other in others]
    return cosines.index(max(cosines)), min(max(*cosines, 0.0), 1.0)


def same_words(left: str, right: str) -> bool:
    return left.casefold().rstrip(" .").split() == right.casefold().rstrip(" .").split()


@lru_cache(maxsize=8192)
def _vector(embedder: str, sentence: str) -> "Tensor":
    return _model(embedder).encode(
        sentence, convert_to_tensor=True, normalize_embeddings=True, show_progress_bar=False
    )


@cache
def _model(name: str) -> "SentenceTransformer":
    try:
        from sentence_transformers import SentenceTransformer
    except ModuleNotFoundError as error:
        raise NoEmbedder(f"premise validity needs an extra: {install('similarity')}") from error
    try:
        # The GPU is the trainer's.
        return SentenceTransformer(name, device="cpu")
    except (OSError, ValueError) as error:
        raise NoEmbedder(f"the embedder {name} did not load: {error}") from error


_SO = r"(?:therefore|thus|hence|so),?\ "
_INFERRING = pattern(
    rf"""^(?:{_SO})?(?:(?:then|consequently|as\ a\ result),?\ |(?=since|because)
    |(?:it\ follows|(?:this|that)\ (?:means|implies|shows)|we\ (?:can\ )?(?:conclude|infer|know))
    (?:\ that)?\ )
    |\ \((?:(?:by|from|and|modus\ (?:ponens|tollens)|[PS]\d+),?\ ?)+\)(?=\.?$)"""
)
_NECESSARILY = re.compile(r"\b(?:must be|(cannot be))\b")
_MODAL = pattern(rf"\b(?:cannot|{'|'.join(sorted(MODALS))})\b")
_REASONED = pattern(
    rf"""(?:since|because)\ (?P<before>.+),\ (?P<then>.+)
    |(?P<claim>.+?),?\ (?:because|since)\ (?P<after>.+)
    |(?P<first>.+)[,;]\ {_SO}(?P<so>.+)"""
)
# Beside these, an "and" might reach further than the "because" that it stands for, or need a model.
_SCOPED = pattern(rf"\b(?:if|or|unless|who|that|{QUANTIFIER}|{PRONOUN})\b")
_LONGEST = 500


def asserted(text: str, known: Collection[str], problem: str) -> str:
    """A reason is dropped only if it is a `known` line. Any other is asserted too, and checked."""
    if len(text) > _LONGEST or _is_among(text, known):
        return text
    said = _INFERRING.sub("", plain(text))
    if not _MODAL.search(problem):
        # With no duty or ability in the problem, these can only mean that it follows.
        said = _NECESSARILY.sub(lambda found: "is not" if found[1] else "is", said)
    if parts := _REASONED.fullmatch(said.rstrip(".")):
        reason = parts["before"] or parts["after"] or parts["first"]
        conclusion = parts["then"] or parts["claim"] or parts["so"]
        if _is_among(reason, known) or all(_is_among(e, known) for e in reason.split(" and ")):
            said = f"{conclusion}."
        elif not _SCOPED.search(said):
            said = f"{' and '.join(filter(None, parts.groups()))}."
    return said[:1].upper() + said[1:] if said and said != text else text


def _is_among(text: str, known: Collection[str]) -> bool:
    return any(same_words(text, each) for each in known)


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
