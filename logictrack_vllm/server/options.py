"""The `logictrack` field of a chat request."""

from pydantic import Field, StrictBool, StrictInt, ValidationError

from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.settings import (
    MAX_RETRIES,
    REQUEST_SETTINGS,
    FormatName,
    Method,
    Reward,
    Search,
    Settings,
    explain,
)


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
