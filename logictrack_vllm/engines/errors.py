"""Every engine's failures, as one kind."""

from logictrack_vllm.reading.model import ModelError


class EngineError(ModelError):
    """`status` is the HTTP status with which a server should pass the failure on."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
