"""From a free-form chain to its claims. Every sentence becomes claims, or is listed as skipped."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.problem import Problem, ProblemError, SetAside
from logictrack_vllm.audit.prose import layout
from logictrack_vllm.audit.prose.claims import Claim, Kind, Prose
from logictrack_vllm.audit.prose.clauses import Clause, Link, clauses
from logictrack_vllm.audit.prose.frames import framed
from logictrack_vllm.audit.prose.lacks import THE_CLAIM
from logictrack_vllm.audit.prose.phrases import SURELY, phrase
from logictrack_vllm.audit.prose.referents import Referents
from logictrack_vllm.audit.prose.wording import Wording, spelt_out
from logictrack_vllm.audit.reading.reader import MAX_SENTENCE_CHARACTERS
from logictrack_vllm.audit.steps import Answer, read_answer
from logictrack_vllm.audit.trace import Label

MAX_CHARACTERS = 50_000
MAX_CLAIMS = 500

_ANSWER = phrase(
    rf"""(?:(?:the|my) )?(?:final |correct |right )?(?:answer|option|choice)
    (?: is(?: (?:{SURELY}))?:?|:) (?P<answer>.+)"""
)
_CHOICE = phrase(r"(?:option )?\(?(?P<value>\w+)\)?(?:(?:[,:.]|(?<=\))) (?P<more>.+))?")
_BARE = phrase("(?P<answer>(?:yes|no)(?:, .+)?|true|false|unknown|uncertain)")
_LABELS = {Kind.HOLDS: Label.TRUE, Kind.DENIED: Label.FALSE, Kind.OPEN: Label.UNKNOWN}


def split_chain(reasoning: str, problem: Problem) -> Prose:
    """Raises `ProblemError` past a limit."""
    if len(reasoning) > MAX_CHARACTERS:
        raise ProblemError(f"reasoning is over {MAX_CHARACTERS:,} characters")
    reader, skipped = _Reader(problem), []
    for line, sentence in layout.sentences(reasoning):
        if len(sentence) <= MAX_SENTENCE_CHARACTERS and (what := layout.idle(sentence, problem)):
            skipped.append(SetAside(sentence, what))
            reader.has_digressed |= what == layout.ANOTHER_QUESTION
        else:
            reader.read(line, sentence)
        if len(reader.claims) > MAX_CLAIMS:
            raise ProblemError(f"reasoning makes more than {MAX_CLAIMS} claims")
    answer = reader.answer or reader.ruling
    return Prose(problem, reasoning, tuple(reader.claims), tuple(skipped), answer)


@dataclass
class _Part:
    clause: Clause
    reasons: list["_Part"] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)


class _Reader:
    """`ruling` is the last "so the statement is true", which stands in for a missing answer.

    Once the chain has asked a question of its own, a bare "yes" or "this" may be about that.
    """

    def __init__(self, problem: Problem) -> None:
        self.claims: list[Claim] = []
        self.answer: Answer | None = None
        self.ruling: Answer | None = None
        self.has_digressed = False
        self._ledger = Ledger.untranslated(problem)
        self._wording = Wording(problem)
        self._referents = Referents(problem)
        self._reasons: tuple[int, ...] = ()

    def read(self, line: int, sentence: str) -> None:
        if len(sentence) > MAX_SENTENCE_CHARACTERS or sentence.endswith("?"):
            self._add(line, sentence, Kind.UNREAD, sentence)
            return
        self._referents.end_sentence()
        whole = [_Part(Clause(sentence, Link.AND))] if self._wording.given(sentence) else None
        for part in whole or _in_order(spelt_out(sentence)):
            self._read_part(line, sentence, part)

    def _read_part(self, line: int, sentence: str, part: _Part) -> None:
        """Its reasons are for its last claim. Those for an answer are for what that amounts to."""
        because = tuple(number for reason in part.reasons for number in reason.numbers)
        self._reasons = because
        assuming = tuple(map(self._wording.plain, part.clause.assuming))
        said = list(self._said(part.clause))
        if because and said[-1][0] is Kind.ANSWER:
            said += self._amounts_to(said[-1][1])
        for place, (kind, text) in enumerate(said, 1):
            fields: dict[str, object] = {"cited": part.clause.cited, "assuming": assuming}
            fields |= {"because": because} if place == len(said) else {}
            number = self._add(line, sentence, kind, text, **fields)
            part.numbers += [] if kind is Kind.ANSWER else [number]

    def _amounts_to(self, answer: str) -> list[tuple[Kind, str]]:
        if claim := self._ledger.claim:
            return [(kind, claim.text) for kind, label in _LABELS.items() if label == answer]
        return [(Kind.HOLDS, each.text) for each in self._ledger.options if each.id == answer]

    def _said(self, clause: Clause) -> Iterator[tuple[Kind, str]]:
        if given := self._wording.given(clause.text):
            yield self._plain(Kind.QUOTED if clause.quoted else Kind.HOLDS, given)
        elif self.has_digressed and _BARE.fullmatch(clause.text):
            yield Kind.UNREAD, clause.text
        elif stated := _ANSWER.fullmatch(clause.text) or _BARE.fullmatch(clause.text):
            yield from self._answered(stated["answer"])
        else:
            yield from (self._plain(kind, text) for kind, text in framed(clause))

    def _answered(self, text: str) -> Iterator[tuple[Kind, str]]:
        """Whatever follows the answer is a claim like any other."""
        choice = _CHOICE.fullmatch(text) if self._ledger.claim or self._ledger.options else None
        answer = read_answer(choice["value"] if choice else text, self._ledger)
        if answer is None or (answer.value and not choice):
            yield Kind.UNREAD, text
            return
        self.answer = answer
        yield Kind.ANSWER, answer.text
        if choice and choice["more"]:
            yield from self._said(Clause(choice["more"], Link.AND))

    def _plain(self, kind: Kind, text: str) -> tuple[Kind, str]:
        claim = self._ledger.claim
        if kind is Kind.SILENT:
            kind, text = self._wording.quality(self._referents.owned(text))
        if kind.names_topic or kind is Kind.UNREAD:
            return kind, text
        if text.lower() == "this" and kind in (Kind.QUOTED, Kind.HOLDS):
            text = self._this()
        if text.lower() == "it":
            # Only the same ruling again leaves no doubt about what "it" is.
            if not self.claims or self.claims[-1].kind is not kind:
                return Kind.UNREAD, text
            text = self.claims[-1].text
        if text == THE_CLAIM and claim:
            text = claim.text
        text = self._referents.completed(text)
        if kind is Kind.HOLDS and (possibility := self._wording.possibility(text)):
            kind, text = Kind.POSSIBLE, possibility
        text = self._wording.plain(text if kind.asserts else self._wording.finite(text))
        if claim and text == claim.text and kind in _LABELS:
            self.ruling = Answer(_LABELS[kind], _LABELS[kind])
        return Kind.UNREAD if self._wording.is_about_itself(text) else kind, text

    def _this(self) -> str:
        """In "this is stated in the premises", what was just asserted, or else what was asked."""
        if self.has_digressed:
            return "this"
        earlier = [each for each in self.claims if each.number not in self._reasons]
        if not earlier:
            return THE_CLAIM
        return earlier[-1].text if earlier[-1].kind is Kind.HOLDS else "this"

    def _add(self, line: int, sentence: str, kind: Kind, text: str, **fields: object) -> int:
        doubt = None
        if kind not in (Kind.ANSWER, Kind.UNREAD) and not kind.names_topic:
            resolved, doubt = self._referents.resolved(text)
            text, doubt = (text, None) if self._wording.given(text) else (resolved, doubt)
        number = len(self.claims) + 1
        place = {"number": number, "line": line, "sentence": sentence}
        said = {"kind": kind, "text": text, "doubt": doubt}
        self.claims.append(Claim.model_validate(place | said | fields))
        return number


def _in_order(sentence: str) -> list[_Part]:
    """The clauses, each after those that are given as its reasons."""
    parts: list[_Part] = []
    explained: _Part | None = None
    for part in map(_Part, clauses(sentence)):
        if part.clause.link is Link.SO:
            part.reasons, explained = list(parts), None
        elif part.clause.link is Link.BECAUSE:
            explained = explained or parts[-1]
        if explained:
            explained.reasons.append(part)
        parts.insert(len(parts) - bool(explained), part)
    return parts
