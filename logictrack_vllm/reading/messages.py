"""Finding the sentences and the question in chat messages, with no model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Any, NamedTuple

from logictrack_vllm.english import layout, questions
from logictrack_vllm.english.layout import TypedSentence
from logictrack_vllm.english.tokens import as_sentence, pattern, stems, words
from logictrack_vllm.reading.conversation import questions_in, remarks_in, spoken
from logictrack_vllm.reading.problem import (
    NOT_NEEDED,
    NoProblem,
    Policy,
    Problem,
    ProblemError,
    SetAside,
    Statement,
    Typed,
)

MAX_CHARACTERS = 200_000
MAX_SENTENCE_CHARACTERS = 1_000
MAX_LINES = 10_000
MAX_SENTENCES = 1_000
MAX_PREMISES = 400
MAX_OPTIONS = 26

EARLIER = "an earlier question"
REPLACED = "the question was given outright"
"""Why a typed question or option is set aside."""

_FROM = "a message from the "
_QUOTED_CHARACTERS = 40
_SYSTEM_ROLES = ("system", "developer")
_FIRST_PERSON = frozenset(("i", "my"))
_WORDS_OF_A_WHOLE_PROBLEM = 10
"""A lone question that is shorter than this has no room for premises."""
_VERDICT = pattern(r"(?:true|false|unknown|uncertain|yes|no|maybe|(?:in)?valid)\W*")
_THEREFORE = re.compile(r"^Therefore,? ")


class _Posted(NamedTuple):
    role: str
    text: str


class _Outright(NamedTuple):
    """What came beside the messages. `premises` start with those of the `policy`."""

    premises: Sequence[Statement]
    claim: Statement | None
    options: Sequence[Statement] | None
    has_premises: bool
    policy: Policy | None
    required: bool

    def problem(self, stated: Iterable[TypedSentence], aside: Iterable[SetAside]) -> Problem:
        return Problem(
            (*self.premises, *(Statement(each.text) for each in stated)),
            set_aside=tuple(aside),
            doubts=self.policy.doubts if self.policy else (),
            policy=self.policy,
        )


class _TooMuchText(ProblemError):
    """The messages are too large to find out whether they hold a problem."""


@dataclass
class _Turn:
    """One message, sorted. `text` is all of it but its wrappers.

    One that `is_reply` asks nothing new, and has the questions of the turn that it goes on from.
    """

    text: str = ""
    statements: list[TypedSentence] = field(default_factory=list)
    questions: list[TypedSentence] = field(default_factory=list)
    claim: TypedSentence | None = None
    options: list[str] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    is_reply: bool = False

    @property
    def asked(self) -> list[str]:
        return [each.text for each in (*self.questions, self.claim) if each]


def read_problem(
    messages: Sequence[Mapping[str, Any]],
    *,
    premises: Sequence[Statement] | None = None,
    claim: Statement | None = None,
    options: Sequence[Statement] | None = None,
    policy: Policy | None = None,
    required: bool = False,
) -> Problem:
    """The problem in OpenAI chat messages. A `policy` comes first, then what is given outright.

    Raises `NoProblem` if nothing is asked or stated, and `ProblemError` past a limit.
    """
    if claim and options:
        raise ProblemError("Give a claim or options, not both.")
    chat = [_Posted(message["role"], _text(message.get("content"))) for message in messages]
    goals = [claim] if claim else list(options or ())
    given = [*(policy.premises if policy else ()), *(premises or ())]
    # Unasked, too much text is far more often a pasted file than a problem, and must not fail.
    refusal = ProblemError if required or given or goals else NoProblem
    outright = _Outright(given, claim, options, premises is not None, policy, required)
    try:
        _check_size(chat, [*(premises or ()), *goals])
        problem = _outright(chat, outright) if premises is not None and goals else None
        problem = problem or _latest(chat, outright)
    except _TooMuchText as error:
        raise refusal(str(error)) from None
    _limit(len(problem.premises), MAX_PREMISES, "premises", refusal)
    _limit(len(problem.options), MAX_OPTIONS, "options", refusal)
    return problem


def system_prompt(messages: Sequence[Mapping[str, Any]]) -> str:
    own = (message for message in messages if message["role"] in _SYSTEM_ROLES)
    return "\n\n".join(_text(message.get("content")) for message in own)


def _text(content: str | Iterable[Mapping[str, Any] | str] | None) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    texts = []
    for part in content:
        text = part if isinstance(part, str) else part.get("text", part.get("refusal"))
        if not isinstance(text, str):
            raise NoProblem("A message has a part that is not text, so it cannot all be read.")
        texts.append(text)
    return "\n".join(texts)


def _outright(chat: Sequence[_Posted], given: _Outright) -> Problem:
    """The messages can add only the question that the options answer."""
    last = _last_turn(chat, guesses=not given.claim)
    said = {tuple(words(each.text)) for each in given.premises}
    asked = {*last.asked, *last.options}
    unread = [each.text for _, text in chat for each in _sentences(text)]
    unread = [text for text in unread if tuple(words(text)) not in said and text not in asked]
    aside = (SetAside(text, "the premises were given outright") for text in unread)
    problem, unclear = _asking(given.problem((), aside), last, given.claim, given.options)
    return replace(problem, typed=Typed("", "", len(given.premises), asked=False, unclear=unclear))


def _latest(chat: Sequence[_Posted], given: _Outright) -> Problem:
    """A last message with premises and a question of its own may begin a new problem."""
    # It comes first, since most chat is turned away on that alone.
    last = _last_turn(chat, guesses=not given.claim)
    if not (last.asked or given.claim or given.options):
        _find_question(last, chat, given)
    earlier = chat[:-1] if chat and chat[-1].role == "user" else chat
    turns = [(each, _turn_of(each)) for each in earlier]
    problem = _typed(turns, last, given)
    user = [turn for each, turn in turns if each.role == "user"]
    if not (last.statements and any(turn.asked for turn in user)) or last.is_reply:
        return problem
    alone = _typed([pair for pair in turns if pair[0].role in _SYSTEM_ROLES], last, given)
    past = filter(None, (each.text for each, _ in turns if each.role == "user"))
    aside = [SetAside(text, NOT_NEEDED) for text in past]
    aside += [each for each in problem.set_aside if each.reason.startswith(_FROM)]
    # They may hold an exception after all, so a second opinion is needed, and still sees them.
    assert alone.typed and problem.typed
    heard = replace(alone.typed, dialogue=problem.typed.dialogue)
    alone = replace(alone, set_aside=(*aside, *alone.set_aside), typed=heard)
    is_apart = _topics([last]).isdisjoint(_topics(user)) and last.statements[1:]
    if is_apart and not given.policy:
        return alone
    return replace(problem, typed=replace(problem.typed, alone=alone))


def _find_question(last: _Turn, chat: Sequence[_Posted], given: _Outright) -> None:
    """For a last message that shows none. Raises `NoProblem` if it is not part of a problem."""
    if given.has_premises and len(last.statements) == 1:
        last.claim = last.statements.pop()
        return
    is_reply = len(chat) > 2 and chat[-2].role == "assistant" and questions_in(chat[-2].text)
    if last.statements and (is_reply or given.required):
        turns = (_turn(text) for role, text in reversed(chat[:-1]) if role == "user")
        if asking := next((turn for turn in turns if turn.asked), None):
            last.questions, last.claim, last.is_reply = asking.questions, asking.claim, True
            return
    if not (last.statements and given.policy):
        raise NoProblem("The last message is not a question from the user.")
    last.questions = [last.statements.pop()]  # Whoever writes to a policy has a question for it.


def _turn_of(message: _Posted) -> _Turn:
    if message.role in ("user", *_SYSTEM_ROLES):
        return _turn(message.text, asks=message.role == "user")
    return _Turn(spoken(questions_in(message.text)) if message.role == "assistant" else "")


def _topics(turns: Iterable[_Turn]) -> set[str]:
    return stems(" ".join(each.text for turn in turns for each in turn.statements))


def _typed(earlier: Sequence[tuple[_Posted, _Turn]], last: _Turn, given: _Outright) -> Problem:
    system = [turn for each, turn in earlier if each.role in _SYSTEM_ROLES]
    talk = [(each, turn) for each, turn in earlier if each.role not in _SYSTEM_ROLES and each.text]
    user = [turn for each, turn in talk if each.role == "user"]
    turns = [*system, *user, last]
    _limit(sum(len(each.statements) for each in turns), MAX_SENTENCES, "sentences", _TooMuchText)

    said = {tuple(words(each.text)) for each in given.premises}
    stated = [each for turn in turns for each in layout.with_lists_joined(turn.statements)]
    stated = [each for each in stated if tuple(words(each.text)) not in said]
    holds_its_own = len(" ".join(last.asked).split()) >= _WORDS_OF_A_WHOLE_PROBLEM
    if not (given.premises or stated or given.has_premises or holds_its_own):
        raise NoProblem("The messages state no premises.")
    aside = [each for turn in turns for each in turn.set_aside]
    old_questions = (text for turn in user for text in (*turn.asked, *turn.options))
    aside += [SetAside(text, EARLIER) for text in old_questions]
    others = [(each.role, remarks_in(each.text)) for each, _ in talk if each.role != "user"]
    aside += [SetAside(text, f"{_FROM}{role}") for role, text in others if text]
    problem = given.problem(stated, aside)
    problem = replace(problem, doubts=(*problem.doubts, *dict.fromkeys(_unheard(talk))))
    problem, unclear = _asking(problem, last, given.claim, given.options)
    if lead_in := next((each for each in stated if each.line.heading or ":" in each.text), None):
        unclear = f'"{lead_in.text}" may change the meaning of what follows it'
    if supposed := next((each for each in stated if each.label in ("claim", "option")), None):
        unclear = f'"{supposed.text}" has a label that no premise would have'
    prompted = (each.text for turn in system for each in turn.statements)
    if own := next((each for each in prompted if _FIRST_PERSON.intersection(words(each))), None):
        unclear = f'"{own}" is in the system prompt, where "I" may not be the user'
    if talk:
        unclear = "a later message may change what an earlier one said"
    heard = (spoken([remarks_in(e.text)]) if e.role == "assistant" else t.text for e, t in talk)
    typed = Typed(
        system=_joined(turn.text for turn in system),
        user=_joined([*(turn.text for _, turn in talk), last.text]),
        given=len(given.premises),
        asked=not (given.claim or given.options),
        unclear=unclear,
        dialogue=_joined([*heard, last.text]),
    )
    return replace(problem, typed=typed)


def _unheard(talk: Sequence[tuple[_Posted, _Turn]]) -> Iterator[str]:
    """Only the user's words become premises, so what others add is a doubt."""
    user = _Turn()
    for message, turn in talk:
        if message.role == "user":
            user = turn
        elif message.role != "assistant":
            yield "A tool's result was not read, and may hold premises."
        elif not user.asked and _topics([user]) & stems(_told(message.text)):
            yield "The assistant spoke of the facts, and may have corrected them. State them again."


def _told(reply: str) -> str:
    return " ".join(e.text for e in layout.sentences(remarks_in(reply)) if e.text[-1] != "?")


def _joined(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, texts))


def _asking(
    problem: Problem, turn: _Turn, claim: Statement | None, options: Sequence[Statement] | None
) -> tuple[Problem, str | None]:
    """The problem with what is asked, and why that is no plain claim or choice, if it is none."""
    question = " ".join(turn.asked) or None
    if claim or options:
        replaced = [*(turn.asked if claim else ()), *turn.options]
        aside = (SetAside(each, REPLACED) for each in replaced)
        problem = replace(problem, set_aside=(*problem.set_aside, *aside))
    if claim and (claim.formula or not questions.is_marked(claim.text)):
        return replace(problem, claim=claim), None
    if options or (turn.options and not claim):
        chosen = tuple(options or map(Statement, turn.options))
        problem = replace(problem, options=chosen, question=question)
        if not question or questions.asks_which_holds(question):
            return problem, None
        unclear = f'"{question}" may not ask for the option that follows'
        # No reading of the question can change an option that came with its formula.
        if any(each.formula for each in chosen) and questions.may_turn_round(question):
            problem = replace(problem, doubts=(*problem.doubts, unclear))
        return problem, None if all(each.formula for each in chosen) else unclear
    question = claim.text if claim else str(question)
    problem = replace(problem, question=question)
    if turn.claim and not claim and all(questions.is_pointer(q.text) for q in turn.questions):
        text: str | None = as_sentence(_THEREFORE.sub("", turn.claim.text))
        question = turn.claim.text
    elif claim or len(turn.asked) == 1:
        text = questions.statement_of(question, [each.text for each in problem.premises])
    else:
        return problem, "there are several questions"
    if text:
        typed = None if text == question else question
        return replace(problem, claim=Statement(text, typed=typed)), None
    asked = None if questions.is_open(question) else Statement(question)
    return replace(problem, claim=asked), f'"{question}" is not a plain yes-or-no question'


def _last_turn(chat: Sequence[_Posted], *, guesses: bool) -> _Turn:
    return _turn(chat[-1].text, guesses=guesses) if chat and chat[-1].role == "user" else _Turn()


def _turn(text: str, *, asks: bool = True, guesses: bool = True) -> _Turn:
    """With `guesses`, a sentence may be taken for the question though nothing marks it as one."""
    turn = _Turn(layout.unwrapped(text))
    found = _sentences(turn.text)
    stock = layout.boilerplate(found)
    found = [each for each in found if each not in stock]
    for each in stock:
        turn.set_aside.append(SetAside(each.text, "an instruction"))
        turn.text = turn.text.replace(each.text, "", 1).strip()
    if asks:
        listed = _options(found)
        found = found[: len(found) - len(listed)]
        lines = groupby(listed, lambda each: id(each.line))
        turn.options = [" ".join(each.text for each in line) for _, line in lines]
        if all(map(_VERDICT.fullmatch, turn.options)):
            turn.set_aside += [SetAside(each, "a possible answer") for each in turn.options]
            turn.options = []
        turn.questions = _questions(found, guesses)
        turn.claim = _claim(found, turn.questions)
    asked = {*turn.questions, turn.claim}
    turn.statements = [each for each in found if each not in asked]
    return turn


def _options(found: Sequence[TypedSentence]) -> Sequence[TypedSentence]:
    """A lettered or labelled list that ends the message, after premises and their question."""
    start = len(found)
    while start and (found[start - 1].line.letter or found[start - 1].label == "option"):
        start -= 1
    before, listed = found[:start], found[start:]
    if not (listed and before) or any(questions.is_marked(each.text) for each in listed):
        return []
    is_asked = any(questions.may_ask(each.text) for each in before[-2:])
    chooses = len(before) > 1 or questions.is_open(before[-1].text)
    return listed if listed[0].label == "option" or (is_asked and chooses) else []


def _questions(found: Sequence[TypedSentence], guesses: bool) -> list[TypedSentence]:
    """A labelled claim that does not end the message may go on, so it is left to the model."""
    marked = [each for each in found if questions.is_marked(each.text)]
    if labelled := [each for each in found if each.label == "claim"]:
        is_last = labelled == [each for each in found if not questions.is_marked(each.text)][-1:]
        return marked if is_last else list(dict.fromkeys([*labelled, *marked]))
    return marked or [each for each in found if guesses and questions.may_ask(each.text)][-1:]


def _claim(found: Sequence[TypedSentence], asked: Sequence[TypedSentence]) -> TypedSentence | None:
    """The last statement, if it is put up for checking."""
    taken = set(asked)
    last = next((each for each in reversed(found) if each not in taken), None)
    if last is None or last.label == "claim":
        return None if any(each.label == "claim" for each in asked) else last
    if len(asked) != 1 or not questions.is_pointer(asked[0].text):
        return None
    return last if list(found[-2:]) == [asked[0], last] or _THEREFORE.match(last.text) else None


def _sentences(text: str) -> list[TypedSentence]:
    found = list(islice(layout.sentences(text), MAX_SENTENCES + 1))
    _limit(len(found), MAX_SENTENCES, "sentences", _TooMuchText)
    _check_lengths(each.text for each in found)
    return found


def _check_size(chat: Sequence[_Posted], given: Sequence[Statement]) -> None:
    size = sum(len(message.text) for message in chat) + sum(len(part.text) for part in given)
    _limit(size, MAX_CHARACTERS, "characters", _TooMuchText)
    lines = sum(len(message.text.splitlines()) or 1 for message in chat)
    _limit(lines, MAX_LINES, "lines", _TooMuchText)
    _check_lengths(statement.text for statement in given)


def _check_lengths(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        if len(sentence) > MAX_SENTENCE_CHARACTERS:
            raise _TooMuchText(
                f"The problem has more than {MAX_SENTENCE_CHARACTERS:,} characters in one sentence,"
                f" which is the limit. It starts {sentence[:_QUOTED_CHARACTERS]!r}."
            )


def _limit(count: int, limit: int, what: str, error: type[ProblemError] = ProblemError) -> None:
    if count > limit:
        raise error(f"The problem has more than {limit:,} {what}, which is the limit.")
