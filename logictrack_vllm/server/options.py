"""The `logictrack` field of a request, and the limits on what a request may ask."""

from collections.abc import Collection
from typing import Any

from pydantic import Field, StrictBool, StrictInt, ValidationError

from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.files import explain
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.reading.problem import Problem, ProblemError
from logictrack_vllm.settings import (
    MAX_BIASES,
    MAX_CHOICES,
    MAX_RETRIES,
    REQUEST_SETTINGS,
    FormatName,
    Method,
    Reward,
    Search,
    Settings,
)

CHAT, RESPONSES, MESSAGES = AUDITED_ROUTES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
RULES_MODEL = "rules/"
"""A model's name that starts so picks the rule set that follows, with the default model."""
MAX_REPEATED = 1_000_000
"""Most characters of a problem that the traces of several choices may repeat between them."""
MAX_ARGUMENTS = 16_384
_PER_SENTENCE = 100
"""What a sentence adds to a trace besides its own characters."""


class Options(GivenParts):
    method: Method | None = None
    format: FormatName | None = None
    search: Search | None = None
    reward: Reward | None = None
    citation_repair: StrictBool | None = None
    hints: StrictBool | None = None
    answer_check: StrictBool | None = None
    retries: StrictInt | None = Field(None, ge=0, le=MAX_RETRIES)
    events: StrictBool = False
    evaluation: StrictBool = False

    @classmethod
    def read(cls, field: object) -> "Options":
        if not isinstance(field, dict | bool | None):
            raise ProblemError("logictrack: expected true, false or an object")
        try:
            return cls.model_validate(field if isinstance(field, dict) else {})
        except ValidationError as error:
            raise ProblemError(explain(error, "logictrack")) from None

    def under(self, server: Settings, loaded: Collection[str], named: str | None) -> "Options":
        """With the rule set that the model's name picked, or the one that the server insists on."""
        if named and self.rules not in (None, named):
            raise ProblemError("logictrack.rules: the model's name picks another rule set")
        rules = named or self.rules
        if server.withhold_unverified and loaded:
            if self.has_formulas:
                raise ProblemError("logictrack: this server takes no formulas. Ask in English")
            if self.reading not in (None, server.reading):
                raise ProblemError("logictrack.reading: this server decides how a case is read")
            if rules is None and len(loaded) > 1:
                models = ", ".join(RULES_MODEL + name for name in loaded)
                raise ProblemError(f"this server answers from a rule set. As model, name {models}")
            rules = next(iter(loaded)) if rules is None else rules
        return self.model_copy(update={"rules": rules})

    def settings(self, server: Settings) -> Settings:
        if server.audits_all and self.method not in (None, server.method):
            raise ProblemError(f"logictrack.method: this server requires {server.method}")
        chosen = self.model_dump(include=set(REQUEST_SETTINGS), exclude_none=True)
        settings = server.model_copy(update=chosen)
        if self.format not in (None, settings.steps_format):
            raise ProblemError("logictrack.format: only method none takes another method's format")
        if settings.method != "none":
            return settings
        if self.search not in (None, "greedy"):
            raise ProblemError("logictrack.search: method none has no rewards to steer a search by")
        return settings.model_copy(update={"search": "greedy"})


def check_choices(n: int, problem: Problem) -> None:
    """Each choice has a whole trace, so `n` multiplies the size of the reply and the work on it."""
    if n > MAX_CHOICES:
        raise ProblemError(f"n: an audited request has at most {MAX_CHOICES} choices")
    if n > 1:
        texts = [each.text for each in problem.statements] + [e.text for e in problem.set_aside]
        formulas = [to_text(each.formula) for each in problem.statements if each.formula]
        size = sum(map(len, texts + formulas)) + _PER_SENTENCE * len(texts)
        if n * size > MAX_REPEATED:
            most = max(1, MAX_REPEATED // size)
            raise ProblemError(f"n: a problem of this size may have at most {most} choices")


def check_sampling(bias: Collection[str], arguments: object, vocabulary: int) -> None:
    """An audit submits these again for every choice and every rewind."""
    if len(bias) > MAX_BIASES:
        raise ProblemError(f"logit_bias: an audited request has at most {MAX_BIASES:,} tokens")
    if not all(0 <= int(token) < vocabulary for token in bias):
        raise ProblemError(f"logit_bias: this model's tokens are 0 to {vocabulary - 1}")
    if len(str(arguments)) > MAX_ARGUMENTS:
        most = f"{MAX_ARGUMENTS:,} characters"
        raise ProblemError(f"vllm_xargs: an audited request has at most {most}")


def check_body(path: str, body: Any) -> None:
    """For any route. vLLM's own would ignore our field, and crash on a content part like `1`."""
    if not isinstance(body, dict):
        return
    is_ours = path in AUDITED_ROUTES or path.startswith("/v1/logictrack/")
    # Counting a prompt's tokens gives no reply to it, and clients send their usual fields along.
    counts = path.endswith(("/tokenize", "/count_tokens", "/input_tokens"))
    # `/invocations` answers whatever the model's name.
    names_rules = str(body.get("model")).startswith(RULES_MODEL)
    if (names_rules or body.get("logictrack") not in (None, False)) and not (is_ours or counts):
        routes = ", ".join(AUDITED_ROUTES)
        raise EngineError(f"logictrack: this route cannot be audited. Use one of {routes}", 400)
    listed = _listed(body.get("messages")) + _listed(body.get("input"))
    for message in (each for item in listed for each in _listed(item) or [item]):  # In a batch.
        parts = _listed(message.get("content")) if isinstance(message, dict) else []
        if not all(isinstance(part, dict | str) for part in parts):
            raise EngineError("content: each part of a message must be an object", 400)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
