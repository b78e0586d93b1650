"""The `logictrack` field of a chat request."""

from collections.abc import Collection

from pydantic import Field, StrictBool, StrictInt, ValidationError

from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.files import explain
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.settings import (
    MAX_RETRIES,
    REQUEST_SETTINGS,
    FormatName,
    Method,
    Reward,
    Search,
    Settings,
)

RULES_MODEL = "rules/"
"""A model's name that starts so picks the rule set that follows, with the default model."""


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
