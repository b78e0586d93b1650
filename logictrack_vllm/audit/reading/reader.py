"""Reading a problem from chat messages, with no model. `docs/problems.md` gives the rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from logictrack_vllm.audit.problem import NoProblem, Problem, ProblemError, SetAside, Statement
from logictrack_vllm.audit.reading.asides import without_courtesy
from logictrack_vllm.audit.reading.chat import is_reasoning
from logictrack_vllm.audit.reading.pieces import Kind, read_pieces
from logictrack_vllm.audit.reading.pronouns import Antecedents
from logictrack_vllm.audit.reading.questions import asks, interpret, is_pointer, is_request
from logictrack_vllm.audit.reading.turns import THEREFORE, Turn, read_turn
from logictrack_vllm.audit.reading.words import as_sentence, pattern, words

MAX_CHARACTERS = 200_000
MAX_SENTENCE_CHARACTERS = 1_000
MAX_PREMISES = 400
MAX_OPTIONS = 26

_CORRECTION = pattern(
    r"""^(?:no|wait|oops|sorry|now)\b[,!.\s] | \b(?:actually|correction|i\smeant?|instead|no\slonger
    |any\s?more|scratch\sthat|mistake|i\swas\swrong|what\sif|ignore|forget|disregard|suppose
    |new\s(?:problem|puzzle)|another\s(?:one|problem|puzzle))\b"""
)
_SELF_CORRECTION = pattern(r"^(?:actually|wait|oops|correction)\b|\b(?:i\smeant?|scratch\sthat)\b")
_SUPPOSE = pattern(r"^(?:suppose|assume|given|we\sknow)\sthat\s|^(?:suppose|assume)\s")


def read_problem(
    messages: Sequence[Mapping[str, Any]],
    *,
    premises: Sequence[Statement] | None = None,
    claim: Statement | None = None,
    options: Sequence[Statement] | None = None,
    required: bool = False,
) -> Problem:
    """The problem in OpenAI chat messages. What is given outright replaces what would be read.

    Raises `NoProblem` if there is nothing to audit, and `ProblemError` past a limit. Unless an
    audit is `required` or a part is given, the messages must also look like a reasoning problem.
    """
    if claim and options:
        raise ProblemError("Give a claim or options, not both.")
    wanted = required or premises is not None or claim is not None or bool(options)
    # Text this large is far more often a pasted file than a problem, and must not get an error.
    too_large = ProblemError if wanted else NoProblem
    given = [s.text for s in (*(premises or ()), *(options or ()), *([claim] if claim else ()))]
    texts = [(str(message.get("role")), _text(message.get("content"))) for message in messages]
    size = sum(map(len, given)) + sum(len(text) for _, text in texts)
    _limit(size, MAX_CHARACTERS, "characters in all", too_large)
    _limit(max(map(len, given), default=0), MAX_SENTENCE_CHARACTERS, "characters in a sentence")

    draft = _Draft(too_large)
    has_question = bool(texts) and texts[-1][0] == "user"
    last = draft.read(texts.pop()[1]) if has_question else Turn(())
    if not (last.questions or last.claim or claim or options):
        last = _lone_statement(last, premises)
    if not wanted and any(is_request(piece.text) for piece in last.questions):
        raise NoProblem("The last message is a request, not a question about the premises.")
    for role, text in texts:
        draft.add_earlier(role, text)
    draft.add(last)
    if premises is not None:
        draft.replace_premises(premises)
    problem = draft.finish(last, claim, options)

    if not problem.premises and premises is None:
        raise NoProblem("The messages state no premises.")
    if not wanted and not _looks_like_reasoning(problem, last):
        raise NoProblem("The messages look like ordinary chat, not a reasoning problem.")
    _limit(len(problem.premises), MAX_PREMISES, "premises")
    _limit(len(problem.options), MAX_OPTIONS, "options")
    return _resolve_pronouns(problem)


@dataclass
class _Draft:
    """A problem as it builds up, message by message."""

    too_large: type[ProblemError]
    premises: list[Statement] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    user_turns: int = 0

    def read(self, text: str) -> Turn:
        pieces = read_pieces(text)
        longest = max((len(piece.text) for piece in pieces), default=0)
        _limit(longest, MAX_SENTENCE_CHARACTERS, "characters in a sentence", self.too_large)
        return read_turn(pieces)

    def add_earlier(self, role: str, text: str) -> None:
        if role in ("system", "developer", "user"):
            turn = self.read(text)
            self.add(turn, from_user=role == "user")
            self.set_aside += [SetAside(asked, "an earlier question") for asked in turn.asked]
            self.doubts += [
                f'An earlier question supposed "{supposed}", which was not kept as a premise.'
                for piece in turn.questions
                if (supposed := interpret(piece.text).supposed)
            ]
        elif text.strip():
            self.set_aside.append(SetAside(text, f"a message from the {role}"))
            if role != "assistant":
                self.doubts.append("A tool's result was not read, and may hold premises.")

    def add(self, turn: Turn, *, from_user: bool = True) -> None:
        correction = _CORRECTION if self.user_turns else _SELF_CORRECTION
        self.user_turns += from_user
        self.set_aside += turn.set_aside
        self.doubts += turn.doubts
        for text in (part.text for part in (*turn.statements, *turn.questions, *turn.set_aside)):
            if self.premises and correction.search(text) or _SELF_CORRECTION.search(text):
                self.doubts.append(f'"{text}" may withdraw something that was kept as a premise.')
        for piece in turn.statements:
            self.premises.append(
                _reworded(_SUPPOSE.sub("", without_courtesy(piece.text)), piece.text)
            )
            if piece.doubt:
                self.doubts.append(piece.doubt)
            if piece.kind is not Kind.PLAIN or THEREFORE.match(piece.text):
                self.doubts.append(f'"{piece.text}" was kept as a premise, and may be a claim.')

    def replace_premises(self, given: Sequence[Statement]) -> None:
        repeats = {tuple(words(premise.text)) for premise in given}
        self.set_aside += [
            SetAside(premise.typed or premise.text, "the premises were given outright")
            for premise in self.premises
            if tuple(words(premise.text)) not in repeats
        ]
        self.premises = list(given)
        self.doubts = []

    def finish(
        self, last: Turn, claim: Statement | None, options: Sequence[Statement] | None
    ) -> Problem:
        question = " ".join(piece.text for piece in last.questions) or None
        if claim:
            self.set_aside += [
                SetAside(text, "the claim was given outright") for text in last.asked
            ]
            question = None
            if claim.formula is None and asks(claim.text):
                claim = self._claim_of(claim.text) or claim
        elif options:
            replaced = last.asked[len(last.questions) :]
            self.set_aside += [
                SetAside(text, "the options were given outright") for text in replaced
            ]
        elif last.options:
            options = [Statement(text) for text in last.options]
            question = " ".join(last.asked[: -len(options)])
        elif last.claim:
            question = " ".join(last.asked)
            stated = (
                THEREFORE.sub("", last.claim.text, count=1)
                if THEREFORE.match(last.claim.text)
                else last.claim.text
            )
            claim = _reworded(as_sentence(stated), last.claim.text)
        else:
            real = {tuple(words(p.text)): p.text for p in last.questions if not is_pointer(p.text)}
            claim = self._claim_of(*real.values()) if len(real) == 1 else None
        return Problem(
            tuple(self.premises),
            claim,
            tuple(options or ()),
            question,
            tuple(self.set_aside),
            tuple(self.doubts),
        )

    def _claim_of(self, question: str) -> Statement | None:
        meaning = interpret(question, [premise.text for premise in self.premises])
        if meaning.supposed:
            self.premises.append(Statement(meaning.supposed, typed=question))
        if meaning.doubt:
            self.doubts.append(meaning.doubt)
        return Statement(meaning.claim, typed=question) if meaning.claim else None


def _text(content: str | Iterable[Mapping[str, Any]] | None) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    texts = []
    for part in content:
        text = part if isinstance(part, str) else part.get("text", part.get("refusal"))
        if not isinstance(text, str):
            raise NoProblem("A message has a part that is not text, so it cannot all be read.")
        texts.append(text)
    return "\n".join(texts)


def _limit(count: int, limit: int, what: str, error: type[ProblemError] = ProblemError) -> None:
    if count > limit:
        raise error(f"The problem has {count:,} {what}, and the limit is {limit:,}.")


def _lone_statement(turn: Turn, premises: Sequence[Statement] | None) -> Turn:
    if premises is None or len(turn.statements) != 1:
        raise NoProblem("The last message is not a question from the user.")
    return replace(turn, statements=(), claim=turn.statements[0])


def _reworded(text: str, typed: str) -> Statement:
    return Statement(typed) if text == typed else Statement(as_sentence(text), typed=typed)


def _looks_like_reasoning(problem: Problem, last: Turn) -> bool:
    premises = [premise.text for premise in problem.premises]
    is_open = not (problem.claim or problem.options)
    return is_reasoning(premises, " ".join(last.asked), is_open=is_open)


def _resolve_pronouns(problem: Problem) -> Problem:
    antecedents = Antecedents()
    premises = tuple(map(antecedents.resolve, problem.premises))
    claim = problem.claim and antecedents.resolve(problem.claim)
    options = tuple(map(antecedents.resolve, problem.options))
    doubts = tuple(dict.fromkeys((*problem.doubts, *antecedents.doubts)))
    return replace(problem, premises=premises, claim=claim, options=options, doubts=doubts)
