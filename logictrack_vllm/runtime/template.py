"""How one model's tokenizer and chat template must be spoken to.

Serving and training both render through this, so a model is served the prompt that it was trained
on. It imports no vLLM, and takes vLLM's tokenizers and those of Transformers alike.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from jinja2 import TemplateError

from logictrack_vllm.reading.model import Message

NO_THINKING = {"enable_thinking": False, "thinking": False}
"""Templates know the option by one name or the other, and ignore those that they do not know."""
TRAINING_DAY = datetime(2026, 1, 1)
"""What a template that prints today's date prints for a trained model, on any day."""

# It takes only the opening bracket, since one tag may lie inside another.
_TAG = re.compile(r"(?=(<[^<>\s]+>|\[[^\[\]\s]+\])).")
# What control tokens look like, for a remote model whose tokenizer we cannot see.
_USUAL_TAG = re.compile(r"<[|｜].+[|｜]>|</?(s|think|\w+_of_turn)>|\[/?(INST|SYSTEM_PROMPT)\]")
# SmolLM3's template obeys these in a system message, over its options, and then deletes them.
_SWITCH = re.compile(r"/(think|no_think|system_override)")
_TODAY = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")
_MARK = "zebra"
_ASKED = Message(role="user", content="Well?")
# No token joins this private-use character to what follows it.
_ANCHOR = "\ue000"


def defused(text: str, is_control: Callable[[str], object] = _USUAL_TAG.fullmatch) -> str:
    """`<|im_end|>` becomes `< |im_end|>`, as does a tag that deleting a switch would complete."""

    def split(start: re.Match[str]) -> str:
        return f"{start[0]} " if is_control(start[1]) or _SWITCH.search(start[1]) else start[0]

    return _TAG.sub(split, text)


def alternating(messages: Iterable[Message], *, system: bool = True) -> list[Message]:
    """Joins neighbours of one role. With no `system` role, that text opens the user's turn."""
    if not system:
        messages = (
            Message(role="user", content=each["content"]) if each["role"] == "system" else each
            for each in messages
        )
    return [
        Message(role=role, content="\n\n".join(filter(None, (each["content"] for each in turns))))
        for role, turns in groupby(messages, lambda each: each["role"])
    ]


class Template:
    """`source` is a Jinja template that takes the place of the tokenizer's own."""

    def __init__(self, tokenizer: Any, source: str | None = None) -> None:
        self.tokenizer = tokenizer
        written = source or getattr(tokenizer, "chat_template", None)
        self.is_dated = isinstance(written, str) and bool(_TODAY.search(written))
        if written and self.is_dated:  # Transformers passes a template no function of ours.
            source = _TODAY.sub(lambda call: repr(TRAINING_DAY.strftime(call[2])), written)
        self._source = {"chat_template": source} if source else {}
        self.controls = frozenset({*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens})

    @staticmethod
    @cache
    def of(tokenizer: Any, source: str | None = None) -> "Template":
        return Template(tokenizer, source)

    @property
    def no_thinking(self) -> dict[str, Any] | None:
        """The template's options. vLLM refuses even an empty dict for Mistral's."""
        return None if getattr(self.tokenizer, "IS_MISTRAL_TOKENIZER", False) else {**NO_THINKING}

    def defused(self, text: str) -> str:
        return defused(text, self.controls.__contains__)

    def messages(self, messages: Sequence[Message], *, switches: bool = False) -> list[Message]:
        """In roles that the template takes, and with no text that it or the model would obey.

        With `switches`, a system message may still turn thinking on.
        """

        def plain(message: Message) -> Message:
            text = self.defused(message["content"])
            if message["role"] == "system" and not switches:
                text = re.sub("/(?=think|system_override)", "/ ", text)
            return Message(role=message["role"], content=text)

        return alternating(map(plain, messages), system=self._takes_system)

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        """The ids that a trained reasoner or translator is served."""
        return self._render(self.messages(messages), **self.no_thinking or {})

    def encode(self, text: str) -> list[int]:
        """As part of a longer text. SentencePiece would put a space before it."""
        anchor = _ANCHOR if self._adds_space else ""
        return self._encode(anchor + text)[len(self._encode(anchor)) :]

    @cached_property
    def tags(self) -> list[int]:
        """The ids of the control tokens, without the plain text that some tokenizers add."""
        tags = [each for each in self.controls if (tag := _TAG.match(each)) and tag[1] == each]
        return sorted(self.tokenizer.convert_tokens_to_ids(tags))

    @cached_property
    def _takes_system(self) -> bool:
        """Some templates refuse the role, and some drop it. One that only vLLM can run takes it."""
        as_system = self._shows_mark([Message(role="system", content=_MARK), _ASKED])
        return as_system or not self._shows_mark([Message(role="user", content=_MARK)])

    @cached_property
    def _adds_space(self) -> bool:
        return self._encode("a")[-1] != self._encode(f"{_ANCHOR}a")[-1]

    def _shows_mark(self, messages: Sequence[Message]) -> bool:
        try:
            return _MARK in self.tokenizer.decode(self._render(messages))
        except (TemplateError, ValueError, TypeError, NotImplementedError):
            return False

    def _render(self, messages: Sequence[Message], **options: Any) -> list[int]:
        options |= self._source | {"add_generation_prompt": True, "return_dict": False}
        return list(self.tokenizer.apply_chat_template(messages, tokenize=True, **options))

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))
