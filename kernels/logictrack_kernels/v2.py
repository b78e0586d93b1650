"""The hook for vLLM's V2 model runner, which a GPU uses. Only the device knows the outputs."""

import torch
from vllm.config import VllmConfig
from vllm.sampling_params import SamplingParams
from vllm.v1.worker.gpu.sample.logits_processor import (
    LogitsContext,
    LogitsProcessor,
    LogitsProcRequestState,
)

from logictrack_kernels.arguments import read_steps
from logictrack_kernels.kernel import steer
from logictrack_kernels.trie import Batch, Trie, TrieTable


class Hook(LogitsProcessor):
    def __init__(self, vllm_config: VllmConfig, req_states: LogitsProcRequestState) -> None:
        self._requests = req_states
        self._table = TrieTable(req_states.max_num_reqs, req_states.device)

    @classmethod
    def validate_params(cls, sampling_params: SamplingParams) -> None:
        read_steps(sampling_params.extra_args)

    def add_request(self, req_idx: int, sampling_params: SamplingParams) -> bool:
        if steps := read_steps(sampling_params.extra_args):
            self._table.put(req_idx, Trie.of(steps, sampling_params.temperature))
        else:
            self._table.clear(req_idx)
        return bool(steps)

    def apply(self, logits: torch.Tensor, ctx: LogitsContext) -> torch.Tensor:
        if self._table.holds_any(ctx.idx_mapping_np):
            # vLLM rotates the buffer behind `prompt_len.gpu`, so it cannot be kept.
            batch = Batch(
                history=self._requests.all_token_ids.gpu,
                prompt_lengths=self._requests.prompt_len.gpu,
                slots=ctx.expanded_idx_mapping,
                inputs=ctx.input_ids,
                positions=ctx.pos,
                drafts=ctx.expanded_local_pos,
            )
            steer(logits, self._table.tries, batch)
        return logits
