"""Every setting, once. Flags and environment variables derive from these fields.

API keys are read from the environment alone, since other users can see a command line.
"""

import os
from pathlib import Path
from typing import Literal, Self

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from logictrack_vllm.files import explain

ENV_PREFIX = "LOGICTRACK_"
MAX_BIASES = 1024
"""vLLM refuses a request with more."""
MAX_CHOICES = 64
MAX_RETRIES = 8
MAX_STRICT = 8
MAX_WIDTH = 16
REQUEST_SETTINGS = frozenset(
    {
        "method",
        "format",
        "search",
        "reward",
        "citation_repair",
        "hints",
        "answer_check",
        "retries",
        "reading",
    }
)
"""Those that a request may choose. None of them raises a budget."""
SERVER_SETTINGS = frozenset(
    {
        "adapters",
        "trace_log",
        "require_audit",
        "withhold_unverified",
        "max_audits",
        "max_body_mb",
        "auto_calibrate",
    }
)
"""Those that mean nothing without a server."""


Method = Literal["ledger", "paper", "none"]
FormatName = Literal["ledger", "paper"]
ReadingMode = Literal["auto", "literal"]
Search = Literal["greedy", "beam", "mcts"]
Reward = Literal["both", "fidelity", "solver"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    rules: Path | None = None
    """A reviewed rule set, or a folder of them, that requests may name."""
    translator_adapter: Path | None = None
    """A folder from `logictrack train translator`. It reads in the base model's place."""
    reasoner_adapter: Path | None = None
    """A LoRA adapter that reasons. In a server it is the alias reasoner, and the default model."""
    adapters: Path | None = None
    """The folder from under which a running server may load adapters; without it, none."""
    trace_log: Path | None = None
    """A file that gets a JSON line for each audited answer, with its users' text."""
    require_audit: bool = False
    """Refuse every request and route that would give unaudited text."""
    withhold_unverified: bool = False
    """Send an answer only if it is verified. This implies --require-audit."""
    admin_api_key: SecretStr | None = None
    """The key of the adapter routes. A server that has an API key keeps them closed without it."""
    max_audits: int = Field(256, ge=1)
    """Most audited requests in progress in one API process. The next gets a 429."""
    max_body_mb: int = Field(32, ge=1)
    """Largest request body, in MiB."""
    reading: ReadingMode = "auto"
    """auto, or literal for logic puzzles, in which different words are unrelated."""
    calibrations: Path | None = None
    """The folder of `logictrack calibrate`'s records. Default: in the user's data folder."""
    auto_calibrate: bool | None = None
    """Whether a server calibrates a new local model in the background. Default: on a GPU only."""
    strict: int = Field(1, ge=1, le=MAX_STRICT)
    """How many translations of a sentence must be equivalent; 1 is off."""

    method: Method = "ledger"
    """How steps are checked: ledger, paper, or none."""
    format: FormatName = "ledger"
    """Whose prompt and steps method none uses: ledger or paper."""
    search: Search = "greedy"
    """How steps are chosen: greedy, beam or mcts."""
    reward: Reward = "both"
    """What steers the search: both, fidelity or solver."""
    citation_repair: bool = True
    """Whether a step that follows is kept though it cites the wrong lines."""
    hints: bool = True
    """Whether feedback says what to look at or to write next."""
    answer_check: bool = True
    """Whether an answer that is refuted, or has no proof, is sent back."""

    retries: int = Field(2, ge=0, le=MAX_RETRIES)
    """Rewinds for one step, or for the answer, before the best attempt stands."""
    repairs: int = Field(3, ge=0, le=MAX_RETRIES)
    """Times the translator is asked again after a reply that is refused."""
    step_threshold: float = Field(0.8, ge=0, le=1)
    """Lowest reward that a step may have."""
    mean_threshold: float = Field(0.5, ge=0, le=1)
    """Lowest mean reward that the steps so far may have."""
    fidelity_weight: float = Field(0.5, ge=0, le=1)
    """Share of the reward that is paid for fidelity (lambda)."""
    partial_credit: float = Field(0.5, ge=0, le=1)
    """Solver's score for a step that is neither proved nor refuted (alpha)."""
    temperature: float = Field(0.7, ge=0, le=2)
    """The reasoner's temperature where a request gives none."""
    hook: bool = False
    """Whether a logits processor keeps a retry with no hints from repeating a step."""
    lead: int = Field(3, ge=0)
    """Steps that may be decoded past the one being checked."""
    branches: int = Field(2, ge=1, le=MAX_WIDTH)
    """Continuations that beam search and MCTS try from a step (k)."""
    beam_width: int = Field(2, ge=1, le=MAX_WIDTH)
    """Paths that beam search keeps (B)."""
    beam_threshold: float = Field(0.75, ge=0, le=1)
    """Lowest reward that a step may have in beam search."""
    iterations: int = Field(4, ge=1)
    """Rounds of MCTS."""
    exploration: float = Field(1.41, ge=0)
    """Weight of the exploration bonus in MCTS."""

    step_budget: int = Field(32, ge=1)
    """Most steps written for one answer, rejected ones included; in a tree, for one path."""
    token_budget: int = Field(8192, ge=1)
    """Most tokens that the reasoner decodes for one answer, discarded ones included."""
    time_budget: float = Field(540, gt=0)
    """Most seconds for one request."""

    solver_threads: int = Field(2, ge=1)
    """Z3 checks that run at once in each of the three lanes: quick, middling and slow."""
    solver_timeout: float = Field(2, gt=0)
    """Most seconds for one Z3 check."""
    premise_cache: int = Field(256, ge=1)
    """Readings by the model that are kept in memory."""

    reasoner_url: HttpUrl | None = None
    """OpenAI-compatible base URL of a remote reasoner."""
    reasoner_model: str | None = None
    """Its model; needed if the URL serves several."""
    reasoner_api_key: SecretStr | None = None
    translator_url: HttpUrl | None = None
    """OpenAI-compatible base URL of a remote translator."""
    translator_model: str | None = None
    """Its model; needed if the URL serves several."""
    translator_api_key: SecretStr | None = None
    judge_url: HttpUrl | None = None
    """OpenAI-compatible base URL of a remote judge; by default the translator judges."""
    judge_model: str | None = None
    """Its model; needed if the URL serves several."""
    judge_api_key: SecretStr | None = None
    remote_timeout: float = Field(60, gt=0)
    """Most seconds that a remote model may stay silent."""

    @model_validator(mode="after")
    def _remote_models_have_urls(self) -> Self:
        for role in ("reasoner", "translator", "judge"):
            if getattr(self, f"{role}_model") and not getattr(self, f"{role}_url"):
                raise ValueError(f"{role}_model needs {role}_url")
        return self

    @model_validator(mode="after")
    def _each_role_has_one_model(self) -> Self:
        for role in ("reasoner", "translator"):
            if getattr(self, f"{role}_adapter") and getattr(self, f"{role}_url"):
                raise ValueError(f"{role}_adapter runs on the local model: leave out the URL")
        return self

    @model_validator(mode="after")
    def _searches_have_rewards(self) -> Self:
        if self.method == "none" and self.search != "greedy":
            raise ValueError(
                f"search {self.search} is steered by rewards, and method none has none"
            )
        return self

    @model_validator(mode="after")
    def _method_can_keep_the_promise(self) -> Self:
        if self.withhold_unverified and self.method != "ledger":
            raise ValueError("withhold_unverified needs method ledger, which alone proves answers")
        if self.require_audit and self.method == "none":
            raise ValueError("require_audit rules out method none, which checks nothing")
        return self

    @property
    def audits_all(self) -> bool:
        return self.require_audit or self.withhold_unverified

    @property
    def remote_reasoner(self) -> str | None:
        """What to call it, where the local model does not answer."""
        return (self.reasoner_model or "a remote model") if self.reasoner_url else None

    @property
    def records(self) -> Path:
        return self.calibrations or user_data_path("logictrack") / "calibrations"

    @property
    def steps_format(self) -> FormatName:
        return self.format if self.method == "none" else self.method

    def reviewing(self, method: FormatName = "ledger", reading: ReadingMode | None = None) -> Self:
        """For a finished chain, which is not searched and cannot be asked to cite again."""
        fixed = {"method": method, "search": "greedy", "citation_repair": True}
        return self.model_copy(update=fixed | {"reading": reading or self.reading})

    def as_environment(self) -> dict[str, str]:
        """The variables from which another process builds these settings."""
        return {
            f"{ENV_PREFIX}{name.upper()}": str(value)
            for name, value in self
            if value is not None and not isinstance(value, SecretStr)
        }


def remote_model(address: str, model: str | None, role: str = "reasoner") -> dict[str, str]:
    """The settings under which the model at `--url` plays a role. A reasoner can play all."""
    parts = {"url": address, "model": model, "api_key": os.environ.get(f"{ENV_PREFIX}API_KEY")}
    return {f"{role}_{name}": value for name, value in parts.items() if value}


def read_settings(flags: dict[str, str]) -> Settings:
    try:
        return Settings(**flags)  # type: ignore[arg-type]
    except ValidationError as error:
        raise ValueError(explain(error)) from None
