"""Runs vLLM 0.36's official Python on a CPU, with torch in place of its compiled kernels.

Python loads this into each process that has this folder on its path, as under `make test-0.36`.
With `TRITON_INTERPRET=1` vLLM then uses the GPU's model runner, in Triton's interpreter. Otherwise
it uses the far quicker runner that it has for a CPU with no Triton.
"""

import importlib.abc
import importlib.util
import math
import os
import sys

os.environ["VLLM_TARGET_DEVICE"] = "cpu"
INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
if INTERPRETED:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # vLLM then accepts a Triton with no driver.

OPS = {}
"""The stand-ins for functions of `vllm._cpu_ops`, which have their names and parameters."""


def op(function):
    OPS[function.__name__] = function
    return function


@op
def cpu_attn_get_scheduler_metadata(*_, **__):
    return None


@op
def cpu_attn_reshape_and_cache(key, value, key_cache, value_cache, slot_mapping, *_, **__):
    (rows,) = (slot_mapping >= 0).nonzero(as_tuple=True)
    slots, size = slot_mapping[rows], key_cache.shape[2]
    key_cache[slots // size, :, slots % size] = key[rows]
    value_cache[slots // size, :, slots % size] = value[rows]


@op
def cpu_attention_with_kv_cache(
    query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_
):
    import torch

    attend = torch.nn.functional.scaled_dot_product_attention
    starts, size = query_start_loc.tolist(), key_cache.shape[2]
    requests = zip(starts, starts[1:], seq_lens.tolist(), block_table, strict=False)
    for start, end, length, blocks in requests:
        used = blocks[: math.ceil(length / size)].long()
        keys, values = (
            cache[used].transpose(0, 1).flatten(1, 2)[None, :, :length]
            for cache in (key_cache, value_cache)
        )
        mask = torch.ones(end - start, length, dtype=torch.bool).tril(length - end + start)
        queries = query[start:end].transpose(0, 1)[None]
        (heads,) = attend(queries, keys, values, mask, scale=scale, enable_gqa=True)
        output[start:end] = heads.transpose(0, 1)


def spans(idx_mapping, query_start_loc):
    """Each request's slot, and where its tokens start and end in the batch."""
    starts = query_start_loc.tolist()
    return zip(idx_mapping.tolist(), starts, starts[1:], strict=False)


@op
def gather_block_table_cpu(block_table, output, idx_mapping, num_blocks, num_reqs_padded):
    output[: len(idx_mapping)] = block_table[idx_mapping]
    output[len(idx_mapping) : num_reqs_padded] = 0


@op
def compute_slot_mapping_cpu(
    block_table,
    slot_mapping,
    idx_mapping,
    query_start_loc,
    positions,
    block_size,
    mapping_enabled,
    pad_slot_id,
):
    slot_mapping.fill_(pad_slot_id)
    for slot, start, end in spans(idx_mapping, query_start_loc) if mapping_enabled else ():
        at = positions[start:end]
        slot_mapping[start:end] = block_table[slot, at // block_size] * block_size + at % block_size


@op
def prepare_prefill_inputs_cpu(
    input_ids,
    next_prefill_tokens,
    idx_mapping,
    query_start_loc,
    all_token_ids,
    prefill_len,
    num_computed_tokens,
):
    for slot, start, end in spans(idx_mapping, query_start_loc):
        if (done := int(num_computed_tokens[slot])) < prefill_len[slot]:
            input_ids[start:end] = all_token_ids[slot, done : done + end - start]


@op
def prepare_pos_seq_lens_cpu(idx_mapping, query_start_loc, num_computed_tokens, pos, seq_lens):
    seq_lens.zero_()
    for row, (slot, start, end) in enumerate(spans(idx_mapping, query_start_loc)):
        done = int(num_computed_tokens[slot])
        seq_lens[row] = done + end - start
        pos[start:end] = pos.new_tensor(range(done, done + end - start))


@op
def combine_sampled_and_draft_tokens_cpu(
    input_ids, idx_mapping, last_sampled_tokens, query_start_loc, seq_lens, prefill_len, *_
):
    for row, (slot, _, end) in enumerate(spans(idx_mapping, query_start_loc)):
        if seq_lens[row] > prefill_len[slot]:
            input_ids[end - 1] = int(last_sampled_tokens[slot])
    return query_start_loc[1 : len(idx_mapping) + 1].long() - 1


@op
def post_update_cpu(
    idx_mapping,
    num_computed_tokens,
    last_sampled_tokens,
    output_bin_counts,
    sampled_tokens,
    num_sampled,
    num_rejected,
    query_start_loc,
    all_token_ids,
    total_len,
):
    for row, slot in enumerate(idx_mapping.tolist()):
        if slot < 0:
            continue
        for token in sampled_tokens[row, : num_sampled[row]].tolist():
            last_sampled_tokens[slot] = all_token_ids[slot, total_len[slot]] = token
            total_len[slot] += 1
            if output_bin_counts is not None:
                output_bin_counts[slot, token] += 1
        length = 0 if query_start_loc is None else query_start_loc[row + 1] - query_start_loc[row]
        num_computed_tokens[slot] += length - num_rejected[row]


@op
def gumbel_sample_cpu(
    logits, expanded_idx_mapping, temperature, seeds, positions, apply_temperature, *_
):
    import torch

    chosen = []
    for row, slot, at in zip(
        logits, expanded_idx_mapping.tolist(), positions.tolist(), strict=False
    ):
        if heat := float(temperature[slot]):
            chance = torch.Generator().manual_seed(hash((int(seeds[slot]), at)) % 2**63)
            noise = torch.empty(len(row)).exponential_(generator=chance).log()
            row = (row / heat if apply_temperature else row) - noise
        chosen.append(row.argmax())
    return torch.stack(chosen)


@op
def apply_logit_bias_cpu(
    logits,
    slots,
    positions,
    num_allowed,
    allowed,
    num_bias,
    bias_ids,
    bias,
    min_lens,
    num_stop,
    _restore,
    stop_ids,
    *_,
):
    for row, slot, at in zip(logits, slots.tolist(), positions.tolist(), strict=False):
        if count := num_allowed[slot]:
            kept = row[ids := allowed[slot, :count].long()].clone()
            row.fill_(-math.inf)[ids] = kept
        row[bias_ids[slot, : num_bias[slot]].long()] += bias[slot, : num_bias[slot]]
        if at + 1 < min_lens[slot]:
            row[stop_ids[slot, : num_stop[slot]].long()] = -math.inf


def patch_ops(module):
    vars(module).update(OPS)


def patch_platform(module):
    import torch

    def never_called(*_):
        raise NotImplementedError

    module.CpuPlatform.import_kernels = classmethod(lambda _: None)
    if not INTERPRETED:  # vLLM lets only other CPUs than x86 do without Triton.
        module.CpuPlatform.get_cpu_architecture = classmethod(lambda _: module.CpuArchEnum.OTHER)
    torch.ops._C.init_cpu_memory_env = lambda *_: None
    torch.ops._C.silu_and_mul = never_called


def patch_layers(module):
    import torch

    torch.compiler.set_stance("force_eager")  # Log-probabilities would wait for a C++ compiler.
    module.CustomOp.dispatch_forward = lambda self, *_, **__: self.forward_native


def patch_interpreter(module):
    """vLLM's kernel for grammars stores under a mask of integers, which only the compiler takes."""
    store = module.InterpreterBuilder.create_masked_store

    def with_boolean_mask(self, pointers, value, mask, *rest):
        mask = module.TensorHandle(mask.data.astype(bool), mask.dtype)
        return store(self, pointers, value, mask, *rest)

    module.InterpreterBuilder.create_masked_store = with_boolean_mask


PATCHES = {
    "triton.runtime.interpreter": patch_interpreter,
    "vllm._cpu_ops": patch_ops,
    "vllm.platforms.cpu": patch_platform,
    "vllm.model_executor.custom_op": patch_layers,
}


class AfterImport(importlib.abc.MetaPathFinder):
    """Importing vLLM from here would slow every process down, and fix its settings too early."""

    def find_spec(self, name, *_):
        if not (patch := PATCHES.pop(name, None)):
            return None
        spec = importlib.util.find_spec(name)
        run = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (run(module), patch(module))
        return spec


sys.meta_path.insert(0, AfterImport())
