"""Finding the sentences and the question in chat messages, with no model."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Any, NamedTuple

from logictrack_vllm.english import layout, questions
from logictrack_vllm.english.layout import Sentence
from logictrack_vllm.english.words import as_sentence, pattern, words
from logictrack_vllm.reading.problem import (
    NoProblem,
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

_QUOTED_CHARACTERS = 40
_SYSTEM_ROLES = ("system", "developer")
_WORDS_OF_A_WHOLE_PROBLEM = 10
"""A lone question that is shorter than this has no room for premises."""
_VERDICT = pattern(r"(?:true|false|unknown|uncertain|yes|no|maybe|(?:in)?valid)\W*")
_THEREFORE = re.compile(r"^Therefore,? ")


class _Message(NamedTuple):
    role: str
    text: str


class _TooMuchText(ProblemError):
    """The messages are too large to find out whether they hold a problem."""


@dataclass
class _Turn:
    """One message, sorted. `text` is all of it but its wrappers."""

    text: str = ""
    statements: list[Sentence] = field(default_factory=list)
    questions: list[Sentence] = field(default_factory=list)
    claim: Sentence | None = None
    options: list[str] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)

    @property
    def asked(self) -> list[str]:
        return [each.text for each in (*self.questions, self.claim) if each]


def read_problem(
    messages: Sequence[Mapping[str, Any]],
    *,
    premises: Sequence[Statement] | None = None,
    claim: Statement | None = None,
    options: Sequence[Statement] | None = None,
    policy: Problem | None = None,
    required: bool = False,
) -> Problem:
    """The problem in OpenAI chat messages. A `policy` comes first, then what is given outright.

    Raises `NoProblem` if nothing is asked or stated, and `ProblemError` past a limit.
    """
    if claim and options:
        raise ProblemError("Give a claim or options, not both.")
    chat = [_Message(message["role"], _text(message.get("content"))) for message in messages]
    goals = [claim] if claim else list(options or ())
    given = [*(policy.premises if policy else ()), *(premises or ())]
    # Unasked, too much text is far more often a pasted file than a problem, and must not fail.
    refusal = ProblemError if required or given or goals else NoProblem
    try:
        _check_size(chat, [*(premises or ()), *goals])
        if premises is not None and goals:
            problem = _outright(chat, given, claim, options)
        else:
            problem = _typed(chat, given, claim, options, has_premises=premises is not None)
    except _TooMuchText as error:
        raise refusal(str(error)) from None
    _limit(len(problem.premises), MAX_PREMISES, "premises", refusal)
    _limit(len(problem.options), MAX_OPTIONS, "options", refusal)
    if policy:
        return replace(problem, rules=policy.rules, doubts=(*problem.doubts, *policy.doubts))
    return problem


def read_policy(text: str) -> Problem:
    """The premises of a document that asks nothing. A person will rule on each heading."""
    _check_size([_Message("system", text)], [])
    found = list(layout.with_lists_joined(_sentences(text), only_fragments=True))
    _check_lengths(each.text for each in found)
    headings = [each.text for each in found if each.leads_in and not each.text.endswith(".")]
    rules = tuple(Statement(each.text) for each in found if each.text not in headings)
    if not rules:
        raise NoProblem("The policy states no rules.")
    _limit(len(rules), MAX_PREMISES, "premises")
    return Problem(
        rules,
        set_aside=tuple(SetAside(each, "a heading") for each in headings),
        doubts=tuple(f'The heading "{each}" may limit what the rules cover.' for each in headings),
    )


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


def _outright(
    chat: Sequence[_Message],
    premises: Sequence[Statement],
    claim: Statement | None,
    options: Sequence[Statement] | None,
) -> Problem:
    """The messages can add only the question that the options answer."""
    last = _last_turn(chat, guesses=not claim)
    said = {tuple(words(each.text)) for each in premises}
    asked = {*last.asked, *last.options}
    unread = [each.text for _, text in chat for each in _sentences(text)]
    unread = [text for text in unread if tuple(words(text)) not in said and text not in asked]
    aside = tuple(SetAside(text, "the premises were given outright") for text in unread)
    problem = Problem(tuple(premises), set_aside=aside)
    problem, unclear = _asking(problem, last, claim, options)
    return replace(problem, typed=Typed("", "", len(premises), asked=False, unclear=unclear))


def _typed(
    chat: Sequence[_Message],
    given: Sequence[Statement],
    claim: Statement | None,
    options: Sequence[Statement] | None,
    *,
    has_premises: bool,
) -> Problem:
    # The last message comes first, since most chat is turned away on that alone.
    last = _last_turn(chat, guesses=not claim)
    if not (last.asked or claim or options):
        if not has_premises or len(last.statements) != 1:
            raise NoProblem("The last message is not a question from the user.")
        last.claim = last.statements.pop()
    earlier = chat[:-1] if chat and chat[-1].role == "user" else chat
    system = [_turn(text, asks=False) for role, text in earlier if role in _SYSTEM_ROLES]
    user = [_turn(text) for role, text in earlier if role == "user"]
    others = [each for each in earlier if each.role not in ("user", *_SYSTEM_ROLES) and each.text]
    turns = [*system, *user, last]
    _limit(sum(len(each.statements) for each in turns), MAX_SENTENCES, "sentences", _TooMuchText)

    said = {tuple(words(each.text)) for each in given}
    stated = [each for turn in turns for each in layout.with_lists_joined(turn.statements)]
    stated = [each for each in stated if tuple(words(each.text)) not in said]
    holds_its_own = len(" ".join(last.asked).split()) >= _WORDS_OF_A_WHOLE_PROBLEM
    if not (given or stated or has_premises or holds_its_own):
        raise NoProblem("The messages state no premises.")
    aside = [each for turn in turns for each in turn.set_aside]
    old_questions = (text for turn in user for text in (*turn.asked, *turn.options))
    aside += [SetAside(text, EARLIER) for text in old_questions]
    aside += [SetAside(text, f"a message from the {role}") for role, text in others]
    unread = any(each.role != "assistant" for each in others)
    problem = Problem(
        (*given, *(Statement(each.text) for each in stated)),
        set_aside=tuple(aside),
        doubts=("A tool's result was not read, and may hold premises.",) if unread else (),
    )
    problem, unclear = _asking(problem, last, claim, options)
    if lead_in := next((each for each in stated if each.line.heading or ":" in each.text), None):
        unclear = f'"{lead_in.text}" may change the meaning of what follows it'
    if supposed := next((each for each in stated if each.label in ("claim", "option")), None):
        unclear = f'"{supposed.text}" has a label that no premise would have'
    if user or others:
        unclear = "a later message may change what an earlier one said"
    system_text, user_text = ("\n\n".join(t.text for t in side) for side in (system, [*user, last]))
    typed = Typed(system_text.strip(), user_text, len(given), not (claim or options), unclear)
    return replace(problem, typed=typed)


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


def _last_turn(chat: Sequence[_Message], *, guesses: bool) -> _Turn:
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


def _options(found: Sequence[Sentence]) -> Sequence[Sentence]:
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


def _questions(found: Sequence[Sentence], guesses: bool) -> list[Sentence]:
    """A labelled claim that does not end the message may go on, so it is left to the model."""
    marked = [each for each in found if questions.is_marked(each.text)]
    if labelled := [each for each in found if each.label == "claim"]:
        is_last = labelled == [each for each in found if not questions.is_marked(each.text)][-1:]
        return marked if is_last else list(dict.fromkeys([*labelled, *marked]))
    return marked or [each for each in found if guesses and questions.may_ask(each.text)][-1:]


def _claim(found: Sequence[Sentence], asked: Sequence[Sentence]) -> Sentence | None:
    """The last statement, if it is put up for checking."""
    taken = set(asked)
    last = next((each for each in reversed(found) if each not in taken), None)
    if last is None or last.label == "claim":
        return None if any(each.label == "claim" for each in asked) else last
    if len(asked) != 1 or not questions.is_pointer(asked[0].text):
        return None
    return last if list(found[-2:]) == [asked[0], last] or _THEREFORE.match(last.text) else None


def _sentences(text: str) -> list[Sentence]:
    found = list(islice(layout.sentences(text), MAX_SENTENCES + 1))
    _limit(len(found), MAX_SENTENCES, "sentences", _TooMuchText)
    _check_lengths(each.text for each in found)
    return found


def _check_size(chat: Sequence[_Message], given: Sequence[Statement]) -> None:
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
