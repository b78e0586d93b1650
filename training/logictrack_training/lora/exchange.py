"""What a run is given to learn. It needs none of the training libraries."""

from typing import TypedDict

from logictrack_vllm.reading.model import Message


class Exchange(TypedDict):
    """TRL's conversational prompt-completion format, with one message as the completion."""

    prompt: list[Message]
    completion: list[Message]


class TooLong(ValueError):
    """The example at `index` does not fit the model's context."""

    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index
