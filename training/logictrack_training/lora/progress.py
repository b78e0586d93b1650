"""A line now and then on how a run is going. It reads the same in a terminal and in a log."""

import math
import sys
import time
from datetime import timedelta
from typing import Any, NamedTuple, Self

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments


class _Mark(NamedTuple):
    time: float
    step: int
    tokens: int

    @classmethod
    def now(cls, state: TrainerState) -> Self:
        return cls(time.monotonic(), state.global_step, state.num_input_tokens_seen)


class Progress(TrainerCallback):
    """The loss and the speed are those since the line before."""

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._last = _Mark.now(state)
        _say(state, "resuming" if state.global_step else "starting")

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        control.should_log |= state.global_step == state.max_steps

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        if (loss := given["logs"].get("loss")) is None:
            return
        if not math.isfinite(loss):
            raise ValueError(f"the loss is {loss}. Try a recipe with a lower learning_rate")
        last, now = self._last, _Mark.now(state)
        self._last, seconds = now, now.time - last.time
        rate = (now.tokens - last.tokens) / seconds
        left = seconds * (state.max_steps - now.step) / (now.step - last.step)
        _say(state, f"loss {loss:.4f}, {rate:.0f} tokens/s, {timedelta(seconds=round(left))} left")


def _say(state: TrainerState, news: str) -> None:
    if state.is_world_process_zero:
        print(f"step {state.global_step}/{state.max_steps}: {news}", file=sys.stderr, flush=True)
