"""Reading a problem from chat messages, with no model. `docs/problems.md` gives the rules."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from logictrack_vllm.reading.asides import is_mere_title, topic_doubts
from logictrack_vllm.reading.chat import is_reasoning
from logictrack_vllm.reading.draft import Draft
from logictrack_vllm.reading.pieces import Piece, attach_lead_ins, read_sentences
from logictrack_vllm.reading.problem import NoProblem, Problem, ProblemError, SetAside, Statement
from logictrack_vllm.reading.questions import is_request
from logictrack_vllm.reading.turns import Turn, read_system_turn, read_user_turn

MAX_CHARACTERS = 200_000
MAX_SENTENCE_CHARACTERS = 1_000
MAX_LINES = 10_000
MAX_SENTENCES = 1_000
MAX_PREMISES = 400
MAX_OPTIONS = 26

_QUOTED_CHARACTERS = 40
_SYSTEM_ROLES = ("system", "developer")
_TITLE = re.compile(r"\s*# ([^\r\n]*)")


class _Message(NamedTuple):
    role: str
    text: str


class _TooMuchText(ProblemError):
    """The messages are too large to find out whether they hold a problem."""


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

    Raises `NoProblem` if there is nothing to audit, and `ProblemError` past a limit. Unless an
    audit is `required` or a part is given, the messages must also look like a reasoning problem.
    """
    if claim and options:
        raise ProblemError("Give a claim or options, not both.")
    chat = [_Message(message["role"], _text(message.get("content"))) for message in messages]
    if required or policy or premises is not None or claim or options:
        draft, _ = _read(chat, premises, claim, options)
    else:
        draft = _read_if_reasoning(chat)
    if policy:
        draft.put_first(policy.premises)
        draft.doubts += policy.doubts
    if not draft.premises and premises is None:
        raise NoProblem("The messages state no premises.")
    _limit(len(draft.premises), MAX_PREMISES, "premises")
    _limit(len(draft.options), MAX_OPTIONS, "options")
    return replace(draft.finish(), rules=policy.rules if policy else None)


def read_policy(text: str) -> Problem:
    """The premises of a document that asks nothing. It is read as a system prompt is.

    Its title is doubted even where the text opens on that topic, since a person will rule on it.
    """
    _check_size([_Message("system", text)], [])
    title = _TITLE.match(text)
    body = text[title.end() :] if title else text
    draft = _read_earlier([_Message("system", body)])
    if title and (name := title[1].strip()):
        draft.set_aside.insert(0, SetAside(name, "a heading"))
        if topic_doubts(name) or not is_mere_title(name, body):
            draft.doubts.insert(0, f'The title "{name}" may limit what the rules cover.')
    if not draft.premises:
        raise NoProblem("The policy states no rules.")
    _limit(len(draft.premises), MAX_PREMISES, "premises")
    return draft.finish()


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


def _read_if_reasoning(chat: Sequence[_Message]) -> Draft:
    try:
        draft, last = _read(chat)
    except _TooMuchText as error:
        # This is far more often a pasted file than a problem, and must not fail the request.
        raise NoProblem(str(error)) from None
    premises = [premise.text for premise in draft.premises]
    checked = [part.text for part in ([draft.claim] if draft.claim else draft.options)]
    looks_like_one = is_reasoning(premises, draft.question or "", checked)
    if not looks_like_one or any(map(is_request, last.questions)):
        raise NoProblem("The messages look like ordinary chat, not a reasoning problem.")
    return draft


def _read(
    chat: Sequence[_Message],
    premises: Sequence[Statement] | None = None,
    claim: Statement | None = None,
    options: Sequence[Statement] | None = None,
) -> tuple[Draft, Turn]:
    """The draft of the problem, and the message that asks it."""
    _check_size(chat, [*(premises or ()), *(options or ()), *([claim] if claim else ())])
    # The last message comes first, since most chat is turned away on that alone.
    ends_with_user = bool(chat) and chat[-1].role == "user"
    last = read_user_turn(_pieces(chat[-1].text)) if ends_with_user else Turn()
    if not (last.asked or claim or options):
        if premises is None or len(last.statements) != 1:
            raise NoProblem("The last message is not a question from the user.")
        last = replace(last, statements=(), claim=last.statements[0].text)

    earlier = chat[:-1] if ends_with_user else chat
    draft = _read_earlier(earlier)
    draft.add(last, is_follow_up=any(message.role == "user" for message in earlier))
    if premises is not None and (claim or options):
        draft.replace_premises(premises)
    elif premises is not None:
        draft.put_first(premises)
    if claim:
        draft.ask_given_claim(last, claim)
    elif options:
        draft.ask_given_options(last, options)
    else:
        draft.ask(last)
    return draft, last


def _read_earlier(chat: Sequence[_Message]) -> Draft:
    draft, is_follow_up = Draft(), False
    for role, text in chat:
        if role == "user":
            turn = read_user_turn(_pieces(text))
            draft.add(turn, is_follow_up=is_follow_up)
            draft.drop_question(turn)
            is_follow_up = True
        elif role in _SYSTEM_ROLES:
            draft.add(read_system_turn(_pieces(text)), is_follow_up=is_follow_up)
        elif text.strip():
            draft.skip(role, text)
        _limit(len(draft.premises) + len(draft.set_aside), MAX_SENTENCES, "sentences", _TooMuchText)
    return draft


def _pieces(text: str) -> list[Piece]:
    pieces = list(islice(read_sentences(text), MAX_SENTENCES + 1))
    _limit(len(pieces), MAX_SENTENCES, "sentences", _TooMuchText)
    _check_lengths(piece.text for piece in pieces)
    pieces = attach_lead_ins(pieces)
    _check_lengths(piece.text for piece in pieces)
    return pieces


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
