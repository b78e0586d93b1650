"""The hook for vLLM's V1 model runner, which a CPU uses. The outputs are lists on the host."""

from dataclasses import dataclass

import torch
from vllm.config import VllmConfig
from vllm.sampling_params import SamplingParams
from vllm.v1.sample.logits_processor import BatchUpdate, LogitsProcessor
from vllm.v1.sample.logits_processor.builtin import process_dict_updates

from logictrack_kernels.arguments import MAX_TOKENS, read_steps
from logictrack_kernels.trie import Trie, steer_rows


@dataclass(frozen=True)
class _Retry:
    """`output` is vLLM's own list, which grows as the request does."""

    trie: Trie
    output: list[int]


class Hook(LogitsProcessor):
    def __init__(self, vllm_config: VllmConfig, device: torch.device, is_pin_memory: bool) -> None:
        self._device = device
        self._retries: dict[int, _Retry] = {}

    @classmethod
    def validate_params(cls, sampling_params: SamplingParams) -> None:
        read_steps(sampling_params.extra_args)

    def is_argmax_invariant(self) -> bool:
        return False

    def update_state(self, batch_update: BatchUpdate | None) -> None:
        process_dict_updates(self._retries, batch_update, self._admit)

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        near = {row: each for row, each in self._retries.items() if len(each.output) < MAX_TOKENS}
        if near:
            outputs = [retry.output for retry in near.values()]
            steer_rows(
                logits,
                rows=logits.new_tensor(list(near), dtype=torch.int64),
                tries=Trie.stack([retry.trie for retry in near.values()]),
                outputs=logits.new_tensor(list(map(_padded, outputs)), dtype=torch.int32),
                depths=logits.new_tensor(list(map(len, outputs)), dtype=torch.int64),
            )
        return logits

    def _admit(
        self, params: SamplingParams, _: list[int] | None, output: list[int]
    ) -> _Retry | None:
        if not (steps := read_steps(params.extra_args)):
            return None
        trie = Trie.of(steps, params.temperature)
        return _Retry(Trie(trie.tokens.to(self._device), trie.shifts.to(self._device)), output)


def _padded(output: list[int]) -> list[int]:
    return output + [0] * (MAX_TOKENS - len(output))
