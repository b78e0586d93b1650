"""From a free-form chain to its claims. Every sentence becomes claims, or is listed as skipped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.prose import layout
from logictrack_vllm.audit.prose.answers import is_listed, letter_of, worded_answer
from logictrack_vllm.audit.prose.claims import Claim, Kind, Prose
from logictrack_vllm.audit.prose.clauses import Clause, Link, clauses
from logictrack_vllm.audit.prose.frames import framed
from logictrack_vllm.audit.prose.idle import Idle, idle
from logictrack_vllm.audit.prose.lacks import THE_CLAIM
from logictrack_vllm.audit.prose.phrases import NAME, SURELY, phrase
from logictrack_vllm.audit.prose.referents import Referents
from logictrack_vllm.audit.prose.suppositions import supposed
from logictrack_vllm.audit.prose.wording import Wording, spelt_out
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS
from logictrack_vllm.reading.problem import Problem, ProblemError, SetAside

MAX_CHARACTERS = 50_000
MAX_CLAIMS = 500

_ANSWER = phrase(
    rf"""(?:(?:the|my) )?(?:final |correct |right )?(?:answer|option|choice|result)
    (?: is(?: (?:{SURELY}))?:?|:) (?P<answer>.+)"""
)
_BARE = phrase("(?P<answer>(?:yes|no)(?:, .+)?|true|false|unknown|uncertain)")
_OF_ONE_GROUND = phrase(
    r"""^(?:this|that|which|these|it does)\b|\b(?:this|that) (?:premise|rule|fact|alone)\b
    |(?<!information) does not (?:\w+ly )?(?:mean|imply)\b(?! being)"""
)
_IF_OF_ONE = phrase(rf"if (?:{NAME}|he|she) ")
_SUPPOSED = "it may rest on a supposition"
_LABELS = {Kind.HOLDS: Label.TRUE, Kind.DENIED: Label.FALSE, Kind.OPEN: Label.UNKNOWN}


def split_chain(reasoning: str, problem: Problem) -> Prose:
    """Raises `ProblemError` past a limit."""
    if len(reasoning) > MAX_CHARACTERS:
        raise ProblemError(f"reasoning is over {MAX_CHARACTERS:,} characters")
    reader = _Reader(problem)
    reader.read(list(layout.sentences(reasoning)))
    claims, skipped = tuple(reader.claims), tuple(reader.skipped)
    answer = reader.answer or reader.ruling
    return Prose(problem, reasoning, claims, skipped, answer, reader.has_supposed)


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
        self.skipped: list[SetAside] = []
        self.has_supposed = False
        self._problem = problem
        self._ledger = Ledger.untranslated(problem)
        self._wording = Wording(problem)
        self._referents = Referents(problem)
        self._reasons: tuple[int, ...] = ()
        self._has_digressed = self._is_supposing = False

    def read(self, numbered: Sequence[tuple[int, str]]) -> None:
        """Each sentence comes with its line."""
        short = [each if len(each) <= MAX_SENTENCE_CHARACTERS else "" for _, each in numbered]
        letters = [letter_of(each, self._ledger) for each in short]
        chosen = {each for n, each in enumerate(letters) if each and not is_listed(letters, n)}
        for place, is_supposed in enumerate(supposed(short, self._wording.given)):
            line, sentence = numbered[place]
            self._is_supposing = is_supposed
            self.has_supposed |= is_supposed
            if is_listed(letters, place):
                self._skip(sentence, Idle.OPTION)
            elif what := idle(short[place], self._problem, is_first=place == 0):
                self._skip(sentence, what)
            elif not short[place] or sentence.endswith("?") or (letters[place] and len(chosen) > 1):
                self._add(line, sentence, Kind.UNREAD, sentence)
            else:
                self._read(line, sentence, f"Answer: {sentence}" if letters[place] else sentence)
            if len(self.claims) > MAX_CLAIMS:
                raise ProblemError(f"reasoning makes more than {MAX_CLAIMS} claims")

    def _skip(self, sentence: str, what: Idle) -> None:
        self.skipped.append(SetAside(sentence, what.value))
        if what in (Idle.ANOTHER_QUESTION, Idle.ANSWER_HEADING):
            self._has_digressed = what is Idle.ANOTHER_QUESTION

    def _read(self, line: int, sentence: str, text: str) -> None:
        self._referents.end_sentence()
        whole = [_Part(Clause(text, Link.AND))] if self._wording.given(text) else None
        for part in whole or _in_order(spelt_out(text)):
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
            fields |= self._reservation(kind, part)
            fields |= {"because": because} if place == len(said) else {}
            number = self._add(line, sentence, kind, text, **fields)
            part.numbers += [] if kind is Kind.ANSWER else [number]

    def _reservation(self, kind: Kind, part: _Part) -> dict[str, str]:
        """What follows still does under a supposition, but what is open may not stay so.

        "This does not show that A" is right even if something else shows it.
        """
        if self._is_supposing:
            return {"excuse" if kind.asserts or kind is Kind.ANSWER else "doubt": _SUPPOSED}
        reasons = [each.clause.text for each in part.reasons if not each.clause.quoted]
        if any(_IF_OF_ONE.match(each) and not self._wording.given(each) for each in reasons):
            return {"excuse": 'it may stand under the "if" before it'}
        names_ground = part.clause.cited or any(each.clause.quoted for each in part.reasons)
        if kind.withholds and (names_ground or _OF_ONE_GROUND.search(part.clause.text)):
            return {"excuse": "the premises settle it, though the one that it speaks of may not"}
        return {}

    def _amounts_to(self, answer: str) -> list[tuple[Kind, str]]:
        if claim := self._ledger.claim:
            return [(kind, claim.text) for kind, label in _LABELS.items() if label == answer]
        return [(Kind.HOLDS, each.text) for each in self._ledger.options if each.id == answer]

    def _said(self, clause: Clause) -> Iterator[tuple[Kind, str]]:
        if given := self._wording.given(clause.text):
            yield self._plain(Kind.QUOTED if clause.quoted else Kind.HOLDS, given)
        elif self._has_digressed and _BARE.fullmatch(clause.text):
            yield Kind.UNREAD, clause.text
        elif stated := _ANSWER.fullmatch(clause.text) or _BARE.fullmatch(clause.text):
            yield from self._answered(stated["answer"])
        else:
            yield from (self._plain(kind, text) for kind, text in framed(clause))

    def _answered(self, text: str) -> Iterator[tuple[Kind, str]]:
        """Whatever follows the answer is a claim like any other."""
        if not (found := worded_answer(text, self._ledger)):
            yield Kind.UNREAD, text
            return
        self.answer, more = found
        yield Kind.ANSWER, self.answer.text
        if more:
            yield from self._said(Clause(more, Link.AND))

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
        if kind is Kind.HOLDS:
            kind, text = self._wording.hedged(text)
        text = self._wording.plain(text if kind.asserts else self._wording.finite(text))
        if claim and text == claim.text and kind in _LABELS and not self._is_supposing:
            self.ruling = Answer(_LABELS[kind], _LABELS[kind])
        return Kind.UNREAD if self._wording.is_about_itself(text) else kind, text

    def _this(self) -> str:
        """In "this is stated in the premises", what was just asserted, or else what was asked."""
        if self._has_digressed:
            return "this"
        earlier = [each for each in self.claims if each.number not in self._reasons]
        if not earlier:
            return THE_CLAIM
        return earlier[-1].text if earlier[-1].kind is Kind.HOLDS else "this"

    def _add(self, line: int, sentence: str, kind: Kind, text: str, **fields: object) -> int:
        if kind not in (Kind.ANSWER, Kind.UNREAD) and not kind.names_topic:
            resolved = self._referents.resolved(text)
            text = text if self._wording.given(text) else resolved
        number = len(self.claims) + 1
        place = {"number": number, "line": line, "sentence": sentence}
        said = {"kind": kind, "text": text}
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
