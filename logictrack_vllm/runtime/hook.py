"""Loading the logits hook into vLLM, and telling it what a retry must not write."""

import argparse
import os
from collections.abc import Mapping, Sequence

from vllm.config import ModelConfig
from vllm.logprobs import Logprob
from vllm.platforms import current_platform
from vllm.sampling_params import SamplingParams

from logictrack_kernels.arguments import KEY, MAX_STEPS, MAX_TOKENS, RefutedStep, write_steps
from logictrack_kernels.trie import TOP, as_drawn
from logictrack_vllm.runtime.releases import has_v2_runner
from logictrack_vllm.search.engine import Reply

_V1, _V2 = "logictrack_kernels.v1:Hook", "logictrack_kernels.v2:Hook"


def load(args: argparse.Namespace) -> None:
    hook = _V2 if has_v2_runner() else _V1
    speculates = args.speculative_config or args.spec_method or args.spec_model or args.spec_tokens
    if obstacle := "speculative decoding" if speculates else _obstacle(args):
        raise ValueError(f"the logits hook cannot run with {obstacle}")
    args.logits_processors = list(dict.fromkeys([*(args.logits_processors or ()), hook]))
    if hook == _V1 and args.enforce_eager and current_platform.is_cpu():
        # At the first log-probability vLLM would stall to compile C++, or die with no compiler.
        os.environ.setdefault("TORCH_COMPILE_DISABLE", "1")


def is_loaded(config: ModelConfig) -> bool:
    named = config.logits_processors or ()
    return (_V1 in named or _V2 in named) and not _obstacle(config)


def _obstacle(config: argparse.Namespace | ModelConfig) -> str | None:
    if 0 <= config.max_logprobs < TOP:
        return f"--max-logprobs under {TOP}"
    if not config.logprobs_mode.startswith("raw"):
        return f"--logprobs-mode {config.logprobs_mode}"
    return None


def odds(top: Mapping[int, Logprob] | None) -> dict[int, float] | None:
    """While a request for `logprob_token_ids` shares the batch, vLLM gives the others no rivals."""
    if top is None or len(top) < TOP:
        return None
    return {token: entry.logprob for token, entry in top.items()}


def avoid(params: SamplingParams, attempts: Sequence[Reply] | None) -> None:
    """A client's own arguments to the hook go: they would apply anew at every submission."""
    params.extra_args = {name: v for name, v in (params.extra_args or {}).items() if name != KEY}
    if attempts is None:
        return
    steps: list[RefutedStep] = []
    for attempt in attempts[:MAX_STEPS]:
        # Of a longer step, the start is ruled out.
        drawn = [(piece.token, piece.odds) for piece in attempt[:MAX_TOKENS]]
        tokens, rivals = zip(*drawn, strict=True)
        steps.append(as_drawn(tokens, rivals, steps, params.temperature))
    params.extra_args |= write_steps(steps)
    params.logprobs = TOP
